"""What the formats' readers share."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from stereoface.calibration.camera import Camera, Projection
from stereoface.calibration.rig import Rig, describe_sizes

Unit = Literal["mm", "cm", "m", "in"]
MM_PER_UNIT: dict[str, float] = {"mm": 1, "cm": 10, "m": 1000, "in": 25.4}
_FACE_BASELINES_MM = (15.0, 300.0)


@dataclass(frozen=True)
class Told:
    """What the user says of files that do not say it themselves."""

    unit: Unit | None = None
    size_px: tuple[int, int] | None = None
    lens: Projection | None = None


def numbers(value: Any, *shape: int) -> np.ndarray:
    """A matrix, whether it is nested, flat, or under `data`."""
    return np.array(value["data"] if isinstance(value, dict) else value, float).reshape(shape or -1)


def stated_size(size: Any, told: Told) -> tuple[int, ...]:
    size_px = tuple(numbers(size, 2).astype(int).tolist())
    if told.size_px not in (None, size_px):
        raise ValueError(f"it is for images of {size_px[0]}×{size_px[1]}, which --size contradicts")
    return size_px


def checked_rig(first: Camera, second: Camera, rotation: np.ndarray, translation_mm: np.ndarray) -> Rig:
    for camera in (first, second):
        if (np.abs(np.divide(camera.centre_px, camera.size_px) - 0.5) > 0.15).any():
            x_px, y_px = camera.centre_px
            size = describe_sizes((camera.size_px,))
            raise ValueError(f"a lens centred at ({x_px:.0f}, {y_px:.0f}) does not belong to {size} images")
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
        raise ValueError("the matrix between the cameras is not a rotation")
    baseline_mm, (low_mm, high_mm) = np.linalg.norm(translation_mm), _FACE_BASELINES_MM
    if not low_mm <= baseline_mm <= high_mm:
        apart = np.format_float_positional(baseline_mm, 3, fractional=False, trim="-")
        raise ValueError(
            f"it puts the cameras {apart} mm apart, and a rig for faces has {low_mm:g} to {high_mm:g}; "
            "check the unit, and the size of the squares that it was calibrated with"
        )
    return Rig.from_pose(first, second, rotation, translation_mm)
