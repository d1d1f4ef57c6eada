"""Liveness from calibrated stereo: the working range, the face's size, and then the depth CNN."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.depthnet.working_range import LIFE_SIZE_MM, why_out_of_range, why_unmeasured
from stereoface.inference import Network
from stereoface.liveness import Liveness, Verdict
from stereoface.recognition.face import Face
from stereoface.stereo.depth import FaceDepth, measure_depth

THRESHOLD = 0.61  # the paper's; training shifts the output so that this is the tuned operating point
SHIPPED_WEIGHTS = Path(__file__).parent / "depthnet.onnx"


def weights_in_use(trained_here: Path) -> Path:
    return trained_here if trained_here.exists() else SHIPPED_WEIGHTS


class DepthGate:
    def __init__(self, weights: Path | bytes = SHIPPED_WEIGHTS) -> None:
        self._network = Network(weights)

    def judge(self, depth: FaceDepth) -> Liveness:
        if settled := verdict_without_network(depth):
            return settled
        confidence = float(self._network(depth.depth_map[None, None].astype(np.float32))[0].item())
        live = confidence >= THRESHOLD
        verdict, reason = (Verdict.LIVE, "shaped like a face") if live else (Verdict.SPOOF, "not shaped like a face")
        return Liveness(verdict, reason, confidence, depth.distance_mm, depth.depth_map)


def verdict_without_network(depth: FaceDepth) -> Liveness | None:
    """`unsure` or `spoof` where the measurements alone say so. None leaves it to the network."""
    if reason := why_unmeasured(depth):
        return Liveness(Verdict.UNSURE, reason, evidence=depth.depth_map)
    if not LIFE_SIZE_MM[0] <= depth.size_mm <= LIFE_SIZE_MM[1]:
        reason = f"not life-size: {depth.size_mm:.0f} mm from eyes to mouth"
        return Liveness(Verdict.SPOOF, reason, None, depth.distance_mm, depth.depth_map)
    if reason := why_out_of_range(depth):
        return Liveness(Verdict.UNSURE, reason, None, depth.distance_mm, depth.depth_map)
    return None


@dataclass(frozen=True)
class DepthLiveness:
    """The gate on one rig, as a LivenessMethod."""

    rig: Rig
    gate: DepthGate

    def check(self, frame: StereoFrame) -> None:
        self.rig.check_fits(frame)

    def judge(self, frame: StereoFrame, face: Face) -> Liveness:
        return self.gate.judge(measure_depth(self.rig, frame, face))
