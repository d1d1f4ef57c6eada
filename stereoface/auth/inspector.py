"""One frame to one Finding: the face, whether it is alive, and whose it is."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.freezing import FreezeWatch
from stereoface.helper import Helper
from stereoface.inference import usable_cores
from stereoface.liveness import Liveness, LivenessMethod, Verdict
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.face import Face, face_axis
from stereoface.recognition.matcher import Member
from stereoface.recognition.tracker import Tracker

MAX_SPEED = 4.0  # face sizes a second, about 0.27 m/s: faster is someone walking past
_USUAL_FACE_MM, _USUAL_FOCAL_WIDTHS = 65.0, 0.8  # eyes to mouth; a lens that sees 64°
_STILL_INTERVAL_S = 0.1  # stills have no time of their own

Identify = Callable[[np.ndarray], tuple[Member | None, float | None]]
"""An embedding to the member whom it matches, if any, and its similarity to the nearest one."""


@dataclass(frozen=True, eq=False)
class Finding:
    """Liveness and identity of the same face in the same frame.

    `resembles` is whom the face matches even if it is a spoof; only `identity` means that they are there.
    """

    frame: StereoFrame = field(repr=False)
    time_s: float
    liveness: Liveness
    face: Face | None = field(default=None, repr=False)
    faces_in_view: int = 0
    embedding: np.ndarray | None = field(default=None, repr=False)
    resembles: Member | None = None
    similarity: float | None = None
    begun_s: float = field(default_factory=time.monotonic, repr=False)  # `time_s` may be on a video's clock

    @property
    def verdict(self) -> Verdict:
        return self.liveness.verdict

    @property
    def reason(self) -> str:
        return self.liveness.reason

    @property
    def advice(self) -> str:
        """What to tell the person. It helps a member, where a running verdict would only help an attacker to aim."""
        judged = self.verdict in (Verdict.LIVE, Verdict.SPOOF)
        return "look straight at the cameras, and hold still" if judged else self.reason

    @property
    def identity(self) -> str | None:
        return self.resembles.name if self.resembles and self.verdict is Verdict.LIVE else None

    @property
    def track(self) -> int | None:
        """Stills cannot be followed from one to the next, so they all count as one track."""
        return None if self.face is None else 0 if self.frame.origin is Origin.STILL else self.face.track

    def summary(self) -> dict[str, Any]:
        def rounded(value: float | None, digits: int) -> float | None:
            return None if value is None else round(value, digits)

        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "confidence": rounded(self.liveness.confidence, 4),
            "distance_mm": rounded(self.liveness.distance_mm, 1),
            "identity": self.identity,
            "similarity": rounded(self.similarity, 4),
        }


@dataclass(frozen=True)
class Inspector:
    detector: Detector
    embedder: Embedder
    method: LivenessMethod
    max_distance_mm: float = math.inf
    # Kept between runs, or a frozen camera would start afresh each time that it is opened again.
    freeze_watch: FreezeWatch = field(default_factory=FreezeWatch)

    def findings(
        self, frames: Iterable[StereoFrame], identify: Identify | None = None, *, search: bool = False
    ) -> Iterator[Finding]:
        """A finding for the largest face of each frame. `search` counts the faces in every frame."""
        tracker, previous = Tracker(self.detector), None
        with Helper(1) as helper:
            for index, frame in enumerate(frames):
                self.method.check(frame)
                face = tracker.update(frame.first, search=search or frame.origin is Origin.STILL)
                nobody = Liveness(Verdict.NO_FACE, "no face: look at the cameras")
                finding = Finding(frame, _time_s(frame, index), nobody, face, tracker.face_count)
                frozen = frame.origin is Origin.LIVE and self.freeze_watch.repeats(frame, finding.time_s, bool(face))
                if face and frozen:
                    finding = _unsure(finding, "a camera is repeating one picture: check it")
                elif face and previous and _speed(previous, finding) > MAX_SPEED:
                    finding = _unsure(finding, "moving: hold still")
                elif face:
                    # An unsure frame needs no embedding, and is likely to be followed by another.
                    is_worth_both = usable_cores() > 1 and not (previous and previous.verdict is Verdict.UNSURE)
                    finding = self._judged(finding, face, identify, helper if is_worth_both else None)
                frame.pace.is_dull = tracker.is_resting
                yield (previous := finding)

    def _judged(self, finding: Finding, face: Face, identify: Identify | None, helper: Helper | None) -> Finding:
        """With a `helper`, liveness is judged there while the face is embedded here."""
        frame = finding.frame
        judging = helper.submit(self._liveness, frame, face) if helper else None
        embedding = self.embedder.embed(frame.first, face) if judging else None
        liveness = judging.result() if judging else self._liveness(frame, face)
        if liveness.verdict is Verdict.UNSURE:
            return replace(finding, liveness=liveness)
        embedding = self.embedder.embed(frame.first, face) if embedding is None else embedding
        member, similarity = identify(embedding) if identify else (None, None)
        return replace(finding, liveness=liveness, embedding=embedding, resembles=member, similarity=similarity)

    def _liveness(self, frame: StereoFrame, face: Face) -> Liveness:
        liveness = self.method.judge(frame, face)
        is_too_far = (liveness.distance_mm or _rough_distance_mm(frame, face)) > self.max_distance_mm
        if is_too_far and liveness.verdict is not Verdict.UNSURE:
            return replace(liveness, verdict=Verdict.UNSURE, reason="too far: come closer")
        return liveness


def _time_s(frame: StereoFrame, index: int) -> float:
    timeless = frame.time_s is None and frame.origin is not Origin.LIVE
    return index * _STILL_INTERVAL_S if timeless else frame.now_s()


def _rough_distance_mm(frame: StereoFrame, face: Face) -> float:
    """For the methods that measure none."""
    return _USUAL_FACE_MM * _USUAL_FOCAL_WIDTHS * max(frame.first.shape) / face.size_px


def _unsure(finding: Finding, reason: str) -> Finding:
    return replace(finding, liveness=Liveness(Verdict.UNSURE, reason))


def _speed(before: Finding, now: Finding) -> float:
    """In face sizes a second; zero where it cannot be known."""
    if now.frame.origin is Origin.STILL or not (before.face and now.face) or before.track != now.track:
        return 0.0
    step_px = face_axis(now.face.landmarks_px)[0] - face_axis(before.face.landmarks_px)[0]
    # Over a few milliseconds, the detector's jitter alone would look like speed.
    return float(np.linalg.norm(step_px)) / now.face.size_px / max(now.time_s - before.time_s, 0.03)
