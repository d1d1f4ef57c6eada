"""Two calibrated cameras, and the file that keeps them. Conventions are in docs/rig-files.md."""

import json
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from stereoface.calibration.camera import Camera, Strict
from stereoface.capture.frame import StereoFrame
from stereoface.capture.turning import Turn, turned_vectors
from stereoface.errors import RigError, SourceError, explain_invalid
from stereoface.files import write_private

BASELINE_RANGE_MM = (10.0, 1000.0)


class Rig(Strict):
    """A point p in the first camera's frame is `R_second_first @ p + translation_mm` in the second's.

    `rotation_rad` is that rotation as a Rodrigues vector. `sources` are the rig's own cameras, if known.
    `rotate_deg` turns the first camera's image upright, clockwise; all else is of the images as they come.
    """

    format_version: Literal[1] = 1
    first: Camera
    second: Camera
    rotation_rad: tuple[float, float, float]
    translation_mm: tuple[float, float, float]
    rotate_deg: Turn = 0
    sources: tuple[str, ...] = Field(default=(), max_length=2, repr=False)

    @model_validator(mode="after")
    def _check_baseline(self) -> Self:
        low_mm, high_mm = BASELINE_RANGE_MM
        if not low_mm <= self.baseline_mm <= high_mm:
            raise ValueError(f"expected a baseline of {low_mm:g}-{high_mm:g} mm, got {self.baseline_mm:.3g}")
        return self

    @property
    def R_second_first(self) -> np.ndarray:
        return cv2.Rodrigues(np.array(self.rotation_rad))[0]

    @property
    def second_centre_mm(self) -> np.ndarray:
        """Where the second camera is, in the first's frame."""
        return -self.R_second_first.T @ self.translation_mm

    @property
    def baseline_mm(self) -> float:
        return float(np.linalg.norm(self.translation_mm))

    @property
    def swapped(self) -> bool:
        """Whether the first camera is the right-hand one, seen from behind the rig. Either order works."""
        x_mm, y_mm = turned_vectors(self.second_centre_mm[:2], self.rotate_deg)
        return bool(-x_mm > abs(y_mm))

    @property
    def sizes_px(self) -> tuple[tuple[int, int], tuple[int, int]]:
        return self.first.size_px, self.second.size_px

    @classmethod
    def from_pose(cls, first: Camera, second: Camera, R_second_first: np.ndarray, translation_mm: np.ndarray) -> Self:
        rotation_rad = cv2.Rodrigues(np.ascontiguousarray(R_second_first, float))[0].ravel().tolist()
        return cls(first=first, second=second, rotation_rad=rotation_rad, translation_mm=translation_mm.tolist())

    def reversed(self) -> Self:
        """The same cameras in the other order."""
        return self.from_pose(self.second, self.first, self.R_second_first.T, self.second_centre_mm)

    def check_fits(self, frame: StereoFrame) -> None:
        if frame.sizes_px != self.sizes_px:
            raise SourceError(
                f"Frame {frame.name} is {describe_sizes(frame.sizes_px)}, but the rig was calibrated at "
                f"{describe_sizes(self.sizes_px)}. Use that mode, or calibrate again in this one. "
                "A single source is read as two views side by side; `enroll --photo` takes an ordinary picture."
            )

    def save(self, path: Path) -> None:
        write_private(path, self.model_dump_json(indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(json.loads(path.read_bytes()))
        except FileNotFoundError:
            raise RigError(
                f"There is no rig at {path}. Run `stereoface calibrate` first, or pass `--liveness da3d`, "
                "which needs no calibration and stops fewer attacks."
            ) from None
        except ValueError as error:
            raise RigError(
                f"{path} is not a rig that this version can read ({explain_invalid(error)}). "
                "Restore it, or run `stereoface calibrate` again."
            ) from error


def describe_sizes(sizes_px: tuple[tuple[int, int], ...]) -> str:
    return " and ".join(f"{width}×{height}" for width, height in dict.fromkeys(sizes_px))
