"""Bundle adjustment of one or two cameras on views of a board, by Levenberg-Marquardt.

OpenCV's solvers cannot mix lens models, use a view that one camera missed, or say what a view would
cost if it were left out. With the poses eliminated, that last is a subtraction.
"""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from stereoface.calibration.camera import Camera
from stereoface.calibration.corners import seen

_MAX_STEPS = 40
_SETTLED = 1e-4  # of the cost
_OUTLIER_PX = 1.0  # beyond this, a corner pulls with a fixed force


@dataclass(frozen=True)
class Bundle:
    """`poses` is (views, 4, 4), first-from-board. `free_terms` is how many distortion terms may move in each camera.

    Its shared parameters are each camera's focal, centre and free terms, then the second's turn and shift.
    """

    cameras: tuple[Camera, ...]
    free_terms: tuple[int, ...]
    poses: np.ndarray
    second_from_first: np.ndarray

    def moved(self, step: np.ndarray) -> Self:
        *lens_steps, pose_step = np.split(step, np.cumsum([4 + count for count in self.free_terms]))
        cameras = []
        for camera, lens_step in zip(self.cameras, lens_steps, strict=True):
            lens = np.r_[camera.focal_px, camera.centre_px, camera.distortion]
            lens[: len(lens_step)] += lens_step
            values = (tuple(part.tolist()) for part in np.split(lens, (2, 4)))
            cameras.append(
                camera.model_copy(update=dict(zip(("focal_px", "centre_px", "distortion"), values, strict=True)))
            )
        pose = _nudged(self.second_from_first, pose_step) if len(pose_step) else self.second_from_first
        return replace(self, cameras=tuple(cameras), second_from_first=pose)


@dataclass(frozen=True)
class Adjusted:
    """Each view's cost near the optimum is `costs + 2 gradients · step + step · curvatures · step`, in px²."""

    bundle: Bundle
    corner_counts: np.ndarray
    costs: np.ndarray
    gradients: np.ndarray
    curvatures: np.ndarray

    @property
    def steps_without_each(self) -> np.ndarray:
        """(views, parameters): where the optimum goes if that view is left out."""
        others = self.curvatures.sum(axis=0) - self.curvatures
        return np.linalg.solve(others, (self.gradients - self.gradients.sum(axis=0))[..., None])[..., 0]

    @property
    def held_out_errors_px(self) -> np.ndarray:
        """Each view's RMS error, with its own pose and everything else from the other views."""
        steps = self.steps_without_each
        rises = 2 * (self.gradients * steps).sum(axis=1) + np.einsum("vi,vij,vj->v", steps, self.curvatures, steps)
        return np.sqrt(np.abs(self.costs + rises) / self.corner_counts)

    def deviation(self, weights: np.ndarray) -> float:
        """Of `weights · parameters`: from the corners' noise or from the jackknife over views, whichever is larger.

        The jackknife also shows errors that a view's corners share, as from a bent or moving board.
        """
        variance_px2 = self.costs.sum() / (2 * self.corner_counts.sum())
        from_noise = variance_px2 * weights @ np.linalg.solve(self.curvatures.sum(axis=0), weights)
        from_views = (len(self.costs) - 1) * (self.steps_without_each @ weights).var()
        return float(np.sqrt(max(abs(from_noise), from_views)))


def adjust(bundle: Bundle, points_mm: np.ndarray, corners_px: np.ndarray) -> Adjusted:
    """`corners_px` is (cameras, views, corners, 2), and NaN where a corner was not seen."""
    products, cost = _linearised(bundle, points_mm, corners_px)
    damping = 1e-6
    for _ in range(_MAX_STEPS):
        reduced, pose_steps = _without_poses(products, damping)
        total = reduced.sum(axis=0)
        step = np.linalg.solve(total[:-1, :-1], -total[:-1, -1])
        poses = np.array([_nudged(*each) for each in zip(bundle.poses, -pose_steps @ np.r_[step, 1], strict=True)])
        tried = replace(bundle.moved(step), poses=poses)
        tried_products, tried_cost = _linearised(tried, points_mm, corners_px)
        settled = abs(cost - tried_cost) < _SETTLED * cost and damping < 1e-4
        if tried_cost < cost:
            bundle, products, cost, damping = tried, tried_products, tried_cost, damping / 30
        else:
            damping = max(damping * 30, 1e-6)
        if settled:
            break
    reduced = _without_poses(products, 0.0)[0]
    counts = seen(corners_px).sum(axis=(0, 2))
    return Adjusted(bundle, counts, reduced[:, -1, -1], reduced[:, :-1, -1], reduced[:, :-1, :-1])


def _linearised(bundle: Bundle, points_mm: np.ndarray, corners_px: np.ndarray) -> tuple[np.ndarray, float]:
    """For each view JᵀJ, where J's columns are its pose, the shared parameters and the residual; and the cost."""
    starts = 6 + np.cumsum([0, *(4 + count for count in bundle.free_terms)])
    width = starts[-1] + 6 * (len(bundle.cameras) - 1) + 1
    products, cost = np.zeros((len(bundle.poses), width, width)), 0.0
    turned_mm = points_mm @ bundle.poses[:, :3, :3].transpose(0, 2, 1)
    for side, camera in enumerate(bundle.cameras):
        visible = seen(corners_px[side])
        pose = bundle.second_from_first if side else np.eye(4)
        arms_mm = (turned_mm + bundle.poses[:, None, :3, 3])[visible] @ pose[:3, :3].T
        pixels, by_point, by_lens = camera.pixels_with_slopes(arms_mm + pose[:3, 3])
        by_first = (by_point.reshape(-1, 3) @ pose[:3, :3]).reshape(-1, 2, 3)
        rows = np.zeros((len(pixels), 2, width))
        rows[..., :3], rows[..., 3:6] = np.cross(turned_mm[visible][:, None], by_first), by_first
        rows[..., starts[side] : starts[side + 1]] = by_lens[..., : starts[side + 1] - starts[side]]
        if side:
            rows[..., -7:-4], rows[..., -4:-1] = np.cross(arms_mm[:, None], by_point), by_point
        rows[..., -1] = pixels - corners_px[side][visible]
        softened = np.sqrt(1 + (rows[..., -1] ** 2).sum(axis=1) / _OUTLIER_PX**2)
        rows /= np.sqrt(softened)[:, None, None]
        cost += float((softened - 1).sum())
        for product, own in zip(products, np.split(rows, visible.sum(axis=1).cumsum()[:-1]), strict=True):
            product += own.reshape(-1, width).T @ own.reshape(-1, width)
    return products, cost


def _without_poses(products: np.ndarray, damping: float) -> tuple[np.ndarray, np.ndarray]:
    """The Schur complement of each view's pose, and how that pose follows the rest."""
    damped = products * (1 + damping * np.eye(products.shape[1]))
    following = np.linalg.solve(damped[:, :6, :6], damped[:, :6, 6:])
    return damped[:, 6:, 6:] - damped[:, 6:, :6] @ following, following


def _nudged(pose: np.ndarray, step: np.ndarray) -> np.ndarray:
    nudged = pose.copy()
    nudged[:3, :3] = cv2.Rodrigues(step[:3].copy())[0] @ pose[:3, :3]
    nudged[:3, 3] += step[3:]
    return nudged
