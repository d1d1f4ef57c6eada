"""One face cut from two images, matched between them, and reduced to the network's 28×28 map."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.gate import Architecture
from stereoface.recognition.face import Face, face_axis
from stereoface.stereo.matching import local_correlation, normalise_contrast
from stereoface.stereo.rectify import low_passed

MAP_PX = 28
# Table 2. Its two softmax outputs are one logit here, which is the same function.
NETWORK = Architecture(MAP_PX, flat_grey=128, convolutions=((16, 5, 3), (64, 5, 3)), dense_units=(128,))

PATCH_PX = 64
_MARGIN_PX = PATCH_PX // 2 - MAP_PX  # a map is the middle of a patch, at half its resolution
_PX_PER_FACE = np.array([38.0, 30.0])  # across and down, for each distance from eyes to mouth
_PIXELS = np.dstack(np.meshgrid(*[np.arange(PATCH_PX, dtype=np.float32)] * 2))


def _basis(side_px: int, half_map_px: float) -> np.ndarray:
    """(side, side, 6) of x, y, 1, xy, y² and x², with x and y from −1 to 1 over the map."""
    y, x = (np.indices((side_px, side_px), np.float32) - (side_px - 1) / 2) / half_map_px
    return np.dstack([x, y, np.ones_like(x), x * y, y * y, x * x])


_MAP_BASIS, _PATCH_BASIS = _basis(MAP_PX, MAP_PX / 2), _basis(PATCH_PX, MAP_PX)
FACE_MASK = np.linalg.norm(_MAP_BASIS[..., :2], axis=2) <= 1.02
CORE_MASK = np.linalg.norm(_MAP_BASIS[..., :2], axis=2) <= 0.8  # stays on the face when the head turns
_PLANE_FROM_CORE, _VERTICAL_FROM_CORE = (np.linalg.pinv(_MAP_BASIS[CORE_MASK][:, :terms]) for terms in (3, 5))
_CORE_OFFSETS_PX = MAP_PX * _MAP_BASIS[CORE_MASK][:, :2]


@dataclass(frozen=True)
class Patch:
    """An upright face as (64, 64) grey levels and as local contrast, and the share of it inside the image."""

    grey: np.ndarray
    detail: np.ndarray
    visible: float


def patch_from_face(image: np.ndarray, face: Face) -> Patch:
    centre_px, down_px = face_axis(face.landmarks_px)
    axes = np.column_stack([(down_px[1], -down_px[0]), down_px]) / _PX_PER_FACE
    reach_px, size_px = np.abs(axes).sum(axis=1) * PATCH_PX / 2 + 2, np.array(image.shape[1::-1])
    low_px = np.clip(centre_px - reach_px, 0, size_px - 1).astype(int)
    high_px = np.clip(centre_px + reach_px, low_px + 1, size_px).astype(int)
    window = cv2.cvtColor(image[low_px[1] : high_px[1], low_px[0] : high_px[0]], cv2.COLOR_BGR2GRAY)
    smooth, scale = low_passed(window, step_px=face.size_px / _PX_PER_FACE[0])
    transform = np.column_stack([axes, centre_px - low_px - axes.sum(axis=1) * (PATCH_PX - 1) / 2]) * scale
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    grey = cv2.warpAffine(smooth, transform, (PATCH_PX, PATCH_PX), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    core_px = centre_px + _CORE_OFFSETS_PX @ axes.T
    return Patch(grey, normalise_contrast(grey), float(((core_px >= 0) & (core_px < size_px)).all(axis=1).mean()))


def coarse_shift(first: Patch, second: Patch, finest_scale: int = 1) -> np.ndarray:
    """(64, 64, 2): the first's (x, y) is at (x, y) + shift in the second, by Kroeger's dense inverse search."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(finest_scale)
    search.setPatchStride(3)
    search.setVariationalRefinementIterations(0)
    images = (cv2.convertScaleAbs(each.detail.clip(-3, 3), alpha=40, beta=128) for each in (first, second))
    return search.calc(*images, None)


def shifted_back(second: np.ndarray, shift_px: np.ndarray) -> np.ndarray:
    return cv2.remap(second, _PIXELS + shift_px, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(map_from_patch(local_correlation(first, second))[CORE_MASK].mean())


def conditions(
    first: Patch, second: Patch, face: Face, second_face: Face | None, shift_px: np.ndarray
) -> dict[str, float]:
    """The measures that every Reading has. A face that the second image lacks is not visible."""
    cores = [map_from_patch(patch.grey)[CORE_MASK] for patch in (first, second)]
    turn_sideways, turn_down = face.turn
    return {
        "size_px": min(face.size_px, (second_face or face).size_px),
        "turn_sideways": turn_sideways,
        "turn_down": turn_down,
        "visible": min(first.visible, second.visible) if second_face else 0.0,
        "agreement": correlation(first.detail, shifted_back(second.detail, shift_px)),
        "brightness": min(float(core.mean()) for core in cores),
        "glare": max(float((core > 248).mean()) for core in cores),
    }


def plane_of(values: np.ndarray) -> np.ndarray:
    """The slopes across and down, and the middle value, of the plane nearest to a map's core."""
    return _PLANE_FROM_CORE @ values[CORE_MASK]


def planar_part(shift_px: np.ndarray) -> np.ndarray:
    """The shift that a flat picture would have: a homography, to second order.

    Its two terms of perspective are read from the vertical shift, where a face's own curve cannot pass for them.
    """
    across_px, down_px = cv2.split(map_from_patch(shift_px))
    down = _VERTICAL_FROM_CORE @ down_px[CORE_MASK]
    perspective = np.array([down[4], 0, down[3]], np.float32)
    across = np.r_[plane_of(across_px - _MAP_BASIS[..., 3:] @ perspective), perspective]
    terms = np.column_stack([across, np.r_[down, 0]]).astype(np.float32)
    return (_PATCH_BASIS.reshape(-1, 6) @ terms).reshape(shift_px.shape)


def map_from_patch(values: np.ndarray) -> np.ndarray:
    inner = values[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
    return cv2.resize(inner, (MAP_PX, MAP_PX), interpolation=cv2.INTER_AREA)


def evidence_from_map(values: np.ndarray, unit: float) -> np.ndarray:
    """(28, 28) uint8 with zero at 128, linear within about `unit` and logarithmic beyond, and black off the face."""
    return ((128.5 + 40 * np.arcsinh(values / unit)).clip(16, 255) * FACE_MASK).astype(np.uint8)
