"""Noticing a frozen camera. A working sensor never repeats its noise, so a repeat shows nobody to be there."""

import zlib
from collections import deque

import numpy as np

from stereoface.capture.frame import StereoFrame
from stereoface.errors import CameraLostError

_REMEMBERED = 8  # a driver that has stuck may go round its few buffers
# A face always moves, but a video codec repeats an empty scene until its next key frame.
_LIMIT_WITH_FACE_S, _LIMIT_S = 2.0, 15.0
_BLANK_LEVELS = 8  # an unlit room repeats too


class FreezeWatch:
    def __init__(self) -> None:
        self._checksums: list[deque[int]] = [deque(maxlen=_REMEMBERED), deque(maxlen=_REMEMBERED)]
        self._since_s: float | None = None

    def repeats(self, frame: StereoFrame, now_s: float, has_face: bool) -> bool:
        """Raises CameraLostError once it has gone on for too long."""
        repeated = False
        for image, earlier in zip((frame.first, frame.second), self._checksums, strict=True):
            rows = image[len(image) // 5 : -len(image) // 5 : 16]  # clear of a clock that the camera stamps on
            checksum = zlib.crc32(rows.tobytes())
            repeated |= checksum in earlier and (has_face or int(np.ptp(rows)) > _BLANK_LEVELS)
            if checksum not in earlier:  # a reader that skips frames sees a few buffers in no fixed order
                earlier.append(checksum)
        self._since_s = (now_s if self._since_s is None else self._since_s) if repeated else None
        if self._since_s is not None and now_s - self._since_s > (_LIMIT_WITH_FACE_S if has_face else _LIMIT_S):
            self._since_s = None
            raise CameraLostError("A camera is repeating one picture. Plug it in again, or restart it.")
        return repeated
