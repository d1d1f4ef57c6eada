"""A subject in motion before a rig, filmed at any moment."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from stereoface.calibration.camera import Camera
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.simulation.scene import Lamp, Scene
from stereoface.simulation.sensor import Sensor

_FACING_CAMERA = np.diag([1.0, -1.0, -1.0])
_TICK_S = 0.001


@dataclass(frozen=True)
class Motion:
    """A pose that sways. Each array is (x, y, z) mm in the first camera's frame, then (pitch, yaw, roll) rad.

    At zero angles the subject is upright and faces the first camera.
    """

    rest: np.ndarray
    sway: np.ndarray = field(default_factory=lambda: np.zeros(6))
    rate_rad_s: np.ndarray = field(default_factory=lambda: np.zeros(6))
    phase_rad: np.ndarray = field(default_factory=lambda: np.zeros(6))

    def at(self, time_s: float) -> np.ndarray:
        return self.rest + self.sway * np.sin(self.rate_rad_s * time_s + self.phase_rad)

    def speed_mm_s(self, time_s: float) -> float:
        return float(np.linalg.norm(self.at(time_s + _TICK_S)[:3] - self.at(time_s)[:3]) / _TICK_S)

    def first_from_subject(self, time_s: float) -> np.ndarray:
        pose = self.at(time_s)
        towards = cv2.Rodrigues(np.cross([0, 0, 1], self.rest[:3] / np.linalg.norm(self.rest[:3])))[0]
        return np.column_stack([towards @ _FACING_CAMERA @ cv2.Rodrigues(pose[3:])[0], pose[:3]])


@dataclass(frozen=True)
class Exposure:
    """What reached one camera, before its sensor had a say."""

    radiance: np.ndarray
    size_px: tuple[int, int]
    speed_px_s: np.ndarray


@dataclass(frozen=True)
class Shot:
    """`scenes` holds what the first and second camera see; several such pairs take turns, frame by frame.

    `rig` is the truth. `zooms` are the rays cast along a pixel's side, and `skew_s` the second camera's lag.
    With `one_camera`, the first camera's image is given twice. With a `lamp`, the second image is the first
    camera's too, `skew_s` later and with the lamp on.
    """

    rig: Rig
    scenes: list[tuple[Scene, Scene]]
    motion: Motion
    sensors: tuple[Sensor, Sensor]
    zooms: tuple[float, float] = (2.0, 2.0)
    skew_s: float = 0.0
    one_camera: bool = False
    lamp: Lamp | None = None

    def clip(self, frame_count: int, rng: Generator, fps: float = 10.0) -> Iterator[StereoFrame]:
        for index in range(frame_count):
            images = self.develop(self.expose(index / fps, index), rng)
            yield StereoFrame(*images, index, Origin.VIDEO, index / fps)

    def expose(self, time_s: float, turn: int = 0) -> list[Exposure]:
        first = self.exposure(0, time_s, turn)
        return [first] if self.one_camera else [first, self.exposure(1, time_s + self.skew_s, turn, self.lamp)]

    def exposure(self, side: int, time_s: float, turn: int = 0, lamp: Lamp | None = None) -> Exposure:
        camera, pose = self.camera(side), self.pose(side, time_s)
        now_px, next_px = camera.pixels_from_points(np.array([pose[:, 3], self.pose(side, time_s + _TICK_S)[:, 3]]))
        radiance = self.scenes[turn % len(self.scenes)][side].radiance(camera, pose, self.zooms[side], lamp)
        return Exposure(radiance, camera.size_px, (next_px - now_px) / _TICK_S)

    def develop(self, exposures: list[Exposure], rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        images = [
            sensor.develop(each.radiance, each.size_px, each.speed_px_s, rng)
            for sensor, each in zip(self.sensors, exposures, strict=False)
        ]
        return images[0], images[-1]

    def camera(self, side: int) -> Camera:
        return self.rig.second if side and not self.lamp else self.rig.first

    def pose(self, side: int, time_s: float) -> np.ndarray:
        """The (3, 4) camera-from-subject transform."""
        pose = self.motion.first_from_subject(time_s)
        if side and not self.lamp:
            pose = self.rig.R_second_first @ pose
            pose[:, 3] += self.rig.translation_mm
        return pose
