"""Findings to a Decision. Nothing here reads or writes anything."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from stereoface.auth.inspector import Finding
from stereoface.auth.visit import GONE_S, Visit
from stereoface.capture.frame import Origin
from stereoface.errors import StereofaceError
from stereoface.liveness import Verdict
from stereoface.recognition.matcher import Member

AGREEING_FRAMES = 3
EXTRA_FRAMES_PER_SPOOF = 2
MAX_SPOOF_FRAMES = 3
MAX_UNKNOWN_FRAMES = 10
TIME_TO_TURN_S = 2.0  # a member is often not recognised until they face the cameras
PAUSE_AFTER_DENIAL_S = 2.0
LATE_S = 2.0  # after its last frame, when whoever was granted may no longer be the one at the door


class Outcome(StrEnum):
    GRANTED = "granted"
    UNKNOWN = "unknown"
    SPOOF = "spoof"
    UNSURE = "unsure"
    NO_FACE = "no_face"
    LOCKED = "locked"


@dataclass(frozen=True)
class Decision:
    """A decision is true only if it grants.

    `members` is who was granted, or whom the spoof showed. `stranger` is whether an unknown face tried.
    `made_s` is when its evidence ended, on the clock of `time.monotonic`.
    """

    outcome: Outcome
    reason: str
    frames: int
    members: tuple[Member, ...] = field(default=(), repr=False)
    stranger: bool = field(default=False, repr=False)
    origin: Origin | None = None
    made_s: float = field(default_factory=time.monotonic, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.granted

    @property
    def granted(self) -> bool:
        return self.outcome is Outcome.GRANTED

    @property
    def identity(self) -> str | None:
        return self.members[0].name if self.granted else None

    @property
    def is_late(self) -> bool:
        return self.origin is Origin.LIVE and time.monotonic() - self.made_s > LATE_S

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("outcome", "identity", "reason", "frames")}


Confirm = Callable[[Decision, Finding], Decision]
"""Has the last word on a grant, and is given the finding that completed it."""


class Attempt:
    """The evidence of one try at the door, which must come within `limit_s` of its first face."""

    def __init__(self, limit_s: float) -> None:
        self.frames = 0
        self._limit_s = limit_s
        self._start_s: float | None = None
        self._only_stills = True
        self._claim: tuple[int | None, Member] | None = None
        self._origin: Origin | None = None
        self._seen_s = 0.0
        self._agreeing = 0
        self._unknown: Counter[int | None] = Counter()  # live frames that matched nobody, by track
        self._first_unknown_s = math.inf
        self._verdicts: Counter[Verdict] = Counter()
        self._reasons: dict[Verdict, Counter[str]] = {verdict: Counter() for verdict in Verdict}
        self._spoofed: dict[Member, None] = {}

    def add(self, finding: Finding) -> Decision | None:
        """The decision, as soon as the evidence or the time limit settles it."""
        first_face = finding.face is not None and self._verdicts[Verdict.NO_FACE] == self.frames
        # Files are read until a face shows; a camera is given as long for that as for the attempt.
        if first_face or (self._start_s is None and finding.frame.origin is Origin.LIVE):
            self._start_s = finding.time_s
        if self._start_s is not None and finding.time_s - self._start_s > self._limit_s:
            return self.denial()
        self._count(finding)
        spoofs = self._verdicts[Verdict.SPOOF]
        had_time = finding.time_s - self._first_unknown_s >= TIME_TO_TURN_S
        if spoofs >= MAX_SPOOF_FRAMES or (had_time and self._unknown.total() >= MAX_UNKNOWN_FRAMES):
            return self.denial()
        return self._grant() if self._agreeing >= AGREEING_FRAMES + EXTRA_FRAMES_PER_SPOOF * spoofs else None

    def end(self) -> Decision:
        """The decision when the source has run out: stills may pass on fewer frames, if all agree."""
        return self._grant() if self._only_stills and 0 < self._agreeing == self.frames else self.denial()

    def denial(self, cause: str | None = None) -> Decision:
        """The best account of why nobody was let in. `cause` is a fault that cut the attempt short."""
        # One look each from several passers-by is not a try at the door.
        looks = max(self._unknown.values(), default=0)
        stranger = looks >= max(self._agreeing, 1 if self._only_stills else AGREEING_FRAMES)
        # A spoof that is withdrawn in time must still count, or an attacker would have tries for free.
        if self._verdicts[Verdict.SPOOF]:
            outcome, reason = Outcome.SPOOF, self._commonest(Verdict.SPOOF)
        elif stranger:
            outcome, reason = Outcome.UNKNOWN, "a live face that matches nobody allowed"
        elif cause or self._verdicts[Verdict.UNSURE]:
            outcome, reason = Outcome.UNSURE, cause or self._commonest(Verdict.UNSURE)
        elif self._verdicts[Verdict.LIVE]:
            outcome, reason = Outcome.UNSURE, "too few frames agreed: look at the cameras for longer"
        else:
            outcome, reason = Outcome.NO_FACE, "no face: look at the cameras"
        return Decision(outcome, reason, self.frames, tuple(self._spoofed), stranger, self._origin)

    def _count(self, finding: Finding) -> None:
        self.frames += 1
        self._origin, self._seen_s = finding.frame.origin, finding.begun_s
        self._only_stills &= finding.frame.origin is Origin.STILL
        self._verdicts[finding.verdict] += 1
        self._reasons[finding.verdict][finding.reason] += 1
        if finding.verdict is Verdict.SPOOF and finding.resembles:
            self._spoofed[finding.resembles] = None
        elif finding.verdict is Verdict.LIVE and finding.resembles:
            claim = finding.track, finding.resembles
            self._agreeing = self._agreeing + 1 if claim == self._claim else 1
            self._claim = claim
        elif finding.verdict is Verdict.LIVE:
            self._unknown[finding.track] += 1
            self._first_unknown_s = min(self._first_unknown_s, finding.time_s)
            self._agreeing = max(self._agreeing - 1, 0)

    def _grant(self) -> Decision:
        assert self._claim, "agreeing frames have a claim"
        reason = f"live and recognised in {self._agreeing} of {self.frames} frame{'s' * (self.frames != 1)}"
        return Decision(
            Outcome.GRANTED, reason, self.frames, (self._claim[1],), origin=self._origin, made_s=self._seen_s
        )

    def _commonest(self, verdict: Verdict) -> str:
        return self._reasons[verdict].most_common(1)[0][0]


def decisions(
    findings: Iterable[Finding],
    limit_s: float,
    *,
    watch: bool = False,
    confirm: Confirm | None = None,
    settle: Callable[[Decision], Decision] = lambda decision: decision,
) -> Iterator[Decision]:
    """One decision; or with `watch` one for each visit, and none for an empty scene.

    `settle` may overrule each. A fault yields a denial for the attempt that it cut short, and is then raised.
    """
    attempt, pause, face_seen_s = Attempt(limit_s), None, 0.0
    try:
        for finding in findings:
            if pause and pause.covers(finding):
                continue
            if watch and not finding.face and not attempt.frames:
                continue
            face_seen_s = finding.time_s if finding.face else face_seen_s
            decision = attempt.add(finding)
            if decision is None and watch and finding.time_s - face_seen_s > GONE_S:
                decision = attempt.denial()
            if decision and confirm:
                decision = confirm(decision, finding)
            if decision is not None:
                attempt = Attempt(limit_s)
                pause = _Pause(decision := settle(decision), finding)
                yield decision
                if not watch:
                    return
    except StereofaceError as fault:
        if attempt.frames:
            yield settle(attempt.denial(str(fault)))
        raise
    if attempt.frames or not watch:
        # The stills left over after a decision are not "all" of them, and nobody is left to confirm a grant.
        yield settle(attempt.denial() if pause or confirm else attempt.end())


class _Pause:
    """After a grant, lasts while that person stays, so that a visit is granted once. After a denial, a moment."""

    def __init__(self, decision: Decision, last: Finding) -> None:
        self._member, self._track = decision.members[0] if decision.granted else None, last.track
        self._visit: Visit | None = None

    def covers(self, finding: Finding) -> bool:
        # Timed from the next finding, since confirming a grant may have taken seconds.
        self._visit = self._visit or Visit(self._member, self._track, finding.time_s)
        if self._member:
            return self._visit.continues_with(finding)
        return finding.time_s - self._visit.seen_s <= PAUSE_AFTER_DENIAL_S
