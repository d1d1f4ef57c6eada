"""Following one face from frame to frame without searching the whole image."""

from dataclasses import replace

import numpy as np

from stereoface.capture.stillness import Stillness
from stereoface.recognition.detector import Detector, overlap
from stereoface.recognition.face import Face

# A face on a poster must not hold the tracker for ever while someone waits in front of it.
FRAMES_BETWEEN_SEARCHES = 30
_MIN_FOLLOW_SCORE = 0.95
_MIN_SAME_FACE_OVERLAP = 0.6


class Tracker:
    """Follows the largest face. `face_count` is how many clear ones the last full search found.

    An empty scene that does not change is searched only now and then, and meanwhile `is_resting` is true.
    """

    def __init__(self, detector: Detector, last_seen: Face | None = None) -> None:
        self.face_count, self.is_resting = 0, False
        self._stillness = Stillness()
        self._detector = detector
        self._last = last_seen
        self._track = 0
        self._frames_since_search = 0

    def update(self, image: np.ndarray, *, search: bool = False) -> Face | None:
        """The face in the next image. `search` looks everywhere, even if a face is being followed."""
        last, face = self._last, None
        is_due = search or self._frames_since_search >= FRAMES_BETWEEN_SEARCHES
        self._frames_since_search += 1
        self.is_resting = not (last or is_due) and self._stillness.holds(image)
        if self.is_resting:
            return None
        if last and not is_due:
            face = self._detector.refind(image, last.box_px)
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
        self._stillness = Stillness()
        # One more look gives a found face the same landmarks as a followed one.
        return self._detector.refind(image, faces[0].box_px) or faces[0]
