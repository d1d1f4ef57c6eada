"""ROS's camera_info, a YAML file for each camera. Lengths are metres (REP 103)."""

from typing import Any

import numpy as np
import yaml

from stereoface.calibration.camera import Camera, Projection
from stereoface.calibration.exchange.files import Told, checked_rig, numbers, stated_size
from stereoface.calibration.rectification import Rectification
from stereoface.calibration.rig import Rig

_MODELS: dict[str, tuple[Projection, int]] = {
    "plumb_bob": ("pinhole", 5),
    "rational_polynomial": ("pinhole", 8),
    "equidistant": ("fisheye", 4),
}


def rig_from_ros(documents: list[dict[str, Any]], told: Told) -> Rig:
    """The first camera is the one whose projection has no offset, whatever the files are called."""
    documents = sorted(documents, key=lambda each: _offset_mm(each).any())
    if [_offset_mm(each).any() for each in documents] != [False, True]:
        raise ValueError("expected the two files of a stereo calibration, one with the baseline in its projection")
    rotations = [numbers(each["rectification_matrix"], 3, 3) for each in documents]
    first, second = (_camera(each, told) for each in documents)
    return checked_rig(first, second, rotations[1].T @ rotations[0], rotations[1].T @ _offset_mm(documents[1]))


def is_backwards_for_ros(rig: Rig) -> bool:
    """ROS wants the left or upper camera first."""
    return bool(Rectification.of(rig).offset_mm.sum() > 0)


def ros_from_rig(rig: Rig) -> dict[str, str]:
    rig = rig.reversed() if is_backwards_for_ros(rig) else rig
    rectification, files = Rectification.of(rig), {}
    for side, (name, camera) in enumerate((("left", rig.first), ("right", rig.second))):
        terms = np.array(camera.distortion)
        fitting = (
            each for each, (lens, count) in _MODELS.items() if lens == camera.projection and not terms[count:].any()
        )
        if (model := next(fitting, None)) is None:
            raise ValueError("ROS has no thin-prism or tilted lens model")
        offset_m = side * rectification.offset_mm / 1000
        document = {
            "image_width": camera.size_px[0],
            "image_height": camera.size_px[1],
            "camera_name": name,
            "camera_matrix": _matrix(camera.matrix),
            "distortion_model": model,
            "distortion_coefficients": _matrix(np.r_[terms, np.zeros(4)][None, : _MODELS[model][1]]),
            "rectification_matrix": _matrix(rectification.rotations[side]),
            "projection_matrix": _matrix(rectification.matrix @ np.column_stack([np.eye(3), offset_m])),
        }
        files[f"{name}.yaml"] = yaml.safe_dump(document, sort_keys=False, default_flow_style=None)
    return files


def _camera(document: dict[str, Any], told: Told) -> Camera:
    model, terms = document.get("distortion_model", "plumb_bob"), numbers(document["distortion_coefficients"])
    if model not in _MODELS:
        raise ValueError(f"expected a distortion model of {', '.join(_MODELS)}, got {model}")
    projection, count = _MODELS[model]
    if len(terms) != count and not told.lens:
        raise ValueError(
            f"it says {model}, which has {count} terms, and gives {len(terms)}; "
            "say which lens they describe with --lens pinhole or --lens fisheye"
        )
    if len(terms) == count and told.lens not in (None, projection):
        raise ValueError(f"it says {model}, which --lens contradicts")
    size_px = stated_size([document["image_width"], document["image_height"]], told)
    return Camera.from_opencv(size_px, numbers(document["camera_matrix"]), terms, told.lens or projection)


def _offset_mm(document: dict[str, Any]) -> np.ndarray:
    projection = numbers(document["projection_matrix"], 3, 4)
    return 1000 * np.linalg.solve(projection[:, :3], projection[:, 3])


def _matrix(values: np.ndarray) -> dict[str, Any]:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}
