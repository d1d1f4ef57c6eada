"""The one object behind the command line and the Python API."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from stereoface.auth.attempt import Confirm, Decision, Outcome, decisions
from stereoface.auth.enrolment import templates_from_findings, templates_from_photos
from stereoface.auth.identifier import Identifier
from stereoface.auth.inspector import Finding, Inspector
from stereoface.auth.lockout import locked, settle
from stereoface.auth.methods import method_named
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.images import find_images
from stereoface.capture.lights import Lights, open_lights
from stereoface.capture.sources import Frames, Source, read_frames, read_one_camera
from stereoface.errors import CameraLostError, LightError, SourceError
from stereoface.gate import Gate
from stereoface.home import Home
from stereoface.implicit.challenge import Challenge
from stereoface.implicit.flashing import flashed
from stereoface.implicit.i3d import FLASH
from stereoface.names import clean_name
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.gallery import Gallery
from stereoface.recognition.models import load_detector, load_embedder
from stereoface.recognition.thresholds import Thresholds
from stereoface.settings import Settings

Coach = Callable[[Finding], None]
"""Shown each finding as it is made, to tell the person what to do."""


class Authenticator:
    """Enrols and authenticates with one home's rig and gallery.

    `home` and `models` default to STEREOFACE_HOME and STEREOFACE_MODELS. `liveness` is "depth", "da3d" or
    "flash", and `challenge` adds the light challenge to it. Nothing is downloaded, and the rig, models and
    lights are opened when first needed. Use one from one thread at a time.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        models: str | os.PathLike[str] | None = None,
        *,
        liveness: str = "depth",
        challenge: bool = False,
    ) -> None:
        self.method, self.challenge = method_named(liveness), challenge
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
        if self.method is FLASH:
            return read_one_camera(*sources)
        rig = self.rig if self.method.needs_rig or (not sources and self.home.rig_path.exists()) else None
        if not (sources := sources or (rig.sources if rig else ())):
            cause = "The rig was calibrated from files, so it" if rig else "This home has no rig, so it"
            raise SourceError(f"{cause} has no cameras of its own. Name the sources.")
        return read_frames(*sources, sizes_px=rig.sizes_px if rig else None)

    def pairs(self, frames: Iterable[StereoFrame]) -> Iterator[StereoFrame]:
        """The frames as the liveness method reads them: for `flash`, a live camera's are taken with the lamp."""
        stream = iter(frames)
        for first in stream:
            whole = chain([first], stream)
            needs_lamp = self.method is FLASH and first.origin is Origin.LIVE
            yield from flashed(whole, self._lights, self._detector) if needs_lamp else whole

    def inspect(self, frames: Iterable[StereoFrame], user: str | None = None) -> Iterator[Finding]:
        """What `authenticate` would make of each frame. Decides and records nothing."""
        return self._inspector.findings(self.pairs(frames), Identifier(self.gallery, self._thresholds, user))

    def authenticate(
        self, frames: Iterable[StereoFrame], user: str | None = None, coach: Coach | None = None
    ) -> Decision:
        """One attempt, against everyone enrolled or only against `user`. A camera lost midway denies."""
        stream = self._decisions(frames, user, coach, watch=False)
        decision = next(stream)
        with suppress(CameraLostError):
            next(stream, None)  # raises any other fault that cut the attempt short
        return decision

    def watch(
        self, frames: Iterable[StereoFrame], user: str | None = None, coach: Coach | None = None
    ) -> Iterator[Decision]:
        """A decision for each visit, for as long as there are frames."""
        return self._decisions(frames, user, coach, watch=True)

    def enroll(
        self, name: str, frames: Iterable[StereoFrame], *, replace: bool = False, coach: Coach | None = None
    ) -> int:
        """Enrol the one live person in `frames`, and return how many templates were stored."""
        name = clean_name(name)
        templates = templates_from_findings(_coached(self._inspector.findings(self.pairs(frames), search=True), coach))
        self.gallery.add(name, templates, self._thresholds, replace=replace)
        return len(templates)

    def enroll_photos(self, name: str, *photos: str | os.PathLike[str], replace: bool = False) -> int:
        """Enrol from ordinary pictures (files, folders or globs), with no rig and no liveness check."""
        name, paths = clean_name(name), [path for each in photos for path in find_images(str(each))]
        templates = templates_from_photos(paths, self._detector, self._embedder)
        self.gallery.add(name, templates, self._thresholds, replace=replace)
        return len(templates)

    def _decisions(
        self, frames: Iterable[StereoFrame], user: str | None, coach: Coach | None, *, watch: bool
    ) -> Iterator[Decision]:
        stream = _only_live(frames) if self.challenge else iter(frames)
        confirm = self._challenger(stream) if self.challenge else None
        findings = _coached(self.inspect(stream, user), coach)
        method = f"{self.method.name} and challenge" if self.challenge else self.method.name
        for decision in decisions(findings, self.settings.attempt_limit_s, watch=watch, confirm=confirm):
            yield settle(self.gallery, decision, method)

    def _challenger(self, frames: Iterator[StereoFrame]) -> Confirm:
        gate = Gate(FLASH, FLASH.weights_in_use(self.home))
        challenge = Challenge(self._lights, self.settings.challenge_odds, self._detector, self._embedder, gate)

        def confirm(grant: Decision, last: Finding) -> Decision:
            assert last.embedding is not None, "a grant ends on a recognised frame"
            # Flashing at a locked door would tell an attacker that the spoof had passed.
            if (refusal := locked(self.gallery, grant)) is not None:
                return refusal
            if reason := challenge.why_unready(frames):
                return dataclasses.replace(grant, outcome=Outcome.UNSURE, reason=reason)
            # Every failure counts, or an attacker could leave or cut the stream when the first flashes go wrong.
            failed = dataclasses.replace(grant, outcome=Outcome.SPOOF, reason="failed the challenge")
            try:
                failure = challenge.failure(frames, last.embedding)
            except CameraLostError:
                settle(self.gallery, failed)
                raise
            return dataclasses.replace(failed, reason=f"{failed.reason}: {failure}") if failure else grant

        return confirm

    @cached_property
    def _lights(self) -> Lights:
        if not self.settings.lights:
            raise LightError(f"No lights are set up. Add [lights] to {self.home.settings_path}: see docs/liveness.md.")
        return open_lights(self.settings.lights, self.settings.light_latency_s)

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
        rig, gate = (
            self.rig if self.method.needs_rig else None,
            Gate(self.method, self.method.weights_in_use(self.home)),
        )
        return Inspector(self._detector, self._embedder, gate.on(rig, self._detector))


def _only_live(frames: Iterable[StereoFrame]) -> Iterator[StereoFrame]:
    for frame in frames:
        if frame.origin is not Origin.LIVE:
            raise SourceError("Files cannot answer the challenge. Give live cameras, or leave out --challenge.")
        yield frame


def _coached(findings: Iterator[Finding], coach: Coach | None) -> Iterator[Finding]:
    for finding in findings:
        if coach:
            coach(finding)
        yield finding
