"""What every liveness method offers, so that deciding needs no branch for each."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np

    from stereoface.capture.frame import StereoFrame
    from stereoface.recognition.face import Face


class MethodName(StrEnum):
    DEPTH = "depth"
    DA3D = "da3d"
    FLASH = "flash"


class Verdict(StrEnum):
    LIVE = "live"
    SPOOF = "spoof"
    UNSURE = "unsure"
    NO_FACE = "no_face"


@dataclass(frozen=True, eq=False)
class Liveness:
    """`confidence` is the classifier's, if it was asked. `evidence` is the grey picture that it judges."""

    verdict: Verdict
    reason: str
    confidence: float | None = None
    distance_mm: float | None = None
    evidence: "np.ndarray | None" = None


class LivenessMethod(Protocol):
    def check(self, frame: "StereoFrame") -> None:
        """Raise SourceError if the method cannot use frames like this one."""

    def judge(self, frame: "StereoFrame", face: "Face") -> Liveness:
        """Whether `face`, found in `frame.first`, is alive."""
