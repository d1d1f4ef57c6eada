"""Coaching someone with a board before live cameras: which frames to keep, what to ask for, and when to stop."""

from collections import deque
from dataclasses import dataclass, field
from itertools import groupby

import cv2
import numpy as np

from stereoface.calibration.corners import seen
from stereoface.calibration.coverage import GOALS, Goal, Pose, goals_met, pose_of_pair
from stereoface.calibration.verdict import GOOD, calibration_from_views
from stereoface.calibration.views import Views
from stereoface.capture.frame import StereoFrame

_FEWEST_PAIRS, _PAIRS_WITHOUT_COVERAGE, _MOST_PAIRS = 10, 20, 40
_NEW_POSE = 0.04  # of the image's width, by the corner that moved most
_STILL_PER_S, _JITTER = 0.02, 0.001  # likewise
_MAX_EDGE_PX, _MAX_EDGE_SQUARES = 3.0, 0.2  # an edge is blurred if it is wider than both
_PATIENCE_S = 8.0  # a goal may be out of reach, so the next gets its turn
_WORTHWHILE_GAIN, _GAIN_PAIRS = 1.15, 4


@dataclass(frozen=True)
class Guidance:
    """What to show while calibrating. `met` is empty for files, and `goal` is what is being asked for, if anything."""

    pairs: int
    advice: str
    met: dict[Goal, bool] = field(default_factory=dict)
    goal: Goal | None = None
    pair_px: np.ndarray | None = field(default=None, repr=False, compare=False)  # the corners in this frame

    def __str__(self) -> str:
        lines = [f"{self.pairs} pairs: {self.advice}"]
        for group, goals in groupby(self.met, lambda goal: goal.group):
            boxes = (f"[{'x' if self.met[goal] else ' '}] {goal.name:<6}" for goal in goals)
            lines.append(f"{group:>10}  {' '.join(boxes)}".rstrip())
        return "\n".join(lines)


class Guide:
    """Adds to `views` only the pairs that are still, sharp and new. `done` is set when more would not help."""

    def __init__(self, views: Views) -> None:
        self.done = False
        self._views = views
        self._poses: list[Pose] = []
        self._previous: tuple[np.ndarray, float] | None = None
        self._queue, self._asked_s = deque(GOALS), -np.inf
        self._doubts: list[float] = []

    def see(self, frame: StereoFrame, pair_px: np.ndarray | None) -> Guidance:
        now_s = frame.now_s()
        trouble = "show the whole board to both cameras" if pair_px is None else self._consider(frame, pair_px, now_s)
        self._previous = None if pair_px is None else (pair_px, now_s)
        met = goals_met(self._poses)
        if all(met.values()):
            advice = trouble or "hold the board in a new place, with a new tilt"
            return Guidance(len(self._poses), advice, met, None, pair_px)
        while met[self._queue[0]] or now_s - self._asked_s > _PATIENCE_S:
            self._queue.rotate(-1 if self._asked_s > -np.inf else 0)
            self._asked_s = now_s
        goal = self._queue[0]
        return Guidance(len(self._poses), trouble or f"{goal.instruction}, then hold still", met, goal, pair_px)

    def _consider(self, frame: StereoFrame, pair_px: np.ndarray, now_s: float) -> str | None:
        """Keep the pair if it is worth it. Returns what the holder must put right, if anything."""
        if not is_new(self._views, pair_px) or self._previous is None:
            return None
        before_px, before_s = self._previous
        if _moved_px(self._views, pair_px, before_px) / max(frame.first.shape) > _JITTER + _STILL_PER_S * min(
            now_s - before_s, 0.3
        ):
            return None
        if any(map(_blurred, (frame.first, frame.second), pair_px)):
            return "the board is blurred: step back, add light, or focus the cameras"
        self._views.add(frame, pair_px)
        self._poses.append(pose_of_pair(self._views, pair_px))
        self.done = self._enough()
        return None

    def _enough(self) -> bool:
        wanted = _FEWEST_PAIRS if all(goals_met(self._poses).values()) else _PAIRS_WITHOUT_COVERAGE
        if len(self._poses) < wanted:
            return False
        result = calibration_from_views(self._views)
        if result.verdict == "good" and (solution := result.solution):
            shares = (
                solution.baseline_uncertainty / GOOD.baseline_uncertainty,
                solution.focal_uncertainty / GOOD.focal_uncertainty,
            )
            self._doubts.append(max(shares))
            earlier = self._doubts[-1 - _GAIN_PAIRS] if len(self._doubts) > _GAIN_PAIRS else np.inf
            if self._doubts[-1] < 0.5 or earlier < self._doubts[-1] * _WORTHWHILE_GAIN:
                return True
        return len(self._poses) >= _MOST_PAIRS


def is_new(views: Views, pair_px: np.ndarray) -> bool:
    return all(_moved_px(views, pair_px, each) >= _NEW_POSE * max(views.sizes_px[0]) for each in views.pairs_px)


def _moved_px(views: Views, pair_px: np.ndarray, other_px: np.ndarray) -> float:
    """By the corner that moved most, so that a tilt on the spot counts."""
    distances_px = np.linalg.norm(pair_px[0][views.board.orderings] - other_px[0], axis=2)
    if np.isnan(distances_px).all():
        return np.inf
    return float(np.nanmax(distances_px, axis=1).min())


def _blurred(image: np.ndarray, corners_px: np.ndarray) -> bool:
    """An edge's width is its contrast over its steepest slope. Motion blurs one direction only."""
    visible_px = corners_px[seen(corners_px)]
    left, top, width, height = cv2.boundingRect(visible_px.clip(0))
    grey = cv2.cvtColor(image[top : top + height, left : left + width], cv2.COLOR_BGR2GRAY)
    dark, light = np.percentile(grey, (10, 90))
    slope = min(np.percentile(np.abs(cv2.Sobel(grey, cv2.CV_32F, *way)), 99.5) / 8 for way in ((1, 0), (0, 1)))
    square_px = np.sqrt(cv2.contourArea(cv2.convexHull(visible_px)) / len(visible_px))
    return bool(light - dark > slope * max(_MAX_EDGE_PX, _MAX_EDGE_SQUARES * square_px))
