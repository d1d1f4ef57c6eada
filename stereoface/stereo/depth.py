"""The depth of one face, and the measurements that say whether to believe it."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.reading import Reading
from stereoface.recognition.face import Face
from stereoface.stereo import relief
from stereoface.stereo.matching import DISPARITY_COUNT, match_views, normalise_contrast
from stereoface.stereo.rectify import FACE_SIZE_PX, FaceCameras, cameras_facing

_VIEW_PX = (104 + DISPARITY_COUNT, 104)
_SMALLEST_FACE_MM = 16  # eyes to mouth, on a phone
_BAND_PX = 6  # how far above and below the epipolar line to look
_MIN_CORRELATION = 0.3


@dataclass(frozen=True, eq=False)
class FaceDepth(Reading):
    """`evidence` is the (96, 96) depth map, brighter where nearer.

    size_mm: from eyes to mouth.
    step_mm: the depth that one camera pixel of disparity spans, Z²/fB.
    roughness: grows with the noise in the depth map: the relief of one virtual pixel of disparity, in face
        sizes, times the share of the views' contrast that they do not have in common.
    matched: the share of the face that has a depth.
    """

    distance_mm: float
    size_mm: float
    step_mm: float
    roughness: float
    matched: float
    vertical_offset_px: float


@dataclass(frozen=True, eq=False)
class FaceMatch:
    """`disparity_px` and `correlation` are upright and (96, 96). `greys` are each view's levels on the face's core."""

    cameras: FaceCameras
    disparity_px: np.ndarray
    correlation: np.ndarray
    greys: tuple[np.ndarray, np.ndarray]
    visible: float
    vertical_offset_px: float


def match_face(rig: Rig, frame: StereoFrame, face: Face, zoom: int = 1) -> FaceMatch:
    """`face` was found in `frame.first`. Matching is `zoom` times finer than the result, over 16 px either way."""
    cameras = cameras_facing(rig, face.landmarks_px)
    shift_x_px, shift_y_px = _locate_in_second(cameras, frame, rig.baseline_mm)
    size_px = zoom * _VIEW_PX[0], zoom * _VIEW_PX[1]
    first, first_seen = cameras.first.view(frame.first, size_px, (0, 0), zoom)
    second, second_seen = cameras.second.view(frame.second, size_px, (shift_x_px, shift_y_px), zoom)

    transform = relief.view_from_upright(zoom * cameras.down, size_px)
    core = cv2.warpAffine(relief.CORE_MASK.view(np.uint8), transform, size_px, flags=cv2.INTER_NEAREST) > 0
    match = match_views(normalise_contrast(first), normalise_contrast(second), core)
    seen = first_seen & second_seen
    return FaceMatch(
        cameras,
        disparity_px=relief.upright(match.disparity_px, transform) / zoom - shift_x_px,
        correlation=relief.upright(match.correlation * seen, transform),
        greys=(first[core], second[core]),
        visible=float(seen[core].mean()),
        vertical_offset_px=shift_y_px + match.vertical_offset_px / zoom,
    )


def measure_depth(rig: Rig, frame: StereoFrame, face: Face) -> FaceDepth:
    match = match_face(rig, frame, face)
    cameras, disparity_px, correlation = match.cameras, match.disparity_px, match.correlation
    valid = relief.FACE_MASK & (correlation >= _MIN_CORRELATION)
    plane_px = relief.robust_plane(disparity_px, valid & relief.CORE_MASK)
    centre_px = max(float(plane_px.mean()), 0.1)  # views with no parallax put the face very far away
    depth_mm = cameras.first.focal_px * rig.baseline_mm / centre_px
    # A change of depth dZ = Z dd / d, over a face size of Z · FACE_SIZE_PX / f.
    sizes_per_px = cameras.obliquity * cameras.first.focal_px / (centre_px * FACE_SIZE_PX)
    camera_focal_px = min(*rig.first.focal_px, *rig.second.focal_px)
    agreement = float(correlation[relief.CORE_MASK].mean())
    turn_sideways, turn_down = face.turn
    return FaceDepth(
        evidence=relief.map_from_relief((disparity_px - plane_px) * sizes_per_px, valid),
        distance_mm=depth_mm * cameras.obliquity,
        size_mm=depth_mm * FACE_SIZE_PX / cameras.first.focal_px,
        size_px=face.size_px,
        turn_sideways=turn_sideways,
        turn_down=turn_down,
        step_mm=depth_mm**2 / (camera_focal_px * rig.baseline_mm),
        roughness=sizes_per_px * max(1 - agreement, 0) ** 0.5,
        visible=match.visible,
        matched=float(valid[relief.CORE_MASK].mean()),
        agreement=agreement,
        brightness=min(float(grey.mean()) for grey in match.greys),
        glare=max(float((grey > 250).mean()) for grey in match.greys),
        vertical_offset_px=match.vertical_offset_px,
    )


def _locate_in_second(cameras: FaceCameras, frame: StereoFrame, baseline_mm: float) -> tuple[float, float]:
    """Where the second virtual camera sees the face, by correlation along the epipolar band at half size."""
    side_px, margin_px = 36, 8
    reach_px = round(min(FACE_SIZE_PX * baseline_mm / _SMALLEST_FACE_MM, 1000) / 4)
    strip_size_px = (side_px + 2 * (reach_px + margin_px), side_px + _BAND_PX)
    patch, _ = cameras.first.view(frame.first, (side_px, side_px), (0, 0), zoom=0.5)
    strip, _ = cameras.second.view(frame.second, strip_size_px, (-2 * reach_px, 0), zoom=0.5)
    trim = np.s_[2:-2, 4:-4]
    scores = cv2.matchTemplate(normalise_contrast(strip)[trim], normalise_contrast(patch)[trim], cv2.TM_CCORR)
    column, row = cv2.minMaxLoc(scores)[3]
    return 2.0 * (column - 2 * reach_px - margin_px), 2.0 * row - _BAND_PX
