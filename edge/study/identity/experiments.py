"""The experiments of Hsieh, Lai and Chen 2009 on any labelled data set: who is this, among the enrolled?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.errors import EdgeError
from edge.face.flow_model import FlowModel, Sketch
from edge.face.lbp import lbp_histogram
from edge.identity import hsieh
from edge.identity.hsieh import Subject
from edge.identity.matching import FaceEncoder
from edge.messages import Array, Crop
from edge.registration import REGISTRATIONS
from edge.study.datasets.dataset import Take, cameras_of
from edge.study.identity.flows import fit_flow_model, intra_person_flows, universal_face
from edge.study.identity.report import BASELINE, DEFAULT, WEIGHTS, Probe, fused, identity_report
from edge.study.report.parts import Report
from edge.study.tracked import TrackedClip, faults_in, held_frames, track_take
from edge.study.work import Work

_TRAINING_EVERY = 3  # the paper learns from 34 of 100 people
_BATCH = 32


@dataclass(frozen=True)
class _Shot:
    """The middle of a take's held frames on one camera. `track` is None if no face could be trusted."""

    take: Take
    camera: str
    track: TrackedClip | None
    frame: int

    @property
    def crop(self) -> Crop:
        assert self.track
        return self.track.crop(self.frame)


@dataclass(frozen=True)
class _Enrolled:
    model: FlowModel
    subjects: list[Subject]
    rows: Array
    textures: Array


def evaluate_identity(takes: list[Take], work: Work) -> Report:
    shots: dict[str, list[_Shot]] = {}
    faults = []
    for take, tracks in zip(takes, work.map(partial(track_take, work=work), takes, "Tracking"), strict=True):
        faults += faults_in(take, tracks)
        for camera, frames in held_frames(take, tracks).items():
            middle = (tracks[camera], frames[len(frames) // 2]) if frames else (None, 0)
            shots.setdefault(take.subject, []).append(_Shot(take, camera, *middle))
    resting = {name: shot for name in sorted(shots) if (shot := _resting(shots[name], cameras_of(takes)[0]))}
    others = {
        name: [shot for shot in shots[name] if shot.take != rest.take] for name, rest in resting.items()
    }
    learners = [name for name in resting if any(shot.track for shot in others[name])]
    learners = learners[::_TRAINING_EVERY]
    tested = [name for name in resting if name not in learners]
    probes = [shot for name in tested for shot in others[name]]
    if len(tested) < 2 or not learners or not probes:
        raise EdgeError(
            "--task identity needs three or more people, each with a neutral take and another take that show "
            f"the face clearly. Here {len(resting)} of {len(shots)} people have such a neutral take."
        )

    describer = FaceEncoder(REGISTRATIONS["mesh"])
    neutral = universal_face([Sketch.of(describer.view(resting[name].crop)) for name in learners])
    people = [(resting[name], others[name]) for name in learners]
    model = fit_flow_model(
        neutral, np.concatenate(work.map(partial(_flows, neutral), people, "Training flows"))
    )
    crops = [resting[name].crop for name in tested]
    views = [describer.view(crop) for crop in crops]
    enrolled = _Enrolled(
        model,
        [Subject.of(Sketch.of(view), model) for view in views],
        np.array([describer.row(crop) for crop in crops]),
        np.sqrt([lbp_histogram(view.image) for view in views]),
    )
    batches = [probes[start : start + _BATCH] for start in range(0, len(probes), _BATCH)]
    answers = [each for batch in work.map(partial(_answers, enrolled), batches, "Matching") for each in batch]
    trials = [
        Probe(shot.take, shot.camera, {method: tested[index] for method, index in answer.items()})
        for shot, answer in zip(probes, answers, strict=True)
    ]
    return identity_report(trials, learners, tested, sorted(shots.keys() - resting.keys()), faults)


def _resting(shots: list[_Shot], camera: str) -> _Shot | None:
    """The first neutral take, from the front and on the first camera if there is such a one."""
    describer = FaceEncoder(REGISTRATIONS["mesh"])
    neutral = [shot for shot in shots if shot.take.at_rest and shot.track]
    return min(
        neutral, key=lambda shot: (shot.camera != camera, describer.texture(shot.crop).turn), default=None
    )


def _flows(neutral: Sketch, person: tuple[_Shot, list[_Shot]]) -> Array:
    describer, (resting, others) = FaceEncoder(REGISTRATIONS["mesh"]), person
    rest, *faces = (Sketch.of(describer.view(shot.crop)) for shot in (resting, *others) if shot.track)
    return intra_person_flows(neutral, rest, faces)


def _answers(enrolled: _Enrolled, shots: Sequence[_Shot]) -> list[dict[str, int]]:
    """For each shot, every method's choice among the enrolled. No face gives no choice."""
    describer = FaceEncoder(REGISTRATIONS["mesh"])
    return [_choices(enrolled, describer, shot.crop) if shot.track else {} for shot in shots]


def _choices(enrolled: _Enrolled, describer: FaceEncoder, crop: Crop) -> dict[str, int]:
    view, model, candidates = describer.view(crop), enrolled.model, enrolled.subjects
    face = Subject.of(Sketch.of(view), model)
    first, second = (
        hsieh.procedure_1(face, candidates, model),
        hsieh.procedure_2(face.sketch, candidates, model),
    )
    scores = {
        DEFAULT: enrolled.rows @ describer.query(crop),
        BASELINE: enrolled.textures @ np.sqrt(lbp_histogram(view.image)),
        "equation 3": hsieh.by_normalised_image(face, candidates, model),
        "equation 5": hsieh.by_flow_bases(face, candidates, model),
        **{method: second.by(method) for method in hsieh.METHODS},
        **{f"{method}, procedure 1": first.by(method) for method in hsieh.METHODS},
        **{fused(weight): second.integrated(weight) for weight in WEIGHTS},
    }
    return {method: int(each.argmax()) for method, each in scores.items()}
