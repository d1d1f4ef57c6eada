"""A pulse on a GPIO pin for each grant."""

import threading

from stereoface.auth.attempt import Decision
from stereoface.errors import ActionError
from stereoface.pins import can_start_high, open_pin
from stereoface.settings import RelaySettings


class Relay:
    """Off from the start, and for good once closed. Pulses that overlap end with the last."""

    def __init__(self, settings: RelaySettings) -> None:
        if not settings.active_high and not can_start_high(settings.pin, "relay"):
            raise ActionError(
                "This GPIO back end drives a pin low as it takes it, which would open the door at every start. "
                "Use a relay that switches on a high level, or RPi.GPIO with GPIOZERO_PIN_FACTORY=rpigpio."
            )
        self._pin, self._pulse_s = open_pin(settings.pin, settings.active_high, "relay"), settings.pulse_s
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._pulses = 0

    def wants(self, decision: Decision) -> bool:
        return decision.granted

    def fire(self, decision: Decision) -> None:
        try:
            self._count_pulse(+1)
            self._closed.wait(self._pulse_s)
        finally:
            self._count_pulse(-1)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._pin.off()
            self._pin.close()

    def _count_pulse(self, change: int) -> None:
        with self._lock:
            self._pulses += change
            try:
                if not self._closed.is_set():
                    self._pin.value = self._pulses > 0
            except Exception as error:  # each of gpiozero's back ends has errors of its own
                raise ActionError(f"The pin did not switch ({error}).") from error
