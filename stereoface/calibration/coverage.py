"""Which of the poses that pin a rig down have been seen. Left and right are the holder's, who faces the cameras."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.calibration.corners import seen
from stereoface.calibration.lenses import board_pose, ideal_camera
from stereoface.calibration.views import Views
from stereoface.capture.turning import turned_points, turned_size, turned_vectors

_EDGE, _TILT_DEG, _SIZE_RATIO = 0.45, 20.0, 1.15


@dataclass(frozen=True)
class Pose:
    """`place` is (x, y) from −1 to 1 across the room that the board has in both upright images.

    `facing_deg` is how far it faces away from the camera along x and y. `size` is a square's side, in image widths.
    """

    place: np.ndarray
    facing_deg: np.ndarray
    size: float


@dataclass(frozen=True)
class Goal:
    """`met_by` is given a pose, and the median size of those seen."""

    group: str
    name: str
    instruction: str
    met_by: Callable[[Pose, float], bool]


GOALS = (
    Goal("tilt", "left", "turn the board to face your left", lambda pose, _: pose.facing_deg[0] > _TILT_DEG),
    Goal("tilt", "right", "turn the board to face your right", lambda pose, _: pose.facing_deg[0] < -_TILT_DEG),
    Goal("tilt", "up", "tip the board to face upwards", lambda pose, _: pose.facing_deg[1] < -_TILT_DEG),
    Goal("tilt", "down", "tip the board to face downwards", lambda pose, _: pose.facing_deg[1] > _TILT_DEG),
    Goal("position", "left", "move the board to your left", lambda pose, _: pose.place[0] > _EDGE),
    Goal("position", "right", "move the board to your right", lambda pose, _: pose.place[0] < -_EDGE),
    Goal("position", "high", "hold the board higher", lambda pose, _: pose.place[1] < -_EDGE),
    Goal("position", "low", "hold the board lower", lambda pose, _: pose.place[1] > _EDGE),
    Goal("distance", "near", "bring the board closer", lambda pose, usual: pose.size > usual * _SIZE_RATIO),
    Goal("distance", "far", "take the board further back", lambda pose, usual: pose.size < usual / _SIZE_RATIO),
)


def pose_of_pair(views: Views, pair_px: np.ndarray) -> Pose:
    """Rough, since the lens is not yet known. Foreshortening gives a tilt whatever the focal length."""
    turn_deg, before, after = views.rotate_deg, [], []
    for corners_px, size_px in zip(pair_px, views.sizes_px, strict=True):
        shares = turned_points(corners_px[seen(corners_px)], size_px, turn_deg) / turned_size(size_px, turn_deg)
        before.append(shares.min(axis=0))
        after.append(1 - shares.max(axis=0))
    room_before, room_after = np.min(before, axis=0), np.min(after, axis=0)
    camera = ideal_camera(views.sizes_px[0], 0.8)
    pose = board_pose(camera, views.board, pair_px[0])
    middle_mm = pose[:3, :3] @ views.board.points_mm[seen(pair_px[0])].mean(axis=0) + pose[:3, 3]
    sight = middle_mm / np.linalg.norm(middle_mm)
    facing = cv2.Rodrigues(np.cross(sight, (0, 0, 1)))[0] @ pose[:3, 2] * -np.sign(pose[:3, 2] @ sight)
    return Pose(
        (room_before - room_after) / (room_before + room_after + 1e-9),
        np.degrees(np.arcsin(turned_vectors(facing[:2], turn_deg).clip(-1, 1))),
        float(0.8 * views.board.square_mm / np.linalg.norm(middle_mm)),
    )


def goals_met(poses: Sequence[Pose]) -> dict[Goal, bool]:
    usual = float(np.median([pose.size for pose in poses])) if poses else 0.0
    return {goal: any(goal.met_by(pose, usual) for pose in poses) for goal in GOALS}
