"""What a door is doing, for consoles and metrics to read. Only the cameras' thread writes to it."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from stereoface.auth.attempt import Decision, Outcome
from stereoface.auth.inspector import Finding
from stereoface.calibration.guide import Guidance
from stereoface.capture.frame import StereoFrame
from stereoface.service.broadcast import Broadcast
from stereoface.service.scene import Scene

Activity = Literal["waiting", "watching", "attempt", "enrolling", "calibrating", "finished"]

PREVIEW_FPS = 12
_UNJUDGED_S = 0.3  # without a finding, as while the lights flash, after which frames are shown bare
_VERDICT_SHOWN_S = 3.0
_STALLED_S = 15.0  # longer than a calibration takes to solve


@dataclass(frozen=True)
class Result:
    """How the last enrolment or calibration ended."""

    activity: Activity
    succeeded: bool
    text: str


class Monitor:
    def __init__(self, door: str) -> None:
        self.door = door
        self.activity: Activity = "waiting"
        self.fault: str | None = None
        self.progress = 0.0
        self.result: Result | None = None
        self.turn_deg = 0
        self.frames, self.busy_s = 0, 0.0
        self.outcomes: Counter[Outcome] = Counter()
        self.scenes: Broadcast[Scene] = Broadcast(backlog=1)
        self.events: Broadcast[tuple[datetime, Decision]] = Broadcast(backlog=16)
        self._frame: StereoFrame | None = None
        self._decision: Decision | None = None
        self._frame_s = self._judged_s = self._next_scene_s = -float("inf")

    @property
    def is_ready(self) -> bool:
        return not self.fault and time.monotonic() - self._frame_s < _STALLED_S

    @property
    def recent_decision(self) -> Decision | None:
        decision = self._decision
        return decision if decision is not None and time.monotonic() - decision.made_s < _VERDICT_SHOWN_S else None

    def begin(self, activity: Activity) -> None:
        self.activity, self.progress = activity, 0.0
        if activity in ("enrolling", "calibrating"):
            self.result = self._decision = None

    def advance(self, progress: float) -> None:
        self.progress = progress

    def conclude(self, succeeded: bool, text: str) -> None:
        self.result = Result(self.activity, succeeded, text)

    def tap(self, frames: Iterable[StereoFrame]) -> Iterator[StereoFrame]:
        for frame in frames:
            self._frame, self._frame_s = frame, time.monotonic()
            self.frames += 1
            if self._frame_s - self._judged_s > _UNJUDGED_S and self.activity != "calibrating":
                self._show(Scene(frame, self.turn_deg))
            yield frame

    def see(self, finding: Finding, advice: str) -> None:
        self._judged_s = time.monotonic()
        self._frame_s = self._frame_s if self._frame else self._judged_s  # a command's frames are not tapped
        self.busy_s += self._judged_s - self._frame_s
        self._show(Scene(finding.frame, self.turn_deg, advice, finding))

    def guide(self, guidance: Guidance) -> None:
        self.progress = sum(guidance.met.values()) / max(len(guidance.met), 1)
        if self._frame:
            self._show(Scene(self._frame, self.turn_deg, guidance.advice, guidance=guidance))

    def announce(self, decision: Decision, is_news: bool = True) -> None:
        self._decision = decision
        self.outcomes[decision.outcome] += 1
        if is_news and not decision.is_late:
            self.events.publish((datetime.now(UTC), decision))

    def close(self) -> None:
        self.scenes.closed = self.events.closed = True

    def _show(self, scene: Scene) -> None:
        now_s = time.monotonic()
        if now_s >= self._next_scene_s:
            self._next_scene_s = max(self._next_scene_s + 1 / PREVIEW_FPS, now_s)
            self.scenes.publish(scene)
