"""GPIO outputs, for lamps and the relay."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from stereoface.errors import StereofaceError


def open_pin(pin: int, active_high: bool, purpose: str, fault: type[StereofaceError] = StereofaceError) -> Any:
    """A gpiozero OutputDevice that is off."""
    with _gpiozero(pin, purpose, fault) as gpiozero:
        return gpiozero.OutputDevice(pin, active_high=active_high, initial_value=False)


def can_start_high(pin: int, purpose: str) -> bool:
    """Most back ends make a pin an output first, at a low level, and set its level afterwards."""
    with _gpiozero(pin, purpose, StereofaceError) as gpiozero, gpiozero.GPIODevice(pin) as device:
        return type(device.pin).output_with_state is not gpiozero.Pin.output_with_state


@contextmanager
def _gpiozero(pin: int, purpose: str, fault: type[StereofaceError]) -> Iterator[ModuleType]:
    import gpiozero

    try:
        with warnings.catch_warnings(action="ignore", category=gpiozero.GPIOZeroWarning):
            yield gpiozero
    except Exception as error:  # each of gpiozero's back ends has errors of its own
        raise fault(
            f"Cannot use pin {pin} for the {purpose} ({error}). "
            "Check the number, that lgpio is installed and that no other program has the pin, or use a `command`."
        ) from error
