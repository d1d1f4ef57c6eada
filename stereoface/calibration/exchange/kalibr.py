"""Kalibr's camchain YAML, of which cam0 and cam1 are read. Lengths are metres."""

from typing import Any

import numpy as np

from stereoface.calibration.camera import Camera, Projection
from stereoface.calibration.exchange.files import Told, checked_rig, numbers, stated_size
from stereoface.calibration.rig import Rig

_MODELS: dict[str, Projection] = {"radtan": "pinhole", "none": "pinhole", "equidistant": "fisheye"}


def rig_from_kalibr(chain: dict[str, Any], told: Told) -> Rig:
    first, second = chain["cam0"], chain["cam1"]
    pose = numbers(second["T_cn_cnm1"], 4, 4)
    if "T_cam_imu" in first and "T_cam_imu" in second:
        through_imu = numbers(second["T_cam_imu"], 4, 4) @ np.linalg.inv(numbers(first["T_cam_imu"], 4, 4))
        if not np.allclose(through_imu, pose, atol=2e-3):
            raise ValueError("T_cn_cnm1 and the two T_cam_imu put cam1 in different places; delete the wrong one")
    return checked_rig(_camera(first, told), _camera(second, told), pose[:3, :3], 1000 * pose[:3, 3])


def _camera(entry: dict[str, Any], told: Told) -> Camera:
    camera_model, distortion_model = entry["camera_model"], entry["distortion_model"]
    if camera_model != "pinhole" or distortion_model not in _MODELS:
        raise ValueError(f"expected pinhole with {', '.join(_MODELS)}, got {camera_model} with {distortion_model}")
    fx, fy, cx, cy = numbers(entry["intrinsics"], 4)
    matrix, terms = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), numbers(entry["distortion_coeffs"] or [0] * 4)
    return Camera.from_opencv(stated_size(entry["resolution"], told), matrix, terms, _MODELS[distortion_model])
