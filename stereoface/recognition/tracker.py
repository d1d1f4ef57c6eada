"""Following one face from frame to frame without searching the whole image."""

from dataclasses import replace

import numpy as np

from stereoface.recognition.detector import Detector, overlap
from stereoface.recognition.face import Face

# A face on a poster must not hold the tracker for ever while someone waits in front of it.
FRAMES_BETWEEN_SEARCHES = 30
_MIN_FOLLOW_SCORE = 0.95
_MIN_SAME_FACE_OVERLAP = 0.6


class Tracker:
    """Follows the largest face. `face_count` is how many clear ones the last full search found."""

    def __init__(self, detector: Detector, last_seen: Face | None = None) -> None:
        self.face_count = 0
        self._detector = detector
        self._last = last_seen
        self._track = 0
        self._frames_since_search = 0

    def update(self, image: np.ndarray, *, search: bool = False) -> Face | None:
        """The face in the next image. `search` looks everywhere, even if a face is being followed."""
        last, face = self._last, None
        if last and not search and self._frames_since_search < FRAMES_BETWEEN_SEARCHES:
            face = self._detector.refind(image, last.box_px)
            self._frames_since_search += 1
        if face is None or face.score < _MIN_FOLLOW_SCORE:
            face = self._search(image)
        if face and not (last and overlap(face.box_px, last.box_px) >= _MIN_SAME_FACE_OVERLAP):
            self._track += 1
        self._last = replace(face, track=self._track) if face else None
        return self._last

    def _search(self, image: np.ndarray) -> Face | None:
        faces = self._detector.detect(image)
        self.face_count, self._frames_since_search = sum(face.score >= _MIN_FOLLOW_SCORE for face in faces), 0
        if not faces:
            return None
        # One more look gives a found face the same landmarks as a followed one.
        return self._detector.refind(image, faces[0].box_px) or faces[0]
