"""A checkerboard held before a rig: as stills, or by someone who follows the guidance."""

from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np
from numpy.random import Generator

from stereoface.calibration.board import Board
from stereoface.calibration.guide import Guidance
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.simulation import props
from stereoface.simulation.scene import Light, Scene
from stereoface.simulation.sensor import draw_sensors
from stereoface.simulation.shot import Motion, Shot

_FPS = 5.0
_REACTION_S, _MOVE_S, _PATIENCE_S = 0.7, 1.2, 3.0
_TREMOR = np.array([0.5, 0.5, 0.8, 0.002, 0.002, 0.002])  # mm and radians
_WISHES = {  # which of (x, y, nearness, pitch, yaw) a goal sets, from −1 to 1
    ("position", "left"): (0, 1), ("position", "right"): (0, -1), ("position", "high"): (1, -1),
    ("position", "low"): (1, 1), ("distance", "near"): (2, 1), ("distance", "far"): (2, -1),
    ("tilt", "up"): (3, -1), ("tilt", "down"): (3, 1), ("tilt", "left"): (4, 1), ("tilt", "right"): (4, -1),
}  # fmt: skip


class _Studio:
    def __init__(self, rig: Rig, board: Board, rng: Generator) -> None:
        wall = cv2.resize(rng.uniform(0.1, 0.4, (12, 16, 3)).astype(np.float32), (384, 320))
        scene = Scene([props.checkerboard(board)], Light(np.array([0, 0, 1.0]), 0.3), wall)
        self._rig, self._rng, self._scenes = rig, rng, [(scene, scene)]
        self._sensors = draw_sensors(0.9, False, 0.001, False, rng)
        self._half_mm = (np.array([board.columns, board.rows]) + 2) * board.square_mm / 2

    def pose(self, wish: np.ndarray) -> np.ndarray:
        """(x, y, nearness, pitch, yaw, roll), each from −1 to 1, as a pose in which both cameras see all the board."""
        angles_rad = np.radians(wish[3:] * (32, 32, 20))
        camera = self._rig.first
        start_mm = (self._half_mm * camera.focal_px / camera.size_px).max()
        distances_mm = start_mm * 2 * 1.05 ** np.arange(40)
        nearest_mm = next(each for each in distances_mm if self._fits(np.r_[self._ahead(each), angles_rad]))
        middle_mm = self._ahead(nearest_mm * (1.45 - 0.4 * wish[2]))
        way = np.r_[wish[:2] / max(np.abs(wish[:2]).max(), 1e-6) * camera.size_px / max(camera.size_px), 0]
        reaches_mm = middle_mm[2] * np.arange(0, 1.2, 0.02)
        room_mm = next((each for each in reaches_mm if not self._fits(np.r_[middle_mm + each * way, angles_rad])), 0)
        return np.r_[middle_mm + 0.85 * np.abs(wish[:2]).max() * room_mm * way, angles_rad]

    def images(self, first_pose: np.ndarray, second_pose: np.ndarray, speed: np.ndarray) -> list[np.ndarray]:
        images = []
        for side, (pose, sensor) in enumerate(zip((first_pose, second_pose), self._sensors, strict=True)):
            zoom = min(1.5, 1280 / max(self._rig.sizes_px[side]))
            shot = Shot(self._rig, self._scenes, Motion(pose, speed, np.ones(6)), self._sensors, (zoom, zoom))
            seen = shot.exposure(side, 0.0)
            images.append(sensor.develop(seen.radiance, seen.size_px, seen.speed_px_s, self._rng))
        return images

    def _ahead(self, distance_mm: float) -> np.ndarray:
        return np.r_[(self._rig.second_centre_mm + self._rig.R_second_first[2] * distance_mm)[:2] / 2, distance_mm]

    def _fits(self, pose: np.ndarray) -> bool:
        outline_mm = np.array([(x, y, 0, 1) for x in (-1, 1) for y in (-1, 1)]) * np.r_[self._half_mm, 1, 1]
        shot = Shot(self._rig, self._scenes, Motion(pose), self._sensors)
        views_px = (shot.camera(side).pixels_from_points(outline_mm @ shot.pose(side, 0).T) for side in (0, 1))
        return all(((px > 0) & (px < size)).all() for px, size in zip(views_px, self._rig.sizes_px, strict=True))


def filmed_pairs(rig: Rig, board: Board, pairs: int, rng: Generator, late_share: float = 0.0) -> Iterator[StereoFrame]:
    """In `late_share` of them, the board has moved by 1 to 20 mm before the second exposure, or is upside down."""
    studio = _Studio(rig, board, rng)
    for index in range(pairs):
        pose = later = studio.pose(rng.uniform(-1, 1, 6))
        if index < late_share * pairs and index % 4 == 3:
            later = np.r_[pose[:3], _upside_down(pose[3:])]
        elif index < late_share * pairs:
            later = pose + rng.normal(0, 1, 6) * np.exp(rng.uniform(0, 3)) * (0.6, 0.6, 0.6, 0.002, 0.002, 0.002)
        first, second = studio.images(pose, later, np.zeros(6))
        yield StereoFrame(first, second, index, Origin.STILL)


def _upside_down(angles_rad: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(cv2.Rodrigues(angles_rad)[0] @ np.diag([-1.0, -1, 1]))[0].ravel()


class Holder:
    """Takes a moment to react, moves smoothly, trembles, and lets whatever was not asked for wander."""

    def __init__(self, rig: Rig, board: Board, rng: Generator) -> None:
        self.now_s = 0.0
        self._studio, self._rng = _Studio(rig, board, rng), rng
        self._from = self._to = self._studio.pose(np.zeros(6))
        self._start_s, self._pairs = -_MOVE_S, 0

    def hear(self, guidance: Guidance) -> None:
        resting_s = self.now_s - self._start_s - _MOVE_S
        if resting_s >= 0 and (guidance.pairs > self._pairs or resting_s > _PATIENCE_S):
            wish = self._rng.uniform(-0.5, 0.5, 6)
            if guidance.goal:
                index, value = _WISHES[guidance.goal.group, guidance.goal.name]
                wish[index] = value * self._rng.uniform(0.7, 1)
            self._from, self._to = self._to, self._studio.pose(wish)
            self._start_s, self._pairs = self.now_s + _REACTION_S, guidance.pairs

    def frames(self) -> Iterator[StereoFrame]:
        for index in count():
            self.now_s = index / _FPS
            pose, later = self._pose(self.now_s), self._pose(self.now_s + 0.02)  # the cameras are out of step
            first, second = self._studio.images(pose, later, (later - pose) / 0.02)
            yield StereoFrame(first, second, index, Origin.LIVE, self.now_s)

    def _pose(self, time_s: float) -> np.ndarray:
        done = np.clip((time_s - self._start_s) / _MOVE_S, 0, 1)
        tremor = _TREMOR * np.sin(time_s * np.array([5, 7, 3, 6, 4, 8]))
        return self._from + (self._to - self._from) * done**2 * (3 - 2 * done) + tremor
