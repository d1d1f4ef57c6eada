"""The one object behind the command line and the Python API."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from stereoface.auth.attempt import Decision, decisions
from stereoface.auth.enrolment import templates_from_findings, templates_from_photos
from stereoface.auth.inspector import Finding, Inspector
from stereoface.auth.lockout import settle
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.capture.images import find_images
from stereoface.capture.sources import Frames, Source, read_frames
from stereoface.depthnet.gate import DepthGate, DepthLiveness, weights_in_use
from stereoface.errors import CameraLostError, GalleryError, SourceError
from stereoface.home import Home
from stereoface.names import clean_name
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.gallery import Gallery
from stereoface.recognition.matcher import Member
from stereoface.recognition.models import load_detector, load_embedder
from stereoface.recognition.thresholds import Thresholds
from stereoface.settings import Settings

Coach = Callable[[Finding], None]
"""Shown each finding as it is made, to tell the person what to do."""

_GALLERY_POLL_S = 0.5


class Authenticator:
    """Enrols and authenticates with one home's rig and gallery.

    `home` and `models` default to STEREOFACE_HOME and STEREOFACE_MODELS. Nothing is downloaded, and the
    rig and models are loaded when first needed. Use one from one thread at a time.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, models: str | os.PathLike[str] | None = None
    ) -> None:
        self.home = Home.at(home)
        self.settings = Settings.load(self.home.settings_path)
        self._models = Path(models) if models else None

    @cached_property
    def rig(self) -> Rig:
        return Rig.load(self.home.rig_path)

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self.home)

    def frames(self, *sources: Source) -> Frames:
        """Frames from these sources or, with none, from the rig's own cameras, in the rig's mode."""
        if not (sources or self.rig.sources):
            raise SourceError("The rig was calibrated from files and has no cameras of its own. Name the sources.")
        return read_frames(*(sources or self.rig.sources), sizes_px=self.rig.sizes_px)

    def inspect(self, frames: Iterable[StereoFrame], user: str | None = None) -> Iterator[Finding]:
        """What `authenticate` would make of each frame. Decides and records nothing."""
        return self._inspector.findings(frames, _Identifier(self.gallery, self._thresholds, user))

    def authenticate(
        self, frames: Iterable[StereoFrame], user: str | None = None, coach: Coach | None = None
    ) -> Decision:
        """One attempt, against everyone enrolled or only against `user`. A camera lost midway denies."""
        settled = None
        try:
            for decision in decisions(_coached(self.inspect(frames, user), coach), self.settings.attempt_limit_s):
                settled = settle(self.gallery, decision)
        except CameraLostError:
            if settled is None:
                raise
        assert settled is not None, "a source that ends gives a decision"
        return settled

    def watch(
        self, frames: Iterable[StereoFrame], user: str | None = None, coach: Coach | None = None
    ) -> Iterator[Decision]:
        """A decision for each visit, for as long as there are frames."""
        findings = _coached(self.inspect(frames, user), coach)
        for decision in decisions(findings, self.settings.attempt_limit_s, watch=True):
            yield settle(self.gallery, decision)

    def enroll(
        self, name: str, frames: Iterable[StereoFrame], *, replace: bool = False, coach: Coach | None = None
    ) -> int:
        """Enrol the one live person in `frames`, and return how many templates were stored."""
        name = clean_name(name)
        templates = templates_from_findings(_coached(self._inspector.findings(frames, search=True), coach))
        self.gallery.add(name, templates, self._thresholds, replace=replace)
        return len(templates)

    def enroll_photos(self, name: str, *photos: str | os.PathLike[str], replace: bool = False) -> int:
        """Enrol from ordinary pictures (files, folders or globs), with no rig and no liveness check."""
        name, paths = clean_name(name), [path for each in photos for path in find_images(str(each))]
        templates = templates_from_photos(paths, self._detector, self._embedder)
        self.gallery.add(name, templates, self._thresholds, replace=replace)
        return len(templates)

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(self._models)

    @cached_property
    def _embedder(self) -> Embedder:
        return load_embedder(self._models, self.settings.facenet)

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds.load(self._embedder.model_id, self.home.thresholds_path)

    @cached_property
    def _inspector(self) -> Inspector:
        method = DepthLiveness(self.rig, DepthGate(weights_in_use(self.home.depthnet_path)))
        return Inspector(self._detector, self._embedder, method)


class _Identifier:
    """Matches against the gallery as it is now, so that someone removed is refused without a restart."""

    def __init__(self, gallery: Gallery, thresholds: Thresholds, user: str | None) -> None:
        self._gallery, self._thresholds = gallery, thresholds
        self._user = None if user is None else gallery.member(user).name
        self._load()

    def __call__(self, embedding: np.ndarray) -> tuple[Member | None, float | None]:
        if time.monotonic() - self._checked_s > _GALLERY_POLL_S:
            self._checked_s: float = time.monotonic()
            if self._gallery.revision() != self._revision:
                self._load()
        return self._matcher.identify(embedding, self._threshold)

    def _load(self) -> None:
        self._checked_s, self._revision = time.monotonic(), self._gallery.revision()
        self._matcher = self._gallery.matcher(self._thresholds.model_id, self._user)
        people = len(self._matcher.members)
        if not people and self._user is None and self._gallery.people():
            raise GalleryError(
                f"Nobody was enrolled with {self._thresholds.model_id}. "
                "Set `facenet` back in the settings, or enrol everyone again with --replace."
            )
        if people > self._thresholds.max_people:
            raise GalleryError(
                f"{people} people are enrolled, and false matches were measured for up to "
                f"{self._thresholds.max_people}. Say who is expected with --user."
            )
        self._threshold = self._thresholds.for_gallery(people)


def _coached(findings: Iterator[Finding], coach: Coach | None) -> Iterator[Finding]:
    for finding in findings:
        if coach:
            coach(finding)
        yield finding
