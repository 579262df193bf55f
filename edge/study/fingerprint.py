"""Names the methods that made a cached result."""

from typing import Any

from edge.features import FEATURES
from edge.model.classifier import Recipe
from edge.registration import REGISTRATIONS
from edge.study.cache import key_of
from edge.support.methods import Family


def method_fingerprint(family: Family[Any], name: str) -> str | None:
    """None for another package's method, which may read anything and so is never served from the cache."""
    return name if family[name].__module__.startswith("edge.") else None


def recipe_fingerprint(recipe: Recipe) -> str | None:
    """The methods that make a model's vectors, and their window."""
    features = (method_fingerprint(FEATURES, name) for name in recipe.features.split("+"))
    return key_of(method_fingerprint(REGISTRATIONS, recipe.registration), *features, recipe.window)
