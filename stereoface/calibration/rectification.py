"""Whole views of a rig, turned so that a point lies in the same row of both, or the same column if stacked."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stereoface.calibration.rig import Rig


@dataclass(frozen=True)
class Rectification:
    """Both views share `matrix`. `offset_mm` is the rig's translation in their frame, along x or y alone."""

    rig: Rig
    rotations: tuple[np.ndarray, np.ndarray]
    matrix: np.ndarray
    size_px: tuple[int, int]
    offset_mm: np.ndarray

    @classmethod
    def of(cls, rig: Rig, max_side_px: float = np.inf) -> Self:
        along = rig.second_centre_mm / rig.baseline_mm
        ahead = (0, 0, 1) + rig.R_second_first[2]
        ahead -= along * (ahead @ along)
        ahead /= np.linalg.norm(ahead)
        stacked = abs(along[1]) > abs(along[0])
        along *= np.sign(along[int(stacked)])
        x_axis = np.cross(along, ahead) if stacked else along
        rotation = np.array([x_axis, np.cross(ahead, x_axis), ahead])
        scale = min(1.0, max_side_px / max(rig.first.size_px))
        width, height = (round(side * scale) for side in rig.first.size_px)
        focal_px = scale * min(rig.first.focal_px)
        matrix = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
        offset_mm = (-rotation @ rig.second_centre_mm).round(9) + 0.0
        return cls(rig, (rotation, rotation @ rig.R_second_first.T), matrix, (width, height), offset_mm)

    @property
    def turn_deg(self) -> int:
        """The clockwise turn that makes the first view the left one of a pair whose rows match."""
        x_mm, y_mm, _ = self.offset_mm
        return (0 if x_mm < 0 else 180) if abs(x_mm) > abs(y_mm) else (270 if y_mm < 0 else 90)

    def views(self, *images: np.ndarray) -> list[np.ndarray]:
        views = []
        for image, camera, rotation in zip(images, (self.rig.first, self.rig.second), self.rotations, strict=True):
            step_px = camera.focal_px[0] / self.matrix[0, 0]
            smooth = cv2.GaussianBlur(image, None, 0.4 * step_px) if step_px > 1.4 else image
            views.append(
                cv2.remap(smooth, *camera.maps_for_view(rotation, self.matrix, self.size_px), cv2.INTER_LINEAR)
            )
        return views
