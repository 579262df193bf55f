"""Stage: bring each face into one common frame."""

from dataclasses import replace
from typing import Protocol

from edge.messages import Crop, Scene, View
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


class RegistrationStage:
    def __init__(self, name: str) -> None:
        self._methods = PerFace(REGISTRATIONS[name])

    def step(self, scene: Scene) -> Scene:
        methods = self._methods.of(scene)
        faces = tuple(
            replace(face, view=methods[face.id].register(face.crop, scene.stamp.time)) if face.crop else face
            for face in scene.faces
        )
        return replace(scene, faces=faces)
