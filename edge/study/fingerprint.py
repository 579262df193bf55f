"""What a cached result depends on: a module's code, ours that it imports, and the weights they name."""

import ast
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import edge
from edge.features import FEATURES
from edge.model.classifier import Recipe
from edge.model.weights import SHIPPED
from edge.registration import REGISTRATIONS
from edge.study.cache import content_of, key_of
from edge.support.methods import Family

_HOME = Path(edge.__file__).parent.parent
_LIBRARIES = ("ai-edge-litert", "av", "numpy", "onnxruntime", "scikit-image", "scikit-learn")
_WORDS_ONLY = ("edge", "edge.errors")


def method_fingerprint(family: Family[Any], name: str) -> str | None:
    """None for another package's method, which may read anything and so is never served from the cache."""
    module = family[name].__module__
    return key_of(name, fingerprint(module)) if module.startswith("edge.") else None


def recipe_fingerprint(recipe: Recipe) -> str | None:
    """The methods that make a model's vectors, and their window."""
    features = (method_fingerprint(FEATURES, name) for name in recipe.features.split("+"))
    return key_of(method_fingerprint(REGISTRATIONS, recipe.registration), *features, recipe.window)


@cache
def fingerprint(module: str) -> str | None:
    """Changes when the result of anything in `module` can, but not with its comments or layout."""
    found: dict[str, str | None] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name not in _WORDS_ONLY:
            found[name], imports = _read(name)
            waiting += imports
    return key_of(sorted(found.items()), _library_versions())


@cache
def own_fingerprint(module: str) -> str | None:
    """The module alone, for one whose imports reach a key through the content that they give it."""
    return key_of(_read(module)[0], _library_versions())


@cache
def _library_versions() -> list[str]:
    import cv2

    return [cv2.__version__, *map(version, _LIBRARIES)]


def _source(module: str) -> Path | None:
    stem = _HOME.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _read(module: str) -> tuple[str | None, list[str]]:
    path = _source(module)
    assert path, f"{module} is one of ours"
    tree = ast.parse(path.read_bytes())
    names: set[str] = set()
    texts: set[object] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""  # a docstring
        elif isinstance(node, ast.Constant):
            texts.add(node.value)
    weights = [content_of(file) for file in sorted(SHIPPED.iterdir()) if file.name in texts]
    imports = [name for name in names if name.startswith("edge.") and _source(name)]
    return key_of(ast.unparse(tree), weights), imports
