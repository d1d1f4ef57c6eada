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
        # Each cell is the mean of 16 samples, whatever the resolution.
        sampled = cv2.resize(image, (4 * _CELLS[0], 4 * _CELLS[1]), interpolation=cv2.INTER_NEAREST)
        cells = cv2.resize(sampled, _CELLS, interpolation=cv2.INTER_AREA)
        if self._reference is None or _changed_cells(cells, self._reference) >= _MIN_CHANGED_CELLS:
            self._reference, self._frames = cells, 0
        self._frames += 1
        return self._frames > _FRAMES_TO_SETTLE


def _changed_cells(cells: np.ndarray, reference: np.ndarray) -> int:
    return int(np.count_nonzero(cv2.absdiff(cells, reference).max(axis=2) > _MIN_CHANGE_LEVELS))
