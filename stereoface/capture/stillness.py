"""Noticing that a scene has not changed, which is far cheaper than finding that it has no face."""

import cv2
import numpy as np

_CELLS = (40, 32)  # the smallest face that is looked for covers about a dozen
_MIN_CHANGED_CELLS, _MIN_CHANGE_LEVELS = 3, 8
_FRAMES_TO_SETTLE = 5  # a face that was only just missed may be found in the next frames


class Stillness:
    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self._frames = 0

    def holds(self, image: np.ndarray) -> bool:
        """Whether this image, and the few before it, show the same scene."""
        cells = cells_of(image)
        if self._reference is None or differ(cells, self._reference):
            self._reference, self._frames = cells, 0
        self._frames += 1
        return self._frames > _FRAMES_TO_SETTLE


def cells_of(image: np.ndarray) -> np.ndarray:
    """Each cell is the mean of 16 samples, whatever the resolution."""
    sampled = cv2.resize(image, (4 * _CELLS[0], 4 * _CELLS[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, _CELLS, interpolation=cv2.INTER_AREA)


def differ(cells: np.ndarray, reference: np.ndarray) -> bool:
    changed = cv2.absdiff(cells, reference) > _MIN_CHANGE_LEVELS
    return int(np.count_nonzero(changed[..., 0] | changed[..., 1] | changed[..., 2])) >= _MIN_CHANGED_CELLS
