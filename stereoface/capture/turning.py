"""Images of a camera that is mounted sideways or upside down, and points in them."""

from typing import Literal

import cv2
import numpy as np

Turn = Literal[0, 90, 180, 270]
"""Degrees clockwise."""

_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(image: np.ndarray, turn_deg: int) -> np.ndarray:
    return cv2.rotate(image, _CODES[turn_deg]) if turn_deg else image


def turned_size(size_px: tuple[int, ...], turn_deg: int) -> np.ndarray:
    return np.array(size_px[::-1] if turn_deg % 180 else size_px)


def turned_vectors(vectors: np.ndarray, turn_deg: int) -> np.ndarray:
    cos, sin = np.round([np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))])
    return vectors @ np.array([[cos, sin], [-sin, cos]])


def turned_points(points_px: np.ndarray, size_px: tuple[int, ...], turn_deg: int) -> np.ndarray:
    """Where (..., 2) points of an image of (width, height) `size_px` lie once it is turned."""
    return turned_vectors(points_px - (np.array(size_px) - 1) / 2, turn_deg) + (turned_size(size_px, turn_deg) - 1) / 2
