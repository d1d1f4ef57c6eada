"""Da3D: the parallax within a face, from two cameras side by side that were never calibrated.

The paper's equation 12 divides the views' difference by their gradient, which holds for shifts under a pixel.
Here it is solved over a window, from a coarse match, and the best planar warp is taken out: a flat picture
leaves nothing. With no rig there is no scale, so a face's size and distance cannot be checked.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from stereoface.capture.frame import Origin, StereoFrame
from stereoface.gate import Method
from stereoface.implicit import patches
from stereoface.liveness import MethodName
from stereoface.reading import Reading, unsure_if_poor
from stereoface.recognition.detector import Detector
from stereoface.recognition.face import Face, face_axis
from stereoface.recognition.tracker import Tracker

RANGE_PARALLAX = (0.07, 0.3)  # the working range, as the cameras' spacing over the face's distance

MIN_AGREEMENT = 0.88
MAX_TURN_BETWEEN = 0.3
MAX_LIKENESS = 0.95
_WINDOW_PX = 1.6
_PRIOR_WEIGHT = 0.02  # so that blank skin keeps its neighbours' shift
_PARALLAX_UNIT_PX = 0.3
_NOSE = np.s_[10:18, 11:17]


@dataclass(frozen=True, eq=False)
class Parallax(Reading):
    """`turn_between` is how differently the views see the face turned.

    `likeness` is their correlation as they stand, with nothing matched: 1 for one image given twice.
    """

    turn_between: float
    likeness: float


def measure_parallax(frame: StereoFrame, face: Face, second_face: Face | None) -> Parallax:
    """Whichever camera is really on the left, the nose comes out bright."""
    first = patches.patch_from_face(frame.first, face)
    second = patches.patch_from_face(frame.second, second_face or face)
    shift_px = _refined(first.detail, second.detail, patches.coarse_shift(first, second))
    parallax_px = patches.map_from_patch(shift_px - patches.planar_part(shift_px))[..., 0]
    return Parallax(
        evidence=patches.evidence_from_map(parallax_px * np.copysign(1, parallax_px[_NOSE].sum()), _PARALLAX_UNIT_PX),
        **patches.conditions(first, second, face, second_face, shift_px),
        turn_between=abs(face.turn[0] - second_face.turn[0]) if second_face else 0.0,
        likeness=_likeness(first, frame.second, face, second_face),
    )


def _refined(first: np.ndarray, second: np.ndarray, shift_px: np.ndarray) -> np.ndarray:
    """Equation 12 by weighted least squares. Parallax is sideways, so the vertical shift is held planar."""
    across_px, down_px = shift_px[..., 0], patches.planar_part(shift_px)[..., 1]
    for _ in range(3):
        warped = patches.shifted_back(second, cv2.merge([across_px, down_px]))
        gradient, difference = cv2.Sobel(first + warped, -1, 1, 0, ksize=1, scale=0.25), first - warped
        weighted = gradient / (1 + difference * difference)
        strength = weighted * gradient + _PRIOR_WEIGHT
        votes, total = (
            cv2.GaussianBlur(each, (9, 9), _WINDOW_PX)
            for each in (strength * across_px + weighted * difference, strength)
        )
        across_px = votes / total
    return cv2.merge([across_px, down_px])


def _likeness(first: patches.Patch, second_image: np.ndarray, face: Face, second_face: Face | None) -> float:
    if not second_face:
        return 0.0
    apart_px = np.linalg.norm(face_axis(face.landmarks_px)[0] - face_axis(second_face.landmarks_px)[0])
    if apart_px > 0.2 * face.size_px:
        return 0.0
    return patches.correlation(first.detail, patches.patch_from_face(second_image, face).detail)


class _ParallaxReader:
    def __init__(self, detector: Detector) -> None:
        self._tracker = Tracker(detector)

    def check(self, frame: StereoFrame) -> None:
        """Any two cameras will do."""

    def read(self, frame: StereoFrame, face: Face) -> Parallax:
        return measure_parallax(frame, face, self._tracker.update(frame.second, search=frame.origin is Origin.STILL))


def _why_unmatched(parallax: Parallax) -> str | None:
    if parallax.likeness > MAX_LIKENESS:
        return "the views are too alike: use two cameras, 4 to 12 cm apart"
    if parallax.turn_between > MAX_TURN_BETWEEN:
        return "the views are too far apart: step back, or move the cameras closer together"
    if parallax.agreement < MIN_AGREEMENT:
        return "partly hidden, or the views disagree: show your whole face, in more light"
    return None


DA3D = Method(
    MethodName.DA3D,
    Parallax,
    lambda _, detector: _ParallaxReader(detector),
    partial(unsure_if_poor, _why_unmatched),
    patches.NETWORK,
    Path(__file__).parent / "da3d.onnx",
)
