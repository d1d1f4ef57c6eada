"""One camera's lens from its own views, with the model that best predicts views it was not fitted to."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from stereoface.calibration.board import Board
from stereoface.calibration.bundle import Adjusted, Bundle, adjust
from stereoface.calibration.camera import Camera, Projection
from stereoface.calibration.corners import seen

# From the simplest. Terms that the views cannot pin down go wild outside the area that the board covered.
_MODELS: dict[str, tuple[Projection, int]] = {
    "pinhole": ("pinhole", 4),
    "fisheye": ("fisheye", 2),
    "wide-angle": ("pinhole", 5),
    "wide fisheye": ("fisheye", 4),
}
_MARGIN = 0.02
_STRAY_PX, _STRAY_MEDIANS = 1.0, 8
_FOCAL_GUESSES = (0.3, 0.45, 0.7, 1.1, 1.8)  # in image widths


@dataclass(frozen=True)
class Lens:
    """`views_px` are the corners that it was fitted to, less the strays."""

    model: str
    fit: Adjusted
    views_px: np.ndarray

    @property
    def camera(self) -> Camera:
        return self.fit.bundle.cameras[0]


def solve_lens(views_px: np.ndarray, board: Board, size_px: tuple[int, int]) -> Lens:
    """`views_px` is (views, corners, 2)."""
    # A fisheye's polynomial can imitate any lens, so it gives every model its starting poses.
    start = adjust(_first_guess(views_px, board, size_px), board.points_mm, views_px[None]).bundle
    misses_px = np.array(
        [_misses_px(start.cameras[0], board, *each) for each in zip(start.poses, views_px, strict=True)]
    )
    strays = misses_px > np.maximum(_STRAY_PX, _STRAY_MEDIANS * np.nanmedian(misses_px, axis=1, keepdims=True))
    views_px, lenses = np.where(strays[..., None], np.nan, views_px), []
    for name, (projection, terms) in _MODELS.items():
        camera = start.cameras[0]
        if projection == "pinhole":
            camera = camera.model_copy(update={"projection": projection, "distortion": (0.0,) * 5})
        bundle = replace(start, cameras=(camera,), free_terms=(terms,))
        lenses.append(Lens(name, adjust(bundle, board.points_mm, views_px[None]), views_px))
    errors_px = np.array([lens.fit.held_out_errors_px for lens in lenses])
    # The simplest that the best does not beat by a margin, and by two standard errors
    losses_px = errors_px - errors_px[errors_px.mean(axis=1).argmin()]
    chance_px = 2 * losses_px.std(axis=1, ddof=1) / np.sqrt(len(views_px))
    return lenses[np.argmax(losses_px.mean(axis=1) <= np.maximum(chance_px, _MARGIN * errors_px.mean(axis=1)))]


def board_pose(camera: Camera, board: Board, corners_px: np.ndarray) -> np.ndarray:
    """The (4, 4) camera-from-board transform."""
    visible = seen(corners_px)
    rays = np.ascontiguousarray(camera.rays_from_pixels(corners_px[visible])[:, :2])
    _, rotation, shift = cv2.solvePnP(board.points_mm[visible], rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(rotation)[0], shift.ravel()
    return pose


def ideal_camera(size_px: tuple[int, int], focal_widths: float) -> Camera:
    focal_px, (width, height) = focal_widths * max(size_px), size_px
    centre_px = (width - 1) / 2, (height - 1) / 2
    return Camera(
        size_px=size_px, focal_px=(focal_px,) * 2, centre_px=centre_px, projection="fisheye", distortion=(0,) * 4
    )


def _misses_px(camera: Camera, board: Board, pose: np.ndarray, view_px: np.ndarray) -> np.ndarray:
    return np.linalg.norm(camera.pixels_from_points(board.points_mm @ pose[:3, :3].T + pose[:3, 3]) - view_px, axis=1)


def _first_guess(views_px: np.ndarray, board: Board, size_px: tuple[int, int]) -> Bundle:
    def miss_px(camera: Camera, view_px: np.ndarray) -> float:
        return float(np.nanmean(_misses_px(camera, board, board_pose(camera, board, view_px), view_px)))

    some_px = views_px[:: max(1, len(views_px) // 6)]
    guesses = (ideal_camera(size_px, widths) for widths in _FOCAL_GUESSES)
    camera = min(guesses, key=lambda guess: sum(miss_px(guess, view_px) for view_px in some_px))
    return Bundle((camera,), (2,), np.array([board_pose(camera, board, each) for each in views_px]), np.eye(4))
