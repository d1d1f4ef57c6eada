"""The one object behind the command line and the Python API."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from stereoface.auth.attempt import Decision, decisions
from stereoface.auth.challenging import challenged, only_live
from stereoface.auth.drift import drift_of, look_for_drift
from stereoface.auth.enrolment import templates_from_findings, templates_from_photos
from stereoface.auth.identifier import Identifier
from stereoface.auth.inspector import Finding, Inspector
from stereoface.auth.lockout import settle
from stereoface.auth.methods import method_named
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.images import Encoded, find_images
from stereoface.capture.lights import Lights, open_lights
from stereoface.capture.sources import Frames, Source, read_frames, read_one_camera
from stereoface.errors import CameraLostError, GalleryError, LightError, SourceError, TooManyPeopleError
from stereoface.files import file_stamp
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

_RECONNECT_S = 1.0
_log = logging.getLogger(__name__)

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
        self._rig_stamp = file_stamp(self.home.rig_path)

    @cached_property
    def rig(self) -> Rig:
        return Rig.load(self.home.rig_path)

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self.home)

    @property
    def turn_deg(self) -> int:
        """The clockwise turn that sets the first camera's image upright."""
        return self.rig.rotate_deg if self.method.needs_rig else 0

    def has_new_rig(self) -> bool:
        return file_stamp(self.home.rig_path) != self._rig_stamp

    def notice_new_rig(self) -> None:
        """If the rig's file has changed, read it again when it is next needed."""
        if self.has_new_rig():
            self._rig_stamp = file_stamp(self.home.rig_path)
            for name in ("rig", "_detector", "_inspector"):
                vars(self).pop(name, None)

    def twin(self) -> "Authenticator":
        """One for another thread, with the same gallery."""
        twin = Authenticator(self.home.folder, self._models, liveness=self.method.name)
        twin.gallery = self.gallery
        return twin

    def warm_up(self) -> None:
        """Open the rig, the models and the gallery now, and raise whatever is wrong with them."""
        _ = self._inspector
        with suppress(TooManyPeopleError):  # attempts that name a user still work
            self._anyone.refresh()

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
        inspector = self._inspector
        with self.gallery.following():
            identifier = self._anyone if user is None else Identifier(self.gallery, self._thresholds, user)
            identifier.refresh()
            yield from inspector.findings(self.pairs(frames), identifier)

    def authenticate(
        self,
        frames: Iterable[StereoFrame],
        user: str | None = None,
        coach: Coach | None = None,
        act: Callable[[Decision], object] = lambda _: None,
    ) -> Decision:
        """One attempt, against everyone enrolled or only against `user`. A camera lost midway denies.

        `act` is given the decision at once, before the rig is checked for drift.
        """
        stream = self._decisions(frames, user, coach, watch=False)
        act(decision := next(stream))
        with suppress(CameraLostError):
            next(stream, None)  # raises any other fault that cut the attempt short
        return decision

    def watch(
        self, frames: Iterable[StereoFrame], user: str | None = None, coach: Coach | None = None
    ) -> Iterator[Decision]:
        """A decision for each visit, for as long as there are frames."""
        return self._decisions(frames, user, coach, watch=True)

    def keep_watch(self, *sources: Source, user: str | None = None, coach: Coach | None = None) -> Iterator[Decision]:
        """`watch` on these sources, opening the cameras again whenever they are lost. They must work at first."""
        with self.gallery.following():
            yield from self._reconnecting(sources, user, coach)

    def _reconnecting(self, sources: tuple[Source, ...], user: str | None, coach: Coach | None) -> Iterator[Decision]:
        worked, lost = False, False
        while True:
            try:
                with closing(self.frames(*sources)) as frames:
                    first = next(frames)
                    if lost:
                        _log.warning("The cameras are back.")
                    worked, lost = True, False
                    yield from self.watch(chain([first], frames), user, coach)
                return
            except CameraLostError as error:
                if not worked:
                    raise
                if not lost:
                    _log.warning("%s Nobody is let in until it is back.", error)
                lost = True
                time.sleep(_RECONNECT_S)

    @property
    def drift(self) -> str | None:
        """What the last attempts say has moved since calibration, if anything."""
        return drift_of(self.gallery, self.rig) if self.home.database_path.exists() else None

    def enroll(
        self,
        name: str,
        frames: Iterable[StereoFrame],
        *,
        replace: bool = False,
        coach: Coach | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> int:
        """Enrol the one live person in `frames`, and return how many templates were stored."""
        name = clean_name(name)
        findings = self._inspector.findings(self.pairs(frames), search=True)
        templates = templates_from_findings(_coached(findings, coach), progress)
        self.gallery.add(name, templates, self._thresholds, replace=replace)
        return len(templates)

    def enroll_photos(self, name: str, *photos: str | os.PathLike[str] | Encoded, replace: bool = False) -> int:
        """Enrol from ordinary pictures (files, folders or globs), with no rig and no liveness check."""
        name = clean_name(name)
        files = [file for each in photos for file in ([each] if isinstance(each, Encoded) else find_images(str(each)))]
        templates = templates_from_photos(files, load_detector(self._models), self._embedder)
        self.gallery.add(name, templates, self._thresholds, replace=replace)
        return len(templates)

    def _decisions(
        self, frames: Iterable[StereoFrame], user: str | None, coach: Coach | None, *, watch: bool
    ) -> Iterator[Decision]:
        stream = only_live(frames) if self.challenge else iter(frames)
        confirm = partial(challenged, self._challenge(), self.gallery, stream) if self.challenge else None
        with_face: deque[Finding] = deque(maxlen=1)
        findings = _coached(self.inspect(stream, user), coach)
        findings = _coached(findings, lambda each: with_face.append(each) if each.face else None)
        method = f"{self.method.name} and challenge" if self.challenge else self.method.name
        limit_s, settled = self.settings.attempt_limit_s, partial(settle, self.gallery, method=method)
        with self.gallery.following():
            for decision in decisions(findings, limit_s, watch=watch, confirm=confirm, settle=settled):
                yield decision
                if with_face and self.method.needs_rig:  # afterwards, so that a watched door opens first
                    with suppress(GalleryError):  # the decision stands, and the next one meets the fault
                        look_for_drift(self.gallery, self.rig, self._detector, with_face.pop(), decision)

    def _challenge(self) -> Challenge:
        gate = Gate(FLASH, FLASH.weights_in_use(self.home))
        return Challenge(self._lights, self.settings.challenge_odds, self._detector, self._embedder, gate)

    @cached_property
    def _lights(self) -> Lights:
        if not self.settings.lights:
            raise LightError(f"No lights are set up. Add [lights] to {self.home.settings_path}: see docs/liveness.md.")
        return open_lights(self.settings.lights, self.settings.light_latency_s)

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(self._models, self.turn_deg)

    @cached_property
    def _embedder(self) -> Embedder:
        return load_embedder(self._models, self.settings.facenet)

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds.load(self._embedder.model_id, self.home.thresholds_path)

    @cached_property
    def _anyone(self) -> Identifier:
        return Identifier(self.gallery, self._thresholds)

    @cached_property
    def _inspector(self) -> Inspector:
        rig = self.rig if self.method.needs_rig else None
        gate = Gate(self.method, self.method.weights_in_use(self.home))
        return Inspector(self._detector, self._embedder, gate.on(rig, self._detector), self.settings.max_distance_mm)


def _coached(findings: Iterator[Finding], coach: Coach | None) -> Iterator[Finding]:
    for finding in findings:
        if coach:
            coach(finding)
        yield finding
