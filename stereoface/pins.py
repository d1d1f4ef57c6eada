"""GPIO outputs, for lamps and the relay."""

import warnings
from typing import Any

from stereoface.errors import StereofaceError


def open_pin(pin: int, active_high: bool, purpose: str, fault: type[StereofaceError] = StereofaceError) -> Any:
    """A gpiozero OutputDevice that is off."""
    import gpiozero

    try:
        with warnings.catch_warnings(action="ignore", category=gpiozero.GPIOZeroWarning):
            return gpiozero.OutputDevice(pin, active_high=active_high, initial_value=False)
    except Exception as error:  # each of gpiozero's back ends has errors of its own
        raise fault(
            f"Cannot use pin {pin} for the {purpose} ({error}). "
            "Check the number, that lgpio is installed and that no other program has the pin, or use a `command`."
        ) from error
