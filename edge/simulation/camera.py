"""The two simulated cameras: perspective, light, motion blur, lens, sensor noise and JPEG."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numba import njit

from edge.face.points import COUNT
from edge.face.pose import angles, rotation
from edge.face.render import rasterize
from edge.face.shape import load_shape
from edge.messages import Array
from edge.simulation import skin
from edge.simulation.head import Head
from edge.simulation.motion import Performance, Posture

EXPOSURE = 1 / 60
_FOCAL = 1.5  # in frame heights: 61° across a 16:9 frame
_NOISE = 3.5  # grey levels, in each colour
_LENS_BLUR = 0.6  # pixels
_BLUR_STEP = 1 / 320  # frame heights that the face may move between two samples of one exposure
_HELMET_SLIP = 0.015  # of the head's own turn
_JPEG_QUALITY = 90  # about 250 kB at 1080p, like a webcam


@dataclass(frozen=True)
class Mount:
    """`distance` is in millimetres from the face. `side_light` is the share of light that has a direction."""

    distance: float
    side_light: float
    on_head: bool


MOUNTS = {"helmet": Mount(500, 0.12, on_head=True), "fixed": Mount(1000, 0.45, on_head=False)}


class SimulatedCamera:
    """`room` decides the light, the wall and the white balance."""

    def __init__(
        self, mount: Mount, size: tuple[int, int], head: Head, act: Performance, room: np.random.Generator
    ) -> None:
        self._mount, self._size, self._head, self._act = mount, size, head, act
        self._focal = _FOCAL * min(size)
        self._distance = mount.distance - float(head.face_centre[2])
        # No finer than the sensor, or the texture would shimmer.
        shrink = min(1.15 * self._focal / mount.distance / skin.TEXELS_PER_MM, 1)
        self._textures = [
            cv2.resize(texture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            for texture in head.textures
        ]
        self._places = (head.places + 0.5) * shrink - 0.5
        self._light = rotation(room.uniform(-50, 50), room.uniform(15, 40), 0) @ np.array([0, 0, -1])
        self._gain = room.uniform(0.85, 1.05) * room.uniform(0.96, 1.04, 3)
        self._wall = _wall(size, room)

    def true_pose(self, time: float) -> tuple[float, float, float]:
        """Yaw, pitch and roll as a result row defines them."""
        posture = self._act.at(time)
        if self._mount.on_head:
            return angles(self._slip(posture))
        return posture.pose_from(self._distance, self._head.face_centre)

    def true_landmarks(self, time: float) -> Array:
        return self._view(time)[0][:COUNT]

    def capture(self, time: float, random: np.random.Generator) -> bytes:
        """The JPEG whose exposure is centred on `time`."""
        travel = self.true_landmarks(time + EXPOSURE / 2) - self.true_landmarks(time - EXPOSURE / 2)
        samples = math.ceil(np.abs(travel[:, :2]).max() / (_BLUR_STEP * min(self._size)) + 1e-6)
        views = [self._view(time + EXPOSURE * ((k + 0.5) / samples - 0.5)) for k in range(samples)]
        reached = np.concatenate([points[:, :2] for points, _ in views])
        left, top = np.clip(reached.min(0) - 3, 0, self._size).astype(int)
        right, bottom = np.clip(reached.max(0) + 4, 0, self._size).astype(int)

        frame = self._wall.copy()
        near_head = frame[top:bottom, left:right]
        weight = self._act.at(time).expression
        texture = cv2.addWeighted(self._textures[0], 1 - weight, self._textures[1], weight, 0)
        light = np.zeros(near_head.shape, np.float32)
        for points, shade in views:
            corners = (points - (left, top, 0)).astype(np.float32)
            values = np.column_stack([self._places, shade]).astype(np.float32)
            drawn, depth = rasterize(corners, self._facing(corners), values, *near_head.shape[:2])
            _expose(light, drawn, depth, texture, self._gain.astype(np.float32), near_head)
        near_head[:] = cv2.GaussianBlur(cv2.convertScaleAbs(light, alpha=1 / samples), (3, 3), _LENS_BLUR)

        noise = _noise_bank(frame.size)
        start = random.integers(len(noise) - frame.size)
        frame = cv2.addWeighted(frame, 1, noise[start : start + frame.size].reshape(frame.shape), 1, -128)
        return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()

    def _slip(self, posture: Posture) -> Array:
        return rotation(*(_HELMET_SLIP * angle for angle in angles(posture.turn)))

    def _view(self, time: float) -> tuple[Array, Array]:
        """Each point's pixel and depth, and how brightly it is lit."""
        posture = self._act.at(time)
        points, normals = self._head.posed(posture)
        side = self._mount.side_light
        shade = self._head.brightness * (1 - side + 1.3 * side * np.maximum(normals @ self._light, 0))
        if self._mount.on_head:
            points = (points - posture.place(np.zeros(3))) @ posture.turn @ self._slip(posture).T
        depth = points[:, 2:] + self._distance
        pixels = points[:, :2] * (self._focal / depth) + (np.array(self._size) - 1) / 2
        return np.hstack([pixels, depth]), shade

    def _facing(self, points: Array) -> Array:
        """The face's triangles, which may fold, and those of the rest that face the camera."""
        a, b, c = points[self._head.triangles.T]
        keep = (b - a)[:, 0] * (c - a)[:, 1] > (b - a)[:, 1] * (c - a)[:, 0]
        keep[: len(load_shape().triangles)] = True
        facing: Array = self._head.triangles[keep]
        return facing


def _wall(size: tuple[int, int], random: np.random.Generator) -> Array:
    patches = random.uniform(150, 205) + random.normal(0, 4, 3) + random.normal(0, 7, (3, 4, 1))
    return cv2.resize(patches.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


@lru_cache(1)
def _noise_bank(frame_size: int) -> Array:
    """Drawing fresh noise would cost more than the rest of a frame, so each frame takes a random stretch."""
    noise = np.random.default_rng(0).standard_normal(2 * frame_size, np.float32)
    bank: Array = (noise * _NOISE + 128.5).astype(np.uint8)
    return bank


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _expose(light: Array, drawn: Array, depth: Array, texture: Array, gain: Array, wall: Array) -> None:
    """Add to `light` the shaded texture where something was drawn, and the wall elsewhere."""
    last_row, last_column = texture.shape[0] - 2, texture.shape[1] - 2
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            if depth[y, x] == np.inf:
                for k in range(3):
                    light[y, x, k] += wall[y, x, k]
                continue
            u, v, shade = drawn[y, x, 0], drawn[y, x, 1], drawn[y, x, 2]
            column, row = min(max(int(u), 0), last_column), min(max(int(v), 0), last_row)
            across, down = u - np.float32(column), v - np.float32(row)
            for k in range(3):
                a, b = np.float32(texture[row, column, k]), np.float32(texture[row, column + 1, k])
                c, d = np.float32(texture[row + 1, column, k]), np.float32(texture[row + 1, column + 1, k])
                upper, lower = a + across * (b - a), c + across * (d - c)
                light[y, x, k] += (upper + down * (lower - upper)) * shade * gain[k]
