"""The light challenge (section 3.3): lamps flash in a secret order, which a recording cannot have foreseen."""

import math
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count

import numpy as np

from stereoface.capture.frame import StereoFrame
from stereoface.capture.lights import Lights
from stereoface.errors import LightError
from stereoface.gate import Gate
from stereoface.implicit.i3d import MIN_ADDED, Shading, ShadingReader
from stereoface.liveness import Verdict
from stereoface.reading import MIN_VISIBLE
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.face import Face
from stereoface.recognition.tracker import Tracker
from stereoface.settings import Place

# As the image shows them: x to the right, y down
DIRECTIONS: dict[Place, tuple[int, int]] = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}
MIN_CONTRAST = 0.02  # between two lamps' slopes of light across the face
_MIN_AGREEMENT = 0.45  # below I3D's, since lamps to the side cast shadows, and every step must pass
_CLEARLY = 1.25
MIN_LIVE_SHARE = 0.3  # of the steps: the network refuses dim ones readily, and hardly ever passes a picture
SAME_FACE_COSINE = 0.7  # to a frame of seconds before, which is a far closer likeness than a template


def sequence_length(light_count: int, odds: int) -> int:
    """The fewest steps with at least `odds` sequences that use every light."""

    def sequences(steps: int) -> int:
        return sum(
            (-1) ** unused * math.comb(light_count, unused) * (light_count - unused) ** steps
            for unused in range(light_count + 1)
        )

    return next(steps for steps in count(light_count) if sequences(steps) >= odds)


def draw_sequence(places: Sequence[Place], odds: int) -> list[Place]:
    steps = sequence_length(len(places), odds)
    while True:
        sequence = [secrets.choice(places) for _ in range(steps)]
        if len(set(sequence)) == len(places):
            return sequence


def follows(sequence: Sequence[Place], slopes: np.ndarray) -> bool:
    """Whether each step's (rightward, downward) slope of light came from its own lamp.

    Steps are compared with each other, so that a window to one side cancels. The gap between two lamps' steps
    must be the widest of all, and within 45° of the line between the lamps, so that a recording cannot hedge
    between sequences.
    """
    lamps = np.array(sequence)
    for one, other in combinations(sorted(set(sequence)), 2):
        x, y = np.subtract(DIRECTIONS[one], DIRECTIONS[other]) / math.dist(DIRECTIONS[one], DIRECTIONS[other])
        ones, others = (slopes[lamps == place] @ (x, y) for place in (one, other))
        aside = (slopes[lamps == one].mean(axis=0) - slopes[lamps == other].mean(axis=0)) @ (-y, x)
        widest_within = max(np.diff(np.sort(each)).max(initial=0) for each in (ones, others))
        if not ones.min() - others.max() > max(MIN_CONTRAST, _CLEARLY * widest_within):
            return False
        if abs(aside) >= ones.mean() - others.mean():
            return False
    return True


@dataclass(frozen=True)
class _Step:
    unlit: np.ndarray
    face: Face
    shading: Shading


@dataclass(frozen=True)
class Challenge:
    """`gate` is the flash method's: lamps shining on a screen also follow the sequence, but not as on a face."""

    lights: Lights
    odds: int
    detector: Detector
    embedder: Embedder
    gate: Gate

    def __post_init__(self) -> None:
        if len(self._places) < 2:
            raise LightError(
                f"The challenge needs two or more of the lights {', '.join(DIRECTIONS)}, and has {len(self._places)}. "
                "Add them under [lights] in settings.toml, as docs/liveness.md shows."
            )

    def why_unready(self, frames: Iterator[StereoFrame]) -> str | None:
        """Try each lamp in a known order. That is no guess at the secret, so failing it need not count."""
        steps = self._steps(frames, self._places)
        return steps if isinstance(steps, str) else None

    def failure(
        self, frames: Iterator[StereoFrame], embedding: np.ndarray, sequence: Sequence[Place] | None = None
    ) -> str | None:
        """Flash the lamps at the face that has `embedding`, and say why it failed, if it did."""
        steps = self._steps(frames, sequence or draw_sequence(self._places, self.odds))
        if isinstance(steps, str):
            return steps
        if np.mean([self.gate.judge(step.shading).verdict is Verdict.LIVE for step in steps]) < MIN_LIVE_SHARE:
            return "the light did not fall as on a face"
        likenesses = (self.embedder.embed(step.unlit, step.face) @ embedding for step in steps)
        return "the face changed" if any(each < SAME_FACE_COSINE for each in likenesses) else None

    def _steps(self, frames: Iterator[StereoFrame], sequence: Sequence[Place]) -> list[_Step] | str:
        """The flashes, if each lit a face from its own side; or else what went wrong."""
        # Everything is judged afterwards, so that the flashes tell nobody how it is going.
        pairs = [self.lights.flash(place, frames) for place in sequence]
        tracker, reader, steps = Tracker(self.detector), ShadingReader(self.detector), []
        for pair in pairs:
            if pair is None:
                return "the camera or a light was too slow"
            if not (face := tracker.update(pair.first)):
                return "the face left: stay until the lights stop"
            shading = reader.read(pair, face)
            if shading.visible < MIN_VISIBLE or shading.agreement < _MIN_AGREEMENT:
                return "the face was lost in a flash: hold still; a lamp may be too bright"
            if shading.added < MIN_ADDED:
                return "too little added light: come closer, or dim the room"
            steps.append(_Step(pair.first, face, shading))
        if not follows(sequence, np.array([(step.shading.rightward, step.shading.downward) for step in steps])):
            return "the light did not follow the lamps: come closer, or check their names and light_latency_s"
        return steps

    @property
    def _places(self) -> list[Place]:
        return [place for place in self.lights.switches if place in DIRECTIONS]
