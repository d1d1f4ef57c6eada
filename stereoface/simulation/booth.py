"""A shot whose lamps are switched while it is filmed, by a camera that lags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
from numpy.random import Generator

from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.lights import Lights
from stereoface.implicit.challenge import DIRECTIONS
from stereoface.settings import Place, Settings
from stereoface.simulation.scene import Lamp
from stereoface.simulation.shot import Shot

PLACES: tuple[Place, ...] = ("left", "right")
_FPS = 5.9  # the slowest that shows each flash once, which saves rendering


class Booth:
    """With `recorded`, the camera is shown a replay: it flashes in step with the lamps, but in that order."""

    def __init__(self, shot: Shot, rng: Generator, recorded: Sequence[Place] | None = None) -> None:
        assert shot.lamp, "a shot staged for the flash method"
        self._shot, self._rng, self._recorded = shot, rng, iter(recorded) if recorded else None
        latency_s = Settings().light_latency_s
        self.lights = Lights({place: partial(self._switch, place) for place in PLACES}, latency_s)
        self._lag_s, self._now_s = rng.uniform(0, latency_s), 0.0
        self._changes: list[tuple[float, Lamp | None]] = [(-np.inf, None)]
        reach_mm = rng.uniform(120, 300)
        self._lamps = {
            place: replace(
                shot.lamp,
                place_mm=np.r_[DIRECTIONS[place], 0] * reach_mm + rng.normal(0, 15, 3),
                strength=shot.lamp.strength * rng.uniform(0.85, 1.15),
            )
            for place in PLACES
        }

    def frames(self) -> Iterator[StereoFrame]:
        for index in count():
            self._now_s = index / _FPS
            seen_s = self._now_s - self._lag_s
            lamp = next(lamp for at_s, lamp in reversed(self._changes) if at_s <= seen_s)
            seen = self._shot.exposure(0, seen_s, lamp=lamp)
            image = self._shot.sensors[bool(lamp)].develop(seen.radiance, seen.size_px, seen.speed_px_s, self._rng)
            yield StereoFrame(image, image, index, Origin.LIVE, self._now_s)

    def _switch(self, place: Place, on: bool) -> None:
        lamp = self._lamps[next(self._recorded) if self._recorded else place] if on else None
        self._changes.append((self._now_s, lamp))
