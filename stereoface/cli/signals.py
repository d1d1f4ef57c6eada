"""Ending by an exception on every signal that can be caught, so that no lamp or relay is left on."""

import signal
import sys
import threading
from typing import NoReturn

_NAMES = "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU"
_AGAIN_S = 0.05


class _Signalled(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


def unwind_on_signals() -> None:
    """One that is ignored, as under nohup, stays so."""
    for name in _NAMES:
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _unwind)
    sys.unraisablehook = _repeat_lost_signal


def _unwind(number: int, _: object) -> NoReturn:
    raise _Signalled(number)


def _repeat_lost_signal(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops whatever is raised while it finalises an object, and the door would run on."""
    if isinstance(error := lost.exc_value, _Signalled | KeyboardInterrupt):
        number = error.number if isinstance(error, _Signalled) else signal.SIGINT
        timer = threading.Timer(_AGAIN_S, _send_to_main_thread, [number])
        timer.daemon = True
        timer.start()
    else:
        sys.__unraisablehook__(lost)


def _send_to_main_thread(number: int) -> None:
    """Only there does it cut a wait short."""
    if sys.platform == "win32":
        signal.raise_signal(number)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, number)
