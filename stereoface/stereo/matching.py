"""Dense disparity between two small rectified views: SGBM (Hirschmüller 2008), then least squares.

SGBM finds the right pixel, but its sub-pixel values cling to whole numbers, and on a narrow rig a whole
nose is one pixel deep. A few Lucas-Kanade steps from its answer recover the fractions.
"""

from dataclasses import dataclass

import cv2
import numpy as np

DISPARITY_COUNT = 32  # centred on zero
_WINDOW_PX = 2.0
_PRIOR_WEIGHT = 0.01  # against squared gradients of about 0.3, so that blank skin keeps its neighbours' depth


@dataclass(frozen=True)
class Match:
    """All (H, W). The first view's (x, y) is the second's (x − disparity, y + vertical offset)."""

    disparity_px: np.ndarray
    correlation: np.ndarray
    vertical_offset_px: float


def normalise_contrast(grey: np.ndarray) -> np.ndarray:
    """Zero local mean and about unit local variance, which cancels the cameras' gain and vignetting."""
    detail = cv2.GaussianBlur(grey, (3, 3), 0.6) - _blur(grey, 2.5)
    return detail / cv2.sqrt(cv2.blur(detail * detail, (11, 11)) + 0.5)


def match_views(first: np.ndarray, second: np.ndarray, face: np.ndarray) -> Match:
    """`first` and `second` have normalised contrast. The vertical offset is measured inside the mask `face`."""
    rows, columns = np.indices(first.shape, np.float32)
    disparity_px, offset_px = _sgbm(first, second), 0.0
    first_x, first_y = _gradients(first)

    def second_at(disparity: np.ndarray | float) -> np.ndarray:
        maps = columns - disparity, rows + offset_px
        return cv2.remap(second, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    for step in range(3):
        warped = second_at(disparity_px)
        warped_x, warped_y = _gradients(warped)
        slope_x, slope_y = (first_x + warped_x) / 2, (first_y + warped_y) / 2
        residual = warped - first
        trust = 1 / (1 + residual * residual)
        weighted_x = trust * slope_x
        strength = _blur(weighted_x * slope_x + _PRIOR_WEIGHT)
        if step < 2:
            # Only the part of the vertical slope that a change of disparity cannot imitate tells the offset.
            across = (slope_y - slope_x * _blur(weighted_x * slope_y) / strength)[face]
            weighted = across * trust[face]
            change_px = -float(weighted @ residual[face]) / (float(weighted @ across) + 1e-6)
            offset_px += change_px
            residual += change_px * slope_y
            if step == 0 and abs(change_px) > 0.4:
                disparity_px = _sgbm(first, second_at(0.0))
                continue
        votes = weighted_x * (slope_x * disparity_px + residual) + _PRIOR_WEIGHT * disparity_px
        disparity_px = _blur(votes) / strength
    return Match(disparity_px, local_correlation(first, second_at(disparity_px)), offset_px)


def _sgbm(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Disparity at every pixel: where SGBM gives none, its neighbours' stands in."""
    lowest = -DISPARITY_COUNT // 2
    matcher = cv2.StereoSGBM.create(
        lowest, DISPARITY_COUNT, blockSize=5, P1=300, P2=2400, disp12MaxDiff=1, preFilterCap=63,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )  # fmt: skip
    sixteenths = matcher.compute(
        *(cv2.convertScaleAbs(view.clip(-3, 3), alpha=24, beta=128) for view in (first, second))
    )
    found = (sixteenths >= 16 * lowest).astype(np.float32)
    disparity_px = found * sixteenths / 16
    around_px = cv2.blur(disparity_px, (11, 11)) / (cv2.blur(found, (11, 11)) + 1e-3)
    return cv2.medianBlur(disparity_px + (1 - found) * around_px, 5)


def local_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cross, first_energy, second_energy = (
        cv2.blur(product, (11, 11)) for product in (first * second, first * first, second * second)
    )
    return cross / cv2.sqrt(first_energy * second_energy + 1e-4)


def _gradients(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, -1, 1, 0, ksize=1, scale=0.5), cv2.Sobel(image, -1, 0, 1, ksize=1, scale=0.5)


def _blur(image: np.ndarray, sigma_px: float = _WINDOW_PX) -> np.ndarray:
    return cv2.GaussianBlur(image, (2 * round(2.4 * sigma_px) + 1,) * 2, sigma_px)
