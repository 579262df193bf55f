"""Stage: bring each face into one common frame."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from edge.messages import Crop, Face, Scene, View
from edge.support.methods import Family
from edge.support.per_face import PerFace


class Registration(Protocol):
    """One instance follows one face, so it may remember that face's earlier frames."""

    def register(self, crop: Crop, time: float) -> View: ...


REGISTRATIONS: Family[Registration] = Family(
    "registration",
    {
        "none": "edge.registration.box:Box",
        "eyes": "edge.registration.eyes:Eyes",
        "shape": "edge.registration.shape:Shape",
        "3dmm": "edge.registration.morphable:Morphable",
        "mesh": "edge.registration.mesh:Mesh",
        "3dmm-1": "edge.registration.morphable:UnsteadyMorphable",
        "mesh-1": "edge.registration.mesh:UnsteadyMesh",
    },
)


def when_changed(name: str) -> Registration:
    """That method, run only when the face has changed."""
    from edge.registration.sparing import Sparing  # here, so that listing the methods loads no OpenCV

    return Sparing(REGISTRATIONS[name]())


class RegistrationStage:
    """With `only_ok`, a face that is not ok gets no view."""

    def __init__(self, create: Callable[[], Registration], only_ok: bool = False) -> None:
        self._methods, self._only_ok = PerFace(create), only_ok

    def step(self, scene: Scene) -> Scene:
        methods = self._methods.of(scene)
        faces = tuple(self._register(face, methods[face.id], scene.stamp.time) for face in scene.faces)
        return replace(scene, faces=faces)

    def _register(self, face: Face, method: Registration, time: float) -> Face:
        if not face.crop or (self._only_ok and face.status != "ok"):
            return face
        return replace(face, view=method.register(face.crop, time))
