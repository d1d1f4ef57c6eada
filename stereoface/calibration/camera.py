"""One camera's lens and sensor. Conventions are in docs/rig-files.md."""

from typing import Any, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator

Projection = Literal["pinhole", "fisheye"]
_TERM_COUNTS = {"pinhole": (4, 5, 8, 12, 14), "fisheye": (4,)}
# OpenCV's default of five steps leaves pixels of error at the edge of a wide lens.
_UNDISTORT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class Camera(Strict):
    """Pairs are (x, y). `distortion` is OpenCV's: (k1, k2, p1, p2, k3, …), or (k1, k2, k3, k4) for a fisheye."""

    size_px: tuple[PositiveInt, PositiveInt]
    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: tuple[float, float]
    projection: Projection = "pinhole"
    distortion: tuple[float, ...] = (0.0,) * 5

    @model_validator(mode="after")
    def _check_distortion(self) -> Self:
        if len(self.distortion) not in (counts := _TERM_COUNTS[self.projection]):
            raise ValueError(f"expected {' or '.join(map(str, counts))} distortion terms, got {len(self.distortion)}")
        return self

    @classmethod
    def from_opencv(
        cls, size_px: tuple[int, ...], matrix: np.ndarray, distortion: np.ndarray, projection: Projection = "pinhole"
    ) -> Self:
        (fx, skew, cx), (_, fy, cy), _ = matrix.reshape(3, 3).tolist()
        if abs(skew) > 1e-3 * fx:
            raise ValueError(f"expected square-cornered pixels, got a skew of {skew:g}")
        fields = {"focal_px": (fx, fy), "centre_px": (cx, cy), "distortion": distortion.ravel().tolist()}
        return cls.model_validate(fields | {"size_px": size_px, "projection": projection})

    @property
    def matrix(self) -> np.ndarray:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def rays_from_pixels(self, points_px: np.ndarray) -> np.ndarray:
        """(N, 2) pixels to (N, 3) directions with z = 1."""
        points = self._opencv.undistortPoints(points_px.astype(float)[:, None], *self._lens, criteria=_UNDISTORT)
        return np.column_stack([points.reshape(-1, 2), np.ones(len(points_px))])

    def pixels_from_points(self, points_mm: np.ndarray) -> np.ndarray:
        """(N, 3) points in this camera's frame to (N, 2) pixels."""
        return self.pixels_with_slopes(points_mm)[0]

    def pixels_with_slopes(self, points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also their derivatives: (N, 2, 3) by the point, and (N, 2, 4 + terms) by focal, centre and distortion."""
        zero = np.zeros(3)
        pixels, slopes = self._opencv.projectPoints(points_mm.astype(float)[:, None], zero, zero, *self._lens)
        slopes = slopes.reshape(len(points_mm), 2, -1)
        by_point, by_lens = (np.s_[11:14], np.s_[:8]) if self.projection == "fisheye" else (np.s_[3:6], np.s_[6:])
        return pixels.reshape(-1, 2), slopes[..., by_point], slopes[..., by_lens]

    def maps_for_view(
        self, R_view_camera: np.ndarray, matrix: np.ndarray, size_px: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of an ideal pinhole that is turned by `R_view_camera`, this camera's x and y."""
        return self._opencv.initUndistortRectifyMap(*self._lens, R_view_camera, matrix, size_px, cv2.CV_32FC1)

    @property
    def _opencv(self) -> Any:
        return cv2.fisheye if self.projection == "fisheye" else cv2

    @property
    def _lens(self) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix, np.array(self.distortion)
