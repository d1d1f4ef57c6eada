"""I3D: how a face answers a light, from one camera's frames without and with it.

The paper's equation 8 is the added light over the ambient light, in which the skin's colour cancels. Its
logarithm is used here, less its median, so that a change of exposure cancels too.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from stereoface.capture.frame import StereoFrame
from stereoface.errors import SourceError
from stereoface.gate import Method
from stereoface.implicit import patches
from stereoface.liveness import MethodName
from stereoface.reading import Reading, unsure_if_poor
from stereoface.recognition.detector import Detector
from stereoface.recognition.face import Face
from stereoface.recognition.tracker import Tracker

RANGE_ADDED = 0.3  # the working range: the least that the lamp adds to the face, against the room's light

MIN_ADDED = 0.15
MIN_AGREEMENT = 0.6
_GAMMA = 2.2
_BLACK = 0.002  # of full scale: keeps the ratio of dark, noisy pixels near one
_RATIO_UNIT = 0.06
_CELLS = 12


@dataclass(frozen=True, eq=False)
class Shading(Reading):
    """`added` is the lamp's light on the face over the room's.

    `rightward` and `downward` say how much more of it fell on that side of the face, as the image shows it.
    """

    added: float
    rightward: float
    downward: float


def measure_shading(frame: StereoFrame, face: Face, lit_face: Face | None) -> Shading:
    """`frame.first` is without the light, and `frame.second` with it."""
    unlit = patches.patch_from_face(frame.first, face)
    lit = patches.patch_from_face(frame.second, lit_face or face)
    shift_px = patches.planar_part(patches.coarse_shift(unlit, lit, finest_scale=0))
    ambient = _log_light(unlit.grey)
    gain = _log_light(patches.shifted_back(lit.grey, shift_px)) - ambient
    rightward, downward, middle = patches.plane_of(gain).tolist()
    shape = _without_picture(gain, ambient)
    return Shading(
        evidence=patches.evidence_from_map(shape - np.median(shape[patches.CORE_MASK]), _RATIO_UNIT),
        **patches.conditions(unlit, lit, face, lit_face, shift_px),
        added=float(np.exp(middle)) / _exposure_change(frame) - 1,
        rightward=rightward,
        downward=downward,
    )


def _linear(grey: np.ndarray) -> np.ndarray:
    return (grey / 255) ** _GAMMA + _BLACK


def _log_light(grey: np.ndarray) -> np.ndarray:
    return np.log(patches.map_from_patch(cv2.GaussianBlur(_linear(grey), None, 0.7)))


def _without_picture(gain: np.ndarray, ambient: np.ndarray) -> np.ndarray:
    """Gloss and a camera's tone curve print the picture into the ratio, and a glossy photo would show a face."""
    picture, detail = (each - cv2.GaussianBlur(each, None, 3) for each in (ambient, gain))
    shared, energy = (cv2.GaussianBlur(picture * each * patches.FACE_MASK, None, 7) for each in (detail, picture))
    return gain - picture * shared / (energy + 1e-3)


def _exposure_change(frame: StereoFrame) -> float:
    """Whatever the lamp does not reach gets darker by as much as automatic exposure has turned down."""
    step = max(1, min(frame.first.shape[:2]) // (8 * _CELLS))
    greys = (cv2.cvtColor(image[::step, ::step], cv2.COLOR_BGR2GRAY) for image in (frame.first, frame.second))
    unlit, lit = (_linear(cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)) for grey in greys)
    return min(1.0, float(np.quantile(lit / unlit, 0.15)))


@dataclass(frozen=True)
class ShadingReader:
    detector: Detector

    def check(self, frame: StereoFrame) -> None:
        if frame.first.shape != frame.second.shape:
            raise SourceError(
                f"The two images of frame {frame.name} differ in size. "
                "`flash` takes one camera's picture without the light, and then with it."
            )

    def read(self, frame: StereoFrame, face: Face) -> Shading:
        return measure_shading(frame, face, Tracker(self.detector, face).update(frame.second))


def _why_unlit(shading: Shading) -> str | None:
    if shading.agreement < MIN_AGREEMENT:
        return "moving: hold still"
    if shading.added < MIN_ADDED:
        return "too little added light: come closer, or dim the room; the lit frame comes second"
    return None


FLASH = Method(
    MethodName.FLASH,
    Shading,
    lambda _, detector: ShadingReader(detector),
    partial(unsure_if_poor, _why_unlit),
    patches.NETWORK,
    Path(__file__).parent / "i3d.onnx",
)
