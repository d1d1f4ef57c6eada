"""Random rigs, their calibration errors, and windows on their sensors."""

import cv2
import numpy as np
from numpy.random import Generator

from stereoface.calibration.camera import Camera
from stereoface.calibration.rig import Rig

_SENSORS_PX = ((640, 480), (800, 600), (1280, 720), (1920, 1080))


def draw_rig(rng: Generator, unlike_share: float = 0.15) -> Rig:
    """40-130 mm, 480p to 1080p, 45-95° lenses; parallel or toed in; either camera first."""
    field_deg = rng.uniform(45, 95)
    size_px = _SENSORS_PX[rng.choice(4, p=[0.35, 0.1, 0.35, 0.2])]
    first = _draw_camera(size_px, field_deg, rng)
    if rng.random() < unlike_share:
        size_px, field_deg = _SENSORS_PX[rng.integers(4)], np.clip(field_deg + rng.normal(0, 10), 45, 95)
    second = _draw_camera(size_px, field_deg, rng)
    centre_mm = np.array([rng.uniform(40, 130) * rng.choice([1, -1]), *rng.normal(0, 2, 2)])
    toe_in_rad = np.arctan(centre_mm[0] / rng.uniform(350, 900)) * (rng.random() < 0.35)
    return rig_from_centre(first, second, centre_mm, rng.normal((0, toe_in_rad, 0), 0.015))


def draw_any_rig(rng: Generator) -> Rig:
    """A fifth are stacked, and a fifth have fisheyes of 120-160°."""
    rig = draw_rig(rng)
    cameras, centre_mm, rotation_rad = [rig.first, rig.second], rig.second_centre_mm, np.array(rig.rotation_rad)
    if rng.random() < 0.2:
        centre_mm, rotation_rad = centre_mm[[1, 0, 2]], rotation_rad[[1, 0, 2]] * (-1, 1, 1)
    if rng.random() < 0.2:
        field_rad, terms = np.radians(rng.uniform(120, 160)), (*rng.normal(0, (0.03, 0.005)).tolist(), 0, 0)
        lens = {"projection": "fisheye", "distortion": terms}
        cameras = [each.model_copy(update=lens | {"focal_px": (each.size_px[0] / field_rad,) * 2}) for each in cameras]
    return rig_from_centre(cameras[0], cameras[1], centre_mm, rotation_rad)


def loosened(rig: Rig, rng: Generator) -> Rig:
    """The second camera set down by hand beside the first: rolled, tipped, higher and nearer."""
    centre_mm = rig.second_centre_mm + rng.normal(0, (0, 5, 12))
    return rig_from_centre(rig.first, rig.second, centre_mm, rng.normal(rig.rotation_rad, (0.03, 0.03, 0.08)))


def rig_from_centre(first: Camera, second: Camera, centre_mm: np.ndarray, rotation_rad: np.ndarray) -> Rig:
    """`centre_mm` is where the second camera stands, in the first's frame."""
    translation_mm = -cv2.Rodrigues(rotation_rad)[0] @ centre_mm
    return Rig(first=first, second=second, rotation_rad=rotation_rad.tolist(), translation_mm=translation_mm.tolist())


def miscalibrated(rig: Rig, rng: Generator) -> Rig:
    """The rig as a fair calibration would report it: about a pixel off vertically at 480p."""
    first, second = (
        camera.model_copy(update={"focal_px": tuple(np.array(camera.focal_px) * rng.normal(1, 0.002))})
        for camera in (rig.first, rig.second)
    )
    rotation_rad = rng.normal(rig.rotation_rad, (0.0012, 0.0015, 0.0015))
    return rig_from_centre(first, second, rig.second_centre_mm * rng.normal(1, 0.008), rotation_rad)


def window(camera: Camera, centre_px: np.ndarray, reach_px: np.ndarray) -> Camera:
    """The camera that is only the part of the sensor within `reach_px` (x, y) of `centre_px`."""
    size_px = np.array(camera.size_px)
    low_px = np.clip(centre_px - reach_px, 0, size_px - 32).astype(int)
    high_px = np.clip(centre_px + reach_px, low_px + 32, size_px).astype(int)
    update = {"size_px": (high_px - low_px).tolist(), "centre_px": (camera.centre_px - low_px).tolist()}
    return Camera.model_validate(camera.model_dump() | update)


def _draw_camera(size_px: tuple[int, int], field_deg: float, rng: Generator) -> Camera:
    focal_px = size_px[0] / 2 / np.tan(np.radians(field_deg) / 2) * rng.normal(1, 0.01)
    barrel = rng.uniform(-0.3, 0.08) * field_deg / 95
    return Camera(
        size_px=size_px,
        focal_px=(focal_px, focal_px),
        centre_px=(np.array(size_px) * rng.normal(0.5, 0.012, 2)).tolist(),
        distortion=(barrel, 0.9 * barrel**2, rng.normal(0, 0.0005), rng.normal(0, 0.0005), 0),
    )
