"""A face's disparity as the depth CNN's input: upright, levelled, masked and raised to a power."""

import cv2
import numpy as np

MAP_PX = 96
RELIEF_RANGE = 0.45  # either side of the face's plane, in face sizes: about 32 mm
POWER = 2.0  # the paper's power law, which spends the grey levels on what is nearest
_DARKEST = 16  # black is kept for pixels with no depth

_ROWS, _COLUMNS = np.indices((MAP_PX, MAP_PX), np.float32) - (MAP_PX - 1) / 2
FACE_MASK = np.hypot(_COLUMNS / 35, _ROWS / 45) <= 1
CORE_MASK = np.hypot(_COLUMNS / 26, _ROWS / 36) <= 1  # stays on the face when the head turns


def view_from_upright(down: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """The (2, 3) transform from the upright map to a view of `size_px` that has the face in its middle."""
    rotation = np.array([[down[1], down[0]], [-down[0], down[1]]])
    return np.column_stack([rotation, (np.array(size_px) - 1) / 2 - rotation @ np.full(2, (MAP_PX - 1) / 2)])


def upright(view: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(view, transform, (MAP_PX, MAP_PX), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def robust_plane(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The (96, 96) plane nearest to the valid values in the L1 sense. A flat sheet is a plane in disparity."""
    picked = valid[::3, ::3]
    targets = values[::3, ::3][picked].astype(float)
    design = np.column_stack([_COLUMNS[::3, ::3][picked], _ROWS[::3, ::3][picked], np.ones(len(targets))])
    weights = np.ones(len(targets))
    for _ in range(4):
        weighted = design.T * weights
        plane = np.linalg.solve(weighted @ design + 1e-6 * np.eye(3), weighted @ targets)
        misses = np.abs(targets - design @ plane)
        weights = 1 / (misses + 0.5 * misses.sum() / max(len(misses), 1) + 1e-6)
    slope_x, slope_y, middle = plane.tolist()
    return slope_x * _COLUMNS + slope_y * _ROWS + middle


def map_from_relief(relief: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(96, 96) uint8 from relief towards the cameras in face sizes."""
    nearness = np.clip((relief + RELIEF_RANGE) / (2 * RELIEF_RANGE), 0, 1)
    return ((_DARKEST + (255 - _DARKEST) * nearness**POWER + 0.5) * valid).astype(np.uint8)
