"""Matching against the gallery as it is now, so that someone removed is refused without a restart."""

import time

import numpy as np

from stereoface.errors import GalleryError
from stereoface.recognition.gallery import Gallery
from stereoface.recognition.matcher import Member
from stereoface.recognition.thresholds import Thresholds

_GALLERY_POLL_S = 0.5


class Identifier:
    """Call `refresh` first."""

    def __init__(self, gallery: Gallery, thresholds: Thresholds, user: str | None = None) -> None:
        self._gallery, self._thresholds = gallery, thresholds
        self._user = None if user is None else gallery.member(user).name
        self._revision: object = None

    def __call__(self, embedding: np.ndarray) -> tuple[Member | None, float | None]:
        if time.monotonic() - self._checked_s > _GALLERY_POLL_S:
            self.refresh()
        return self._matcher.identify(embedding, self._threshold)

    def refresh(self) -> None:
        """Open the templates again if the gallery has changed."""
        if (revision := self._gallery.revision()) != self._revision:
            self._load()
        self._checked_s, self._revision = time.monotonic(), revision

    def _load(self) -> None:
        matcher = self._gallery.matcher(self._thresholds.model_id, self._user)
        people = len(matcher.members)
        if not people and self._user is None and self._gallery.people(limit=1):
            raise GalleryError(
                f"Nobody was enrolled with {self._thresholds.model_id}. "
                "Set `facenet` back in the settings, or enrol everyone again with --replace."
            )
        if people > self._thresholds.max_people:
            raise GalleryError(
                f"{people} people are enrolled, and false matches were measured for up to "
                f"{self._thresholds.max_people}. Say who is expected with --user."
            )
        self._matcher, self._threshold = matcher, self._thresholds.for_gallery(people)
