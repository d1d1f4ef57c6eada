"""What a decision sets off: a relay, a command and MQTT."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Protocol, Self

from stereoface.auth.attempt import Decision, Outcome
from stereoface.auth.authenticator import Authenticator
from stereoface.auth.inspector import Finding
from stereoface.auth.visit import Visit
from stereoface.capture.frame import Origin
from stereoface.errors import ActionError, StereofaceError
from stereoface.recognition.matcher import Member
from stereoface.service.actions.command import Command
from stereoface.service.actions.relay import Relay

MAX_RUNNING = 8  # of each action; more are dropped, since none may wait its turn
_log = logging.getLogger(__name__)


class Action(Protocol):
    def wants(self, decision: Decision) -> bool: ...

    def fire(self, decision: Decision) -> None:
        """May block, and may raise ActionError."""


class Actions:
    """The actions in a home's settings. Show it each finding with `see`, so that one visit fires once."""

    def __init__(self, door: Authenticator) -> None:
        self.failures: Counter[str] = Counter()
        self._door, self._stack = door, ExitStack()
        self._actions: dict[str, Action] = {}
        self._running: dict[str, list[threading.Thread]] = {}
        self._fired: dict[tuple[Outcome, Member | None], Visit] = {}
        self._track: int | None = None

    def __enter__(self) -> Self:
        settings, home = self._door.settings, self._door.home
        with ExitStack() as stack:
            # Closed in the opposite order: the relay goes off before anything is waited for.
            if settings.mqtt:
                from stereoface.service.actions.mqtt import Mqtt  # needs the `mqtt` extra

                self._actions["MQTT"] = stack.enter_context(closing(Mqtt(settings.mqtt, settings.door, home)))
            stack.callback(self._wait)
            if settings.relay:
                self._actions["relay"] = stack.enter_context(closing(Relay(settings.relay)))
            if settings.command:
                self._actions["command"] = Command(settings.command, settings.door, home)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def see(self, finding: Finding) -> None:
        self._track = finding.track if finding.face else self._track
        for visit in self._fired.values():
            visit.continues_with(finding)

    def fire(self, decision: Decision) -> bool:
        """Start each action without waiting for it. Returns whether the decision is news: live, and no repeat."""
        if decision.origin is not Origin.LIVE or decision.outcome is Outcome.NO_FACE:
            return False
        now_s, member = time.monotonic(), decision.members[0] if decision.granted else None
        self._fired = {key: visit for key, visit in self._fired.items() if not visit.is_over(now_s)}
        if (decision.outcome, member) in self._fired:
            return False
        self._fired[decision.outcome, member] = Visit(member, self._track, now_s)
        for name, action in self._actions.items():
            if action.wants(decision):
                running = self._running[name] = [each for each in self._running.get(name, ()) if each.is_alive()]
                work = action.fire if len(running) < MAX_RUNNING else _too_busy
                running.append(threading.Thread(target=self._run, args=(name, work, decision)))
                running[-1].start()
        return True

    def _run(self, name: str, work: Callable[[Decision], None], decision: Decision) -> None:
        try:
            if decision.is_late:
                raise ActionError("It would have been late.")
            work(decision)
        except ActionError as error:
            self.failures[name] += 1
            _log.warning(text := f"The {name} action failed. {error}")
            gallery = self._door.gallery
            with suppress(StereofaceError), gallery.database.transaction() as connection:
                gallery.audit.add(connection, "failed", decision.identity, text)

    def _wait(self) -> None:
        """A command that unlocks and then locks must be left to finish."""
        for threads in self._running.values():
            for thread in threads:
                thread.join()


def _too_busy(_: Decision) -> None:
    raise ActionError(f"{MAX_RUNNING} earlier ones are still running.")
