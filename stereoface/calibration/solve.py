"""Board corners in two views to a Rig (Zhang 2000), without trusting their order or their timing."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.calibration.board import Board
from stereoface.calibration.rig import Camera, Rig

# From the simplest. Terms that the views cannot pin down go wild outside the area that the board covered.
_LENS_MODELS = (
    cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3,
    cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3,
    0,
)
_WORTHWHILE_GAIN = 1.1
_MIN_OUTLIER_PX = 0.4
_OUTLIER_MEDIANS = 2.5


@dataclass(frozen=True)
class Solution:
    """`focal_uncertainty` is one standard deviation as a share of the focal length, for the worse camera."""

    rig: Rig
    pairs_used: int
    epipolar_error_px: float
    focal_uncertainty: float
    tilt_spread_deg: float


@dataclass(frozen=True)
class _Lens:
    camera: Camera
    focal_uncertainty: float

    def pose(self, board: Board, corners_px: np.ndarray) -> np.ndarray:
        """The (4, 4) camera-from-board transform."""
        distortion = np.array(self.camera.distortion)
        _, rotation, shift = cv2.solvePnP(board.points_mm, corners_px.copy(), self.camera.matrix, distortion)
        return np.block([[cv2.Rodrigues(rotation)[0], shift.reshape(3, 1)], [np.array([0, 0, 0, 1])]])


def solve_rig(corners_px: np.ndarray, board: Board, sizes_px: tuple[tuple[int, int], ...], min_pairs: int) -> Solution:
    """`corners_px` is (2 cameras, pairs, corners, 2). Outliers are dropped until `min_pairs` are left.

    Raises ValueError or cv2.error where the views admit no sensible rig.
    """
    corners_px = np.ascontiguousarray(corners_px, np.float32)
    lenses = [_solve_lens(views, board, size) for views, size in zip(corners_px, sizes_px, strict=True)]
    corners_px = _agreeing_pairs(corners_px, board, lenses)
    while True:
        rig = _solve_pair(corners_px, board, lenses)
        errors_px = epipolar_errors_px(rig, corners_px)
        limit_px = max(_MIN_OUTLIER_PX, _OUTLIER_MEDIANS * float(np.median(errors_px)))
        if errors_px.max() <= limit_px or len(errors_px) <= min_pairs:
            break
        corners_px = np.delete(corners_px, errors_px.argmax(), axis=1)
    normals = np.array([lenses[0].pose(board, view)[:3, 2] for view in corners_px[0]])
    return Solution(
        rig,
        pairs_used=len(errors_px),
        epipolar_error_px=float(np.sqrt(np.mean(errors_px**2))),
        focal_uncertainty=max(lens.focal_uncertainty for lens in lenses),
        tilt_spread_deg=float(np.degrees(np.arccos(np.abs(normals @ normals.T).min().clip(0, 1)))),
    )


def epipolar_errors_px(rig: Rig, corners_px: np.ndarray) -> np.ndarray:
    """For each pair, the RMS distance of the second view's corners from their epipolar lines."""
    first = rig.first.rays_from_pixels(corners_px[0].reshape(-1, 2))
    second = rig.second.rays_from_pixels(corners_px[1].reshape(-1, 2))
    lines = np.cross(rig.translation_mm, first @ rig.R_second_first.T)
    distances_px = (lines * second).sum(axis=1) / np.linalg.norm(lines[:, :2] / rig.second.focal_px, axis=1)
    return np.sqrt((distances_px.reshape(corners_px.shape[1], -1) ** 2).mean(axis=1))


def _solve_lens(views_px: np.ndarray, board: Board, size_px: tuple[int, int]) -> _Lens:
    def fit(views: np.ndarray, model: int) -> tuple[_Lens, np.ndarray]:
        _, matrix, distortion, _, _, deviations, _, errors_px = cv2.calibrateCameraExtended(
            [board.points_mm] * len(views), list(views), size_px, None, None, flags=model
        )
        uncertainty = float((deviations.ravel()[:2] / matrix.diagonal()[:2]).max())
        focal_px, centre_px = matrix.diagonal()[:2].tolist(), matrix[:2, 2].tolist()
        camera = Camera(size_px=size_px, focal_px=focal_px, centre_px=centre_px, distortion=distortion.ravel().tolist())
        return _Lens(camera, uncertainty), errors_px.ravel()

    errors_px = fit(views_px, _LENS_MODELS[1])[1]
    sharp = views_px[errors_px <= max(_MIN_OUTLIER_PX, _OUTLIER_MEDIANS * np.median(errors_px))]
    fits = [fit(sharp, model) for model in _LENS_MODELS]
    best_px = min(errors.mean() for _, errors in fits)
    return next((lens for lens, errors in fits if errors.mean() <= best_px * _WORTHWHILE_GAIN), fits[0][0])


def _agreeing_pairs(corners_px: np.ndarray, board: Board, lenses: list[_Lens]) -> np.ndarray:
    """Reorder the second view's corners to match the first's, and drop pairs in which the board moved.

    Every pair, in every order, proposes where the second camera is. The proposal that predicts the most
    pairs best is taken as right.
    """
    firsts = np.array([lenses[0].pose(board, view) for view in corners_px[0]])
    options_px = corners_px[1][:, board.orderings]
    seconds = np.array([[lenses[1].pose(board, view) for view in options] for options in options_px])
    proposals = (seconds @ np.linalg.inv(firsts)[:, None]).reshape(-1, 4, 4)
    outline_mm = np.insert(board.points_mm[[0, board.columns - 1, -board.columns, -1]], 3, 1, axis=1).T

    def directions(poses: np.ndarray) -> np.ndarray:
        points_mm = (poses @ outline_mm)[..., :3, :]
        return points_mm / np.linalg.norm(points_mm, axis=-2, keepdims=True)

    # (proposal, pair, ordering), in radians
    misses = np.linalg.norm(directions(proposals[:, None] @ firsts)[:, :, None] - directions(seconds), axis=-2)
    misses = misses.mean(axis=-1)
    best = misses[np.median(misses.min(axis=2), axis=1).argmin()]
    misses_px = best.min(axis=1) * lenses[1].camera.focal_px[0]
    agreeing = misses_px <= max(3.0, 4 * np.median(misses_px))
    ordered_px = options_px[np.arange(len(best)), best.argmin(axis=1)]
    return np.stack([corners_px[0], ordered_px])[:, agreeing]


def _solve_pair(corners_px: np.ndarray, board: Board, lenses: list[_Lens]) -> Rig:
    """The lenses stay as each camera's own views gave them, since timing errors would bend them here."""
    *_, rotation, translation_mm, _, _ = cv2.stereoCalibrate(
        [board.points_mm] * corners_px.shape[1],
        *map(list, np.ascontiguousarray(corners_px)),
        *(array for lens in lenses for array in (lens.camera.matrix, np.array(lens.camera.distortion))),
        lenses[0].camera.size_px,
        flags=cv2.CALIB_FIX_INTRINSIC,
    )
    return Rig(
        first=lenses[0].camera,
        second=lenses[1].camera,
        rotation_rad=cv2.Rodrigues(rotation)[0].ravel().tolist(),
        translation_mm=translation_mm.ravel().tolist(),
    )
