"""What every liveness method measures of a face, and when that is too poor to judge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stereoface.liveness import Liveness, Verdict

MIN_VISIBLE = 0.98
MIN_BRIGHTNESS = 35.0
MAX_GLARE = 0.25
MIN_FACE_PX = 28.0
MAX_TURN_SIDEWAYS = 0.25
MAX_TURN_DOWN = 0.28


@dataclass(frozen=True, eq=False)
class Reading:
    """What two images say of a face. Each method adds floats of its own.

    evidence: the square uint8 map that the method's network judges, black where it knows nothing.
    size_px: from eyes to mouth.
    turn_sideways, turn_down: see `Face.turn`.
    visible: the share of the face that lies inside both images.
    agreement: the mean correlation of the two, once matched, up to 1.
    brightness: the face's mean grey level, in the darker image.
    glare: the share of the face that is saturated, in the brighter one.
    """

    evidence: np.ndarray
    size_px: float
    turn_sideways: float
    turn_down: float
    visible: float
    agreement: float
    brightness: float
    glare: float


def why_unseen(reading: Reading) -> str | None:
    if reading.visible < MIN_VISIBLE:
        return "partly hidden: move to where the cameras see your whole face"
    if reading.brightness < MIN_BRIGHTNESS:
        return "too dark: add light, and uncover the cameras"
    if reading.glare > MAX_GLARE:
        return "too bright: move out of the glare"
    if reading.size_px < MIN_FACE_PX:
        return "too far: come closer"
    return None


def why_turned(reading: Reading) -> str | None:
    turned = abs(reading.turn_sideways) > MAX_TURN_SIDEWAYS or abs(reading.turn_down) > MAX_TURN_DOWN
    return "turned away: look at the cameras" if turned else None


def unsure_if_poor(why_unfit: Callable[[Any], str | None], reading: Reading) -> Liveness | None:
    """`why_unfit` is a method's own limits, which are asked once the face is known to be seen."""
    reason = why_unseen(reading) or why_unfit(reading) or why_turned(reading)
    return Liveness(Verdict.UNSURE, reason, evidence=reading.evidence) if reason else None
