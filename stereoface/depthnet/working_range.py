"""Where depth can be trusted. Outside it the verdict is `unsure`, with a reason that a person can act on.

The limits were set on rendered validation pairs: docs/security.md gives the method.
"""

import math

from stereoface.calibration.rig import Rig
from stereoface.reading import why_turned, why_unseen
from stereoface.stereo.depth import FaceDepth

# The working range, in true conditions. The error rates that we publish hold inside it.
RANGE_STEP_MM = 9.0  # of depth for each pixel of disparity
RANGE_NEAREST_MM = 280.0
RANGE_FACE_PX = 36.0
RANGE_BRIGHTNESS = 40.0
RANGE_YAW_DEG, RANGE_PITCH_DEG = 22.0, 20.0
RANGE_SPEED_MM_S = 100.0

# Where a frame's own measurements say `unsure`: a little further out, because they are noisy.
MAX_STEP_MM = 10.0
MIN_DISTANCE_MM = 250.0
MAX_VERTICAL_OFFSET_PX = 3.5
MIN_MATCHED = 0.9
MIN_AGREEMENT = 0.7
MAX_ROUGHNESS = 0.1
LIFE_SIZE_MM = (42.0, 95.0)  # from eyes to mouth
_TYPICAL_FACE_MM, _HEAD_HEIGHT_MM = 65.0, 230.0


def why_unmeasured(depth: FaceDepth) -> str | None:
    """Why not even the face's distance and size can be believed, if so."""
    if reason := why_unseen(depth):
        return reason
    if depth.matched < MIN_MATCHED or depth.agreement < MIN_AGREEMENT:
        return "partly hidden, or the views disagree: show your whole face; check the cameras' order"
    if abs(depth.vertical_offset_px) > MAX_VERTICAL_OFFSET_PX:
        return "moving: hold still; if this keeps happening, calibrate again"
    return None


def why_out_of_range(depth: FaceDepth) -> str | None:
    """Why the relief of a measured, life-size face cannot be judged, if so."""
    if depth.step_mm > MAX_STEP_MM:
        return "too far: come closer"
    if depth.distance_mm < MIN_DISTANCE_MM:
        return "too near: step back"
    if reason := why_turned(depth):
        return reason
    if depth.roughness > MAX_ROUGHNESS:
        return "too far for this light: come closer, or add light"
    return None


def distance_range_mm(rig: Rig) -> tuple[float, float]:
    """From where a head fits in the image to where depth gets too coarse. Empty if near is beyond far."""
    cameras = rig.first, rig.second
    focal_px = min(min(camera.focal_px) for camera in cameras)
    fitting_mm = max(_HEAD_HEIGHT_MM * max(camera.focal_px) / min(camera.size_px) for camera in cameras)
    far_mm = min(math.sqrt(RANGE_STEP_MM * focal_px * rig.baseline_mm), _TYPICAL_FACE_MM * focal_px / RANGE_FACE_PX)
    return max(RANGE_NEAREST_MM, fitting_mm), far_mm
