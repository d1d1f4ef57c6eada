"""The one thread that has the cameras. It watches for faces, and breaks off for one task at a time."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import Any

from stereoface.auth.attempt import Decision
from stereoface.auth.authenticator import Authenticator
from stereoface.auth.drift import drift_of
from stereoface.auth.enrolment import enrolment_advice
from stereoface.auth.inspector import Finding
from stereoface.calibration.board import Board
from stereoface.calibration.guide import Guidance
from stereoface.calibration.rig import Rig
from stereoface.calibration.run import calibrate
from stereoface.capture.devices import Size, stable_name
from stereoface.capture.frame import StereoFrame
from stereoface.capture.sources import Frames, read_frames
from stereoface.capture.turning import Turn
from stereoface.errors import BusyError, CameraLostError, GalleryError, RefusedError, RigError, StereofaceError
from stereoface.implicit.i3d import FLASH
from stereoface.installing import Account, install_calibration
from stereoface.service.actions import Actions
from stereoface.service.monitor import PREVIEW_FPS, Activity, Monitor

_NO_RIG = "This door is not calibrated yet. Start at Calibrate in the console."
_RETRY_S = 1.0
_log = logging.getLogger(__name__)


@dataclass
class Task:
    activity: Activity
    work: Callable[[Iterator[StereoFrame]], Any]
    done: Future[Any] = field(default_factory=Future)
    cancelled: bool = False
    has_enough: bool = False  # for a calibration: solve from the views so far


class _Interrupted(RefusedError):
    """Raised between findings, so that an attempt is denied and counted, and a challenge is never cut short."""


class Station:
    """`run` takes the calling thread. Any other may start a task."""

    def __init__(
        self, door: Authenticator, actions: Actions, sources: Sequence[str] = (), size_px: Size | None = None
    ) -> None:
        self.door, self.actions, self.monitor = door, actions, Monitor(door.settings.door)
        self._sources, self._size_px = tuple(sources), size_px
        self._lock = threading.Lock()
        self._task: Task | None = None
        self._at_task = False
        self._doubts_disk = True
        self._why_closed: str | None = None
        self._rig: Rig | None = None

    def attempt(self, user: str | None) -> Task:
        return self._start("attempt", lambda frames: self.door.authenticate(frames, user, self._see, self._act))

    def enrol(self, name: str, replace: bool) -> Task:
        def coach(finding: Finding) -> None:
            self.actions.see(finding)
            self.monitor.see(finding, enrolment_advice(finding))
            self._heed()

        def work(frames: Iterator[StereoFrame]) -> None:
            self.door.enroll(name, frames, replace=replace, coach=coach, progress=self.monitor.advance)
            self.monitor.conclude(True, f"Enrolled {name}.")

        return self._start("enrolling", work)

    def calibrate(self, board: Board | float, rotate_deg: Turn | None) -> Task:
        if self.door.method is FLASH:
            raise RefusedError("`flash` uses one camera, and needs no calibration.")

        def coach(guidance: Guidance) -> None:
            self.monitor.guide(guidance)
            self._heed()

        def work(frames: Iterator[StereoFrame]) -> Account:
            turn_deg = (self._rig.rotate_deg if self._rig else 0) if rotate_deg is None else rotate_deg
            self.monitor.turn_deg = turn_deg
            wanted = takewhile(lambda _: not (self._task and self._task.has_enough), frames)
            result = calibrate(wanted, board, coach, turn_deg)
            account = install_calibration(result, self.door.home, tuple(map(stable_name, self._cameras())))
            self.monitor.conclude(result.rig is not None, account.text)
            return account

        return self._start("calibrating", work)

    def is_ready(self) -> bool:
        gallery = self.door.gallery
        with suppress(StereofaceError), gallery.database.snapshot() as connection:
            return self.monitor.is_ready and not gallery.why_barred(connection, ())
        return False

    def drift(self) -> str | None:
        return drift_of(self.door.gallery, rig) if (rig := self._rig) else None

    def cancel(self) -> None:
        if task := self._task:
            task.cancelled = True

    def finish_calibration(self) -> None:
        if task := self._task:
            task.has_enough = True

    def run(self) -> None:
        """Until a signal. Whatever is wrong with the cameras, rig or gallery denies, is shown, and is tried again."""
        with ExitStack() as stack:
            stack.callback(self._close_to_tasks, "The service is stopping.")
            follow = cache(lambda: stack.enter_context(self.door.gallery.following()))
            while True:
                try:
                    follow()
                    with closing(self._open()) as frames:
                        self._use(frames)
                except StereofaceError as error:
                    self._close_to_tasks(str(error))
                    self._report(str(error))
                    time.sleep(_RETRY_S)

    def _start(self, activity: Activity, work: Callable[[Iterator[StereoFrame]], Any]) -> Task:
        with self._lock:
            if self._why_closed:
                raise CameraLostError(self._why_closed)
            if self._task:
                raise BusyError(f"The cameras are busy ({self._task.activity}). Wait, or cancel that.")
            self._task = Task(activity, work)
            self._task.done.set_running_or_notify_cancel()
            return self._task

    def _close_to_tasks(self, cause: str) -> None:
        with self._lock:
            self._why_closed, task, self._task = cause, self._task, None
        if task:
            task.done.set_exception(CameraLostError(cause))

    def _cameras(self) -> tuple[str, ...]:
        return self._sources or (self._rig.sources if self._rig else ())

    def _open(self) -> Frames:
        self._rig = None
        self.door.notice_new_rig()
        with suppress(RigError):
            self._rig = self.door.rig
        if not self._cameras():
            raise CameraLostError("No cameras are known. Name them, as in `stereoface serve 0 2`; `doctor` lists them.")
        if self.door.method is FLASH:
            return self.door.frames(self._cameras()[0])
        sizes_px = [self._size_px] * 2 if self._size_px else self._rig.sizes_px if self._rig else None
        return read_frames(*self._cameras(), sizes_px=sizes_px)

    def _use(self, frames: Frames) -> None:
        """Until the rig changes, since that may name other cameras or another mode."""
        next(frames)
        self._why_closed = None
        while not self.door.has_new_rig():
            self.monitor.turn_deg = self._rig.rotate_deg if self._rig else 0
            try:
                with suppress(_Interrupted):
                    if self._task:
                        self._do(self._task, frames)
                    else:
                        self._stand_guard(frames)
            except CameraLostError:
                raise
            except (StereofaceError, OSError) as error:
                self._report(
                    _NO_RIG if isinstance(error, RigError) and not self.door.home.rig_path.exists() else str(error)
                )
                self._doubts_disk |= isinstance(error, GalleryError)
                with suppress(_Interrupted):
                    self._idle(frames, _RETRY_S)

    def _do(self, task: Task, frames: Frames) -> None:
        self.monitor.begin(task.activity)
        self._at_task, answer, fault = True, None, None
        try:
            answer = task.work(self._tapped(frames))
        except (StereofaceError, OSError) as error:
            fault = error
            self._doubts_disk |= isinstance(error, GalleryError)
            if task.activity != "attempt":
                self.monitor.conclude(False, str(error))
        self.monitor.begin("waiting")
        self._at_task, self._task = False, None  # first, so that whoever is answered may ask again at once
        if fault:
            task.done.set_exception(fault)
        else:
            task.done.set_result(answer)

    def _stand_guard(self, frames: Frames) -> None:
        if self._doubts_disk:  # or a full one would show only while someone is being denied
            self.door.gallery.database.check_writable()
            self._doubts_disk = False
        if not self.door.settings.service.watch:
            self.door.warm_up()
            self._report(None)
            self._idle(frames, float("inf"))
        for decision in self.door.watch(self._tapped(frames), coach=self._see):
            self._act(decision)

    def _idle(self, frames: Frames, limit_s: float) -> None:
        self.monitor.begin("waiting")
        end_s = time.monotonic() + limit_s
        for _ in self._tapped(frames):
            self._heed()
            if time.monotonic() > end_s:
                return
            time.sleep(1 / PREVIEW_FPS)

    def _tapped(self, frames: Frames) -> Iterator[StereoFrame]:
        yield from self.monitor.tap(frames)
        raise CameraLostError("The cameras were lost. Check their cables or network.")

    def _see(self, finding: Finding) -> None:
        if not self._at_task:
            self.monitor.activity = "watching"
        self._report(None)
        self.actions.see(finding)
        self.monitor.see(finding, finding.advice)
        self._heed()

    def _act(self, decision: Decision) -> None:
        self.monitor.announce(decision, is_news=self.actions.fire(decision))

    def _heed(self) -> None:
        task = self._task
        if self._at_task and task and task.cancelled:
            raise _Interrupted("Cancelled.")
        if not self._at_task and (task or self.door.has_new_rig()):
            raise _Interrupted("the cameras were needed for something else")

    def _report(self, fault: str | None) -> None:
        if fault != self.monitor.fault:
            _log.warning(f"{fault} Nobody is let in meanwhile." if fault else "The door is ready.")
        self.monitor.fault = fault
