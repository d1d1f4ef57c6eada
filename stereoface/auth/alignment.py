"""How far two views of one face are from what the rig expects."""

from dataclasses import dataclass

import numpy as np

from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.implicit import patches
from stereoface.recognition.face import Face, face_axis
from stereoface.stereo.matching import normalise_contrast
from stereoface.stereo.rectify import FACE_SIZE_PX, cameras_facing

_ZOOM = 0.8
_MIN_CORRELATION = 0.6
_NOSE = np.s_[10:18, 10:18]


@dataclass(frozen=True)
class Alignment:
    """`pitch_deg` is about the baseline, and `roll_deg` about the line of sight.

    `bulge_px` is the nose's parallax, which is negative if the views are swapped. `size_mm` is from eyes to mouth.
    """

    pitch_deg: float
    roll_deg: float
    bulge_px: float
    size_mm: float


def measure_alignment(rig: Rig, frame: StereoFrame, face: Face, second_face: Face) -> Alignment | None:
    """The faces were found apart, so this holds however far a camera has turned. None if they are not one face."""
    cameras = cameras_facing(rig, face.landmarks_px)
    second, size_px = cameras.second, (patches.PATCH_PX,) * 2
    ray = second.R_virtual_camera @ face_axis(rig.second.rays_from_pixels(second_face.landmarks_px))[0]
    middle_px = second.focal_px * ray[:2] / ray[2] + (second.centre_x_px, 0)
    greys = (
        cameras.first.view(frame.first, size_px, (0, 0), _ZOOM),
        second.view(frame.second, size_px, middle_px, _ZOOM),
    )
    one, other = (patches.Patch(grey, normalise_contrast(grey), 1.0) for grey, _ in greys)
    shift_px = patches.coarse_shift(one, other, finest_scale=0)
    if not patches.correlation(one.detail, patches.shifted_back(other.detail, shift_px)) >= _MIN_CORRELATION:
        return None
    across_px, down_px = (patches.map_from_patch(shift_px[..., axis]) for axis in (0, 1))
    (*_, across_middle_px), (roll_px, _, down_middle_px) = patches.plane_of(across_px), patches.plane_of(down_px)
    disparity_px = -middle_px[0] - across_middle_px / _ZOOM
    return Alignment(
        pitch_deg=float(np.degrees(np.arctan((middle_px[1] + down_middle_px / _ZOOM) / second.focal_px))),
        roll_deg=float(np.degrees(roll_px / patches.MAP_PX)),
        bulge_px=float(across_middle_px - across_px[_NOSE].mean()),
        size_mm=float(rig.baseline_mm * FACE_SIZE_PX / max(disparity_px, 0.1)),
    )
