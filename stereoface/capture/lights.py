"""Lamps on GPIO pins or behind a user's command, and a camera's frames without and with one."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from stereoface.capture.frame import StereoFrame
from stereoface.errors import CameraLostError, LightError
from stereoface.pins import open_pin
from stereoface.settings import LightSettings, Place

Switch = Callable[[bool], None]

MAX_FLASHES_PER_S = 3  # WCAG 2.3.1: faster can bring on a seizure
DEADLINE_S = 0.5  # after the wait for the camera; longer would let an attacker answer by hand
_COMMAND_LIMIT_S = 2.0
_SWITCH_LIMIT_S = 0.4  # leaves a slow camera's frame time to arrive before the deadline


@dataclass(frozen=True)
class Lights:
    """`latency_s` is the longest that the camera takes to show a change."""

    switches: Mapping[Place, Switch]
    latency_s: float

    def flash(self, place: Place, frames: Iterator[StereoFrame]) -> StereoFrame | None:
        """The first camera's view without and with one lamp, or None if the lit one came too late."""
        unlit, unlit_s = self._settled(frames)
        try:
            self.switches[place](True)
            lit, lit_s = self._settled(frames)
        finally:
            self.switches[place](False)
        if lit_s - unlit_s > self._hold_s + DEADLINE_S:
            return None
        return StereoFrame(unlit.first, lit.first, unlit.name, unlit.origin, unlit_s)

    @property
    def _hold_s(self) -> float:
        return max(self.latency_s, 0.5 / MAX_FLASHES_PER_S)

    def _settled(self, frames: Iterator[StereoFrame]) -> tuple[StereoFrame, float]:
        start_s = None
        for frame in frames:
            now_s = frame.now_s()
            start_s = now_s if start_s is None else start_s
            if now_s - start_s >= self._hold_s:
                return frame, now_s
        raise CameraLostError("The frames ended while the lights were in use. Give a live camera.")


def open_lights(lights: Mapping[Place, LightSettings], latency_s: float) -> Lights:
    """Each is switched off, so that one that does not answer is known before anyone waits at the door."""
    switches = {
        place: partial(_run, place, light.command) if light.command else _pin(place, light)
        for place, light in lights.items()
    }
    for place, switch in switches.items():
        # A program's first run may be slow only because it is not yet in memory.
        if all(_seconds_to_switch_off(switch) > _SWITCH_LIMIT_S for _ in range(2)):
            raise LightError(f"The {place} light takes over {_SWITCH_LIMIT_S:g} s to switch. Use a faster command.")
    return Lights(switches, latency_s)


def _seconds_to_switch_off(switch: Switch) -> float:
    start_s = time.monotonic()
    switch(False)
    return time.monotonic() - start_s


def _run(place: Place, command: list[str], on: bool) -> None:
    try:
        # No pipes: a child left in the background would hold them open.
        arguments, null = [*command, "on" if on else "off"], subprocess.DEVNULL
        subprocess.run(arguments, stdin=null, stdout=null, stderr=null, timeout=_COMMAND_LIMIT_S, check=True)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        # The error's own text would repeat the arguments, which may hold a password.
        cause = f"exit status {error.returncode}" if hasattr(error, "returncode") else type(error).__name__
        raise LightError(
            f"The {place} light's command, {command[0]}, failed ({cause}). "
            f"Try it by hand with `on` and `off` added: it must end within {_SWITCH_LIMIT_S:g} s."
        ) from error


def _pin(place: Place, light: LightSettings) -> Switch:
    assert light.pin is not None, "a light has a pin or a command"
    output = open_pin(light.pin, light.active_high, f"{place} light", LightError)
    return lambda on: output.on() if on else output.off()
