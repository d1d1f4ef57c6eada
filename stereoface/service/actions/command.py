"""The user's own program, which is told of the decision in its environment and never through a shell."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress

from stereoface.auth.attempt import Decision
from stereoface.errors import ActionError
from stereoface.home import Home
from stereoface.settings import CommandSettings

_GRACE_S = 1.0


class Command:
    def __init__(self, settings: CommandSettings, door: str, home: Home) -> None:
        named = settings.run[0]
        if not (program := shutil.which(home.file(named) if os.sep in named else named)):
            raise ActionError(
                f"[command] runs {named}, which is missing or not executable. "
                'Give the program and each argument on their own, as in run = ["/usr/local/bin/open-door", "front"].'
            )
        self._arguments, self._settings, self._door = [str(program), *settings.run[1:]], settings, door

    def wants(self, decision: Decision) -> bool:
        return decision.outcome in self._settings.on

    def fire(self, decision: Decision) -> None:
        told = {"OUTCOME": decision.outcome, "NAME": decision.identity, "REASON": decision.reason, "DOOR": self._door}
        environment = os.environ | {f"STEREOFACE_{key}": str(value or "") for key, value in told.items()}
        null = subprocess.DEVNULL
        try:
            # In a session of its own, so that Ctrl-C does not stop it between unlocking and locking.
            process = subprocess.Popen(
                self._arguments, stdin=null, stdout=null, stderr=null, env=environment, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise ActionError(f"It could not start ({error}).") from error
        try:
            status = process.wait(self._settings.timeout_s)
        except subprocess.TimeoutExpired:
            _stop(process)
            raise ActionError(f"It was stopped after `timeout_s`, {self._settings.timeout_s:g} s.") from None
        if status:
            raise ActionError(f"It ended with status {status}.")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Its children too, or one of them could still open the door."""
    if os.name != "posix":
        process.kill()
    else:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_GRACE_S)
    process.poll()
