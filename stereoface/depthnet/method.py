"""Liveness from calibrated stereo: the working range, the face's size, and then the depth CNN."""

from dataclasses import dataclass
from pathlib import Path

from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.depthnet.working_range import LIFE_SIZE_MM, why_out_of_range, why_unmeasured
from stereoface.gate import Architecture, Method
from stereoface.liveness import Liveness, MethodName, Verdict
from stereoface.recognition.face import Face
from stereoface.stereo.depth import FaceDepth, measure_depth
from stereoface.stereo.relief import MAP_PX

# Tura Vecino et al., Table I
_NETWORK = Architecture(MAP_PX, flat_grey=70, convolutions=((8, 5, 3), (16, 3, 2), (32, 3, 2)), dense_units=(128, 32))


@dataclass(frozen=True)
class _DepthReader:
    rig: Rig

    def check(self, frame: StereoFrame) -> None:
        self.rig.check_fits(frame)

    def read(self, frame: StereoFrame, face: Face) -> FaceDepth:
        return measure_depth(self.rig, frame, face)


def _verdict_without_network(depth: FaceDepth) -> Liveness | None:
    if reason := why_unmeasured(depth):
        return Liveness(Verdict.UNSURE, reason, evidence=depth.evidence)
    if not LIFE_SIZE_MM[0] <= depth.size_mm <= LIFE_SIZE_MM[1]:
        reason = f"not life-size: {depth.size_mm:.0f} mm from eyes to mouth"
        return Liveness(Verdict.SPOOF, reason, None, depth.distance_mm, depth.evidence)
    if reason := why_out_of_range(depth):
        return Liveness(Verdict.UNSURE, reason, None, depth.distance_mm, depth.evidence)
    return None


DEPTH = Method(
    MethodName.DEPTH,
    FaceDepth,
    lambda rig, _: _DepthReader(rig),
    _verdict_without_network,
    _NETWORK,
    Path(__file__).parent / "depthnet.onnx",
    needs_rig=True,
)
