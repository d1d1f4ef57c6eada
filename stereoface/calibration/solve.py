"""Board corners in two views to a Rig (Zhang 2000), without trusting their order or their timing."""

from dataclasses import dataclass, replace

import numpy as np

from stereoface.calibration.board import Board
from stereoface.calibration.bundle import Adjusted, Bundle, adjust
from stereoface.calibration.camera import Camera
from stereoface.calibration.corners import seen
from stereoface.calibration.lenses import Lens, board_pose, solve_lens
from stereoface.calibration.rig import Rig

MIN_PAIRS = 6
_OUTLIER_MEDIANS = 3


@dataclass(frozen=True)
class Solution:
    """Uncertainties are one standard deviation, as a share of the value; the focal length's is the worse camera's.

    `errors_px` is each pair's epipolar error under the rig solved without it. `used` is false where the board moved.
    """

    rig: Rig
    lens_models: tuple[str, ...]
    used: np.ndarray
    errors_px: np.ndarray
    baseline_uncertainty: float
    focal_uncertainty: float
    tilt_spread_deg: float

    @property
    def epipolar_error_px(self) -> float:
        return float(np.sqrt(np.mean(self.errors_px[self.used] ** 2)))


def solve_rig(corners_px: np.ndarray, board: Board, sizes_px: tuple[tuple[int, int], ...]) -> Solution:
    """`corners_px` is (2 cameras, pairs, corners, 2). Raises ValueError or cv2.error if no sensible rig fits."""
    # One order of solving, whichever was given, so that both give the same rig to the last digit.
    if np.nanmean(corners_px[0]) < np.nanmean(corners_px[1]):
        solution = solve_rig(corners_px[::-1], board, sizes_px[::-1])
        return replace(solution, rig=solution.rig.reversed(), lens_models=solution.lens_models[::-1])
    corners_px = corners_px.astype(float)
    lenses = [solve_lens(views_px, board, size_px) for views_px, size_px in zip(corners_px, sizes_px, strict=True)]
    seconds_px, used, second_from_first = _agreeing(board, lenses)
    corners_px = np.stack([lenses[0].views_px, seconds_px])
    alone_px2, counts = lenses[0].fit.costs + lenses[1].fit.costs, seen(corners_px).sum(axis=(0, 2))
    while True:
        fit = _adjust_pair(corners_px, used, board, lenses, second_from_first)
        rig, steps = _rig(fit.bundle), iter(fit.steps_without_each)
        rigs = (_rig(fit.bundle.moved(next(steps))) if is_used else rig for is_used in used)
        errors_px = np.array(list(map(epipolar_error_px, rigs, corners_px.swapaxes(0, 1))))
        # A move along the baseline leaves no epipolar error, but the two views then strain to share one pose.
        strain_px = np.sqrt((fit.costs[: used.sum()] - alone_px2[used]).clip(0) / counts[used])
        excess = np.maximum(_excess(errors_px[used], floor_px=0.4), _excess(strain_px, floor_px=0.15))
        # The worst go first, since they make others look bad.
        still = excess <= max(1, 0.7 * excess.max())
        if still.all() or still.sum() < MIN_PAIRS:
            break
        used[used] = still

    unit = np.eye(fit.gradients.shape[1])
    focal_places = 0, 4 + fit.bundle.free_terms[0]
    normals = fit.bundle.poses[:, :3, 2]
    return Solution(
        rig,
        tuple(lens.model for lens in lenses),
        used,
        errors_px,
        baseline_uncertainty=fit.deviation(rig.translation_mm @ unit[-3:]) / rig.baseline_mm**2,
        focal_uncertainty=max(
            fit.deviation(unit[place]) / camera.focal_px[0]
            for place, camera in zip(focal_places, fit.bundle.cameras, strict=True)
        ),
        tilt_spread_deg=float(np.degrees(np.arccos(np.abs(normals @ normals.T).min().clip(0, 1)))),
    )


def epipolar_error_px(rig: Rig, pair_px: np.ndarray) -> float:
    """The RMS distance of (2, corners, 2) corners from their epipolar curves, in the pixels of both cameras."""
    pair_px = pair_px[:, seen(pair_px).all(axis=0)]
    misses_px = []
    for each, (others_px, own_px) in ((rig, pair_px), (rig.reversed(), pair_px[::-1])):
        planes = np.cross(each.translation_mm, each.first.rays_from_pixels(others_px) @ each.R_second_first.T)
        planes /= np.linalg.norm(planes, axis=1, keepdims=True)
        rays = each.second.rays_from_pixels(own_px)
        in_plane = rays - planes * (planes * rays).sum(axis=1, keepdims=True)
        misses_px.append(each.second.pixels_from_points(in_plane) - own_px)
    return float(np.sqrt(2 * np.mean(np.square(misses_px))))


def _excess(errors_px: np.ndarray, floor_px: float) -> np.ndarray:
    return errors_px / max(floor_px, _OUTLIER_MEDIANS * float(np.median(errors_px)))


def _rig(bundle: Bundle) -> Rig:
    first, second = (Camera.model_validate(camera.model_dump()) for camera in bundle.cameras)
    return Rig.from_pose(first, second, bundle.second_from_first[:3, :3], bundle.second_from_first[:3, 3])


def _agreeing(board: Board, lenses: list[Lens]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The second view's corners in the first's order, the pairs in which the board was still, and a rough rig.

    Every pair, in every order, proposes where the second camera is. The proposal that predicts the most
    pairs best is taken as right.
    """
    firsts, options_px = lenses[0].fit.bundle.poses, lenses[1].views_px[:, board.orderings]
    seconds = np.array([[board_pose(lenses[1].camera, board, view) for view in options] for options in options_px])
    proposals = (seconds @ np.linalg.inv(firsts)[:, None]).reshape(-1, 4, 4)
    outline_mm = np.insert(board.points_mm[[0, board.columns - 1, -board.columns, -1]], 3, 1, axis=1).T

    def directions(poses: np.ndarray) -> np.ndarray:
        points_mm = (poses @ outline_mm)[..., :3, :]
        return points_mm / np.linalg.norm(points_mm, axis=-2, keepdims=True)

    # (proposal, pair, ordering), in radians
    misses = np.linalg.norm(directions(proposals[:, None] @ firsts)[:, :, None] - directions(seconds), axis=-2)
    misses = misses.mean(axis=-1)
    best = np.median(misses.min(axis=2), axis=1).argmin()
    misses_px = misses[best].min(axis=1) * lenses[1].camera.focal_px[0]
    ordered_px = options_px[np.arange(len(firsts)), misses[best].argmin(axis=1)]
    return ordered_px, misses_px <= max(3.0, 4 * np.median(misses_px)), proposals[best]


def _adjust_pair(
    corners_px: np.ndarray, used: np.ndarray, board: Board, lenses: list[Lens], second_from_first: np.ndarray
) -> Adjusted:
    """The used pairs come first. Each of the others still tells of the lenses, as two views with a pose each."""
    firsts_px, seconds_px = corners_px[:, ~used]
    unseen_px, firsts = np.full_like(firsts_px, np.nan), lenses[0].fit.bundle.poses
    views_px = np.concatenate([corners_px[:, used], [firsts_px, unseen_px], [unseen_px, seconds_px]], axis=1)
    late = [np.linalg.inv(second_from_first) @ board_pose(lenses[1].camera, board, each) for each in seconds_px]
    bundle = Bundle(
        tuple(lens.camera for lens in lenses),
        tuple(lens.fit.bundle.free_terms[0] for lens in lenses),
        np.array([*firsts[used], *firsts[~used], *late]),
        second_from_first,
    )
    return adjust(bundle, board.points_mm, views_px)
