"""The depth of the whole scene, to look at. Liveness never uses it."""

import cv2
import numpy as np

from stereoface.calibration.rectification import Rectification
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.capture.turning import turned

POWER = 7  # the paper's
_SIDE_PX = 640
_NEAREST_MM = 280
_MAX_DISPARITIES = 320


def scene_disparity_px(left: np.ndarray, right: np.ndarray, disparities: int) -> np.ndarray:
    """SGBM both ways, and then Min et al.'s weighted least squares, on a rectified BGR pair."""
    disparities = 16 * -(-disparities // 16)
    # SGBM answers only where every disparity can be tried, so the views are widened by that much.
    left, right = (
        cv2.copyMakeBorder(each, 0, 0, disparities, disparities, cv2.BORDER_REPLICATE) for each in (left, right)
    )
    matcher = cv2.StereoSGBM.create(
        0, disparities, 3, P1=216, P2=864, preFilterCap=63, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY
    )
    smoother = cv2.ximgproc.createDisparityWLSFilter(matcher)
    smoother.setLambda(8000)
    smoother.setSigmaColor(1.0)
    backwards = cv2.ximgproc.createRightMatcher(matcher).compute(right, left)
    sixteenths = smoother.filter(matcher.compute(left, right), left, None, backwards)
    return sixteenths[:, disparities:-disparities].clip(0, 16 * disparities).astype(np.float32) / 16


def scene_picture(rig: Rig, frame: StereoFrame) -> np.ndarray:
    """As the paper's Figure 2: the first view, its depth, and that depth after the power law."""
    rectification = Rectification.of(rig, _SIDE_PX)
    left, right = (turned(each, rectification.turn_deg) for each in rectification.views(frame.first, frame.second))
    disparities = min(rectification.matrix[0, 0] * rig.baseline_mm / _NEAREST_MM, _MAX_DISPARITIES)
    disparity_px = scene_disparity_px(left, right, round(disparities)) * left.any(axis=2)
    nearness = (disparity_px / max(np.quantile(disparity_px, 0.995), 1)).clip(0, 1)
    maps = (cv2.applyColorMap(np.uint8(255 * nearness**power), cv2.COLORMAP_TURBO) for power in (1, POWER))
    return np.hstack([turned(each, (rig.rotate_deg - rectification.turn_deg) % 360) for each in (left, *maps)])
