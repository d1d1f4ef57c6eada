"""Two virtual cameras that look at one face.

Their x axis runs from the first camera to the second, so disparity is positive however the rig is
mounted, and their focal length gives the face a fixed size, whatever its distance and the resolution.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.calibration.camera import Camera
from stereoface.calibration.rig import Rig
from stereoface.recognition.face import face_axis

FACE_SIZE_PX = 44  # eyes to mouth: about 1.5 mm a pixel


@dataclass(frozen=True)
class VirtualCamera:
    """Its pixel (0, 0) is the face's centre in the first view, and the point infinitely far behind it."""

    camera: Camera
    R_virtual_camera: np.ndarray
    focal_px: float
    centre_x_px: float

    def view(
        self, image: np.ndarray, size_px: tuple[int, int], middle_px: tuple[float, float], zoom: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A float grey view centred on `middle_px`, and the mask of what the real camera saw of it."""
        (width, height), focal_px = size_px, self.focal_px * zoom
        centre_x = (self.centre_x_px - middle_px[0]) * zoom + (width - 1) / 2
        centre_y = -middle_px[1] * zoom + (height - 1) / 2
        matrix = np.array([[focal_px, 0, centre_x], [0, focal_px, centre_y], [0, 0, 1]])
        map_x, map_y = self.camera.maps_for_view(self.R_virtual_camera, matrix, size_px)
        last_x, last_y = image.shape[1] - 1, image.shape[0] - 1
        seen = cv2.inRange(map_x, 0, last_x) & cv2.inRange(map_y, 0, last_y)
        if not seen.any():
            return np.zeros((height, width), np.float32), seen > 0
        (left, right), (top, bottom) = (map(int, cv2.minMaxLoc(each, seen)[:2]) for each in (map_x, map_y))
        grey = cv2.cvtColor(image[top : bottom + 2, left : right + 2], cv2.COLOR_BGR2GRAY)
        grey, scale = low_passed(grey, step_px=min(self.camera.focal_px) / focal_px)
        maps = (map_x - left) * scale, (map_y - top) * scale
        return cv2.remap(grey, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), seen > 0


@dataclass(frozen=True)
class FaceCameras:
    """`down` is the unit vector from eyes to mouth in the virtual views."""

    first: VirtualCamera
    second: VirtualCamera
    down: np.ndarray

    @property
    def obliquity(self) -> float:
        """The face's distance over its depth along the virtual z axis."""
        return float(np.hypot(1, self.first.centre_x_px / self.first.focal_px))


def cameras_facing(rig: Rig, landmarks_px: np.ndarray) -> FaceCameras:
    """`landmarks_px` is (5, 2) in the first view. The face must not lie along the baseline."""
    rays = rig.first.rays_from_pixels(landmarks_px)
    x_axis = rig.second_centre_mm / rig.baseline_mm
    y_axis = np.cross(face_axis(rays)[0], x_axis)
    y_axis /= np.linalg.norm(y_axis)
    R_virtual_first = np.array([x_axis, y_axis, np.cross(x_axis, y_axis)])
    turned = rays @ R_virtual_first.T
    centre, down = face_axis(turned[:, :2] / turned[:, 2:])
    focal_px = FACE_SIZE_PX / float(np.linalg.norm(down))
    first, second = (
        VirtualCamera(camera, rotation, focal_px, -focal_px * float(centre[0]))
        for camera, rotation in ((rig.first, R_virtual_first), (rig.second, R_virtual_first @ rig.R_second_first.T))
    )
    return FaceCameras(first, second, down / np.linalg.norm(down))


def low_passed(grey: np.ndarray, step_px: float) -> tuple[np.ndarray, float]:
    """A float image that can be sampled every `step_px` without aliasing, and its scale."""
    scale = 1.0
    while step_px * scale >= 2:
        grey, scale = cv2.pyrDown(grey), scale / 2
    smooth = grey.astype(np.float32)
    if step_px * scale > 1.1:
        smooth = cv2.GaussianBlur(smooth, (3, 3), 0.5 * np.sqrt((step_px * scale) ** 2 - 1))
    return smooth, scale
