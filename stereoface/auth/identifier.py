"""Matching against the gallery as it is now, so that someone removed is refused without a restart."""

import time

import numpy as np

from stereoface.errors import GalleryError, TooManyPeopleError
from stereoface.recognition.gallery import Gallery
from stereoface.recognition.matcher import Member
from stereoface.recognition.thresholds import Thresholds

_GALLERY_POLL_S = 0.5


class Identifier:
    def __init__(self, gallery: Gallery, thresholds: Thresholds, user: str | None = None) -> None:
        self._gallery, self._thresholds = gallery, thresholds
        self._user = None if user is None else gallery.member(user).name
        self._revision: object = None
        self._checked_s = -float("inf")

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
        if self._user is None and (enrolled := self._gallery.count()) > self._thresholds.max_people:
            raise TooManyPeopleError(
                f"{enrolled} people are enrolled, and false matches were measured for up to "
                f"{self._thresholds.max_people}. Say who is expected with --user."
            )
        matcher = self._gallery.matcher(self._thresholds.model_id, self._user)
        if not matcher.members and self._user is None and self._gallery.count():
            raise GalleryError(
                f"Nobody was enrolled with {self._thresholds.model_id}. "
                "Set `facenet` back in the settings, or enrol everyone again with --replace."
            )
        self._matcher, self._threshold = matcher, self._thresholds.for_gallery(len(matcher.members))
