"""Learns the face shape from the tracked landmarks of training people."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from faces.examples import Example, london, ravdess
from scipy.optimize import linear_sum_assignment
from scipy.spatial import Delaunay

from edge.face import points as parts
from edge.face.pose import fit_rigid
from edge.messages import Array, Frame, Stamp
from edge.tracking.networks import Detector, Landmarker
from edge.tracking.picture import Picture, Square
from edge.tracking.sighting import sight

EYE_SPAN_MM = 90.0  # between the outer corners, in an average adult
IDENTITY_BASES, EXPRESSION_BASES = 20, 20
FLIP = np.array([-1, 1, 1], np.float32)
OUTLINES = (parts.LEFT_EYE, parts.RIGHT_EYE, parts.INNER_LIPS, parts.OUTER_LIPS, parts.OVAL)


def learn_shape(data: Path, out: Path) -> None:
    locate = _Locator()
    portraits = [(example, pixels) for example, pixels in london(data) if example.view == "front"]
    resting = [pixels for example, pixels in portraits if example.target[0]]
    frontal = [locate(pixels) for pixels in resting]
    mirrored = [locate(pixels[:, ::-1]) for pixels in resting]
    # The plain average of frontal views defines zero pose.
    mean = np.mean([_standardise(landmarks) for landmarks in frontal + mirrored], axis=0)
    mirror = linear_sum_assignment(np.square(mean[:, None] - mean * FLIP).sum(2))[1]
    assert (mirror[mirror] == np.arange(parts.COUNT)).all()
    mean = (mean + mean[mirror] * FLIP) / 2

    people: dict[str, list[tuple[Example, Array]]] = defaultdict(list)
    for example, pixels in [*portraits, *list(ravdess(data))[::5]]:
        if (landmarks := locate(pixels)) is not None:
            people[example.subject].append((example, fit_rigid(landmarks, mean).undo(landmarks)))
    identities, expressions = [], []
    for shapes in people.values():
        rest = np.mean([shape for example, shape in shapes if example.target[0]], axis=0)
        identities.append(rest - mean)
        expressions += [shape - rest for example, shape in shapes if not example.target[0]]
    widest = sorted(expressions, key=lambda change: change[13, 1] - change[14, 1])[: len(expressions) // 10]
    opening = np.mean(widest, axis=0)
    np.savez_compressed(
        out,
        mean=mean.astype(np.float32),
        mirror=mirror.astype(np.int32),
        # With the lips parted, since their two outlines coincide at rest.
        triangles=_triangulate((mean + (opening + opening[mirror] * FLIP) / 4)[:, :2].astype(np.float64)),
        turn_bias=_turn_bias(data, locate, mean, mirror),
        identity=_bases(np.array(identities), mirror, IDENTITY_BASES),
        expression=_bases(np.array(expressions), mirror, EXPRESSION_BASES),
    )


class _Locator:
    """Landmarks without a pose, which needs the shape that is being learnt."""

    def __init__(self) -> None:
        self._detector, self._landmarker = Detector(None), Landmarker(None)

    def __call__(self, pixels: Array) -> Array | None:
        picture, side = Picture(Frame(Stamp("", "", 0, 0), pixels=pixels), 1), len(pixels)
        found = self._detector.find(picture, Square(side / 2, side / 2, 2 * side))
        sighting = sight(self._landmarker, picture, found[0]) if found else None
        return sighting.landmarks if sighting else None


def _turn_bias(data: Path, locate: _Locator, mean: Array, mirror: Array) -> Array:
    """What is left between a person's three-quarter and frontal landmarks once the pose is undone."""
    sittings: dict[tuple[str, int], dict[str, tuple[float, Array]]] = defaultdict(dict)
    for example, pixels in london(data):
        landmarks = locate(pixels)
        rigid = fit_rigid(landmarks, mean)
        sitting = sittings[example.subject, example.target.argmax()]
        sitting[example.view] = rigid.rotation[2, 0], rigid.undo(landmarks)
    turns, changes = [], []
    for sitting in sittings.values():
        _, front = sitting.pop("front")
        for turn, shape in sitting.values():
            turns += [(turn, turn**2), (-turn, turn**2)]
            changes += [shape - front, (shape - front)[mirror] * FLIP]
    bias = np.linalg.lstsq(np.array(turns), np.reshape(changes, (len(turns), -1)))[0]
    return bias.reshape(2, -1, 3).astype(np.float32)


def _standardise(landmarks: Array) -> Array:
    span = np.linalg.norm(landmarks[33] - landmarks[263])
    return (landmarks - landmarks.mean(0)) * EYE_SPAN_MM / span


def _bases(changes: Array, mirror: Array, count: int) -> Array:
    both = np.concatenate([changes, changes[:, mirror] * FLIP]).reshape(2 * len(changes), -1)
    _, strengths, directions = np.linalg.svd(both, full_matrices=False)
    bases = directions[:count] * strengths[:count, None] / np.sqrt(len(both))
    return bases.reshape(count, -1, 3).astype(np.float32)


def _triangulate(places: Array) -> Array:
    """Delaunay triangles, with edges flipped until every outline is made of edges."""

    def turn(a: int, b: int, c: int) -> float:
        (bx, by), (cx, cy) = places[b] - places[a], places[c] - places[a]
        return bx * cy - by * cx

    def cross(a: int, b: int, c: int, d: int) -> bool:
        return len({a, b, c, d}) == 4 and turn(a, b, c) * turn(a, b, d) < 0 > turn(c, d, a) * turn(c, d, b)

    triangles = {frozenset(triangle.tolist()) for triangle in Delaunay(places).simplices}
    random = np.random.default_rng(0)
    for outline in OUTLINES:
        for a, b in zip(outline, outline[1:] + outline[:1], strict=True):
            while crossing := sorted({e for t in triangles for e in _edges(t) if cross(a, b, *e)}):
                edge = set(crossing[random.integers(len(crossing))])
                pair = [triangle for triangle in triangles if edge < triangle]
                other = (pair[0] | pair[1]) - edge
                if cross(*edge, *other):
                    triangles = (triangles - set(pair)) | {frozenset(other | {corner}) for corner in edge}
    ordered = sorted(sorted(triangle) for triangle in triangles)
    return np.array([t if turn(*t) > 0 else t[::-1] for t in ordered], np.int32)


def _edges(triangle: frozenset[int]) -> list[tuple[int, int]]:
    a, b, c = sorted(triangle)
    return [(a, b), (b, c), (a, c)]
