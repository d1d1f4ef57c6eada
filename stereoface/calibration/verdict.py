"""Calibrating, and saying whether the result can be trusted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import cv2

from stereoface.calibration.board import Board
from stereoface.calibration.rig import BASELINE_RANGE_MM, Rig
from stereoface.calibration.solve import Solution, solve_rig
from stereoface.calibration.views import collect_views
from stereoface.capture.frame import StereoFrame

MIN_PAIRS = 6
_TILT_MORE = "Tilt the board by about 30° to each side, up and down, and bring it close."


@dataclass(frozen=True)
class Calibration:
    """`rig` is None if refused, so that a bad one cannot be saved. `advice` says what to do better."""

    verdict: Literal["good", "fair", "refused"]
    advice: str
    rig: Rig | None = None
    pairs_used: int = 0
    epipolar_error_px: float | None = None


def calibrate(
    frames: Iterable[StereoFrame], board: Board, coach: Callable[[str], None] = lambda _: None
) -> Calibration:
    """Solve for the rig that took `frames` of `board`. `coach` is told after each frame what to do next."""
    views = collect_views(frames, board, coach)
    found = views.corners_px.shape[1]
    if found < MIN_PAIRS:
        advice = f"Only {found} pairs show the whole board, and {MIN_PAIRS} are needed. Take more. {_TILT_MORE}"
        return Calibration("refused", advice)
    try:
        solution = solve_rig(views.corners_px, board, views.sizes_px, MIN_PAIRS)
    except (ValueError, cv2.error):
        low_mm, high_mm = BASELINE_RANGE_MM
        advice = (
            f"No rig with cameras {low_mm:g}-{high_mm:g} mm apart fits these views. "
            f"Check that the sources are two different cameras, and check --square-mm. {_TILT_MORE}"
        )
        return Calibration("refused", advice)
    figures = solution.pairs_used, solution.epipolar_error_px
    if faults := _faults(solution, min_tilt_deg=12, max_error_px=1.0, max_uncertainty=0.03):
        return Calibration("refused", faults, None, *figures)
    faults = _faults(solution, min_tilt_deg=25, max_error_px=0.4, max_uncertainty=0.01)
    return Calibration("fair" if faults else "good", faults, solution.rig, *figures)


def _faults(solution: Solution, min_tilt_deg: float, max_error_px: float, max_uncertainty: float) -> str:
    """`max_error_px` is for 640 pixels across; finer sensors are allowed as much in angle."""
    hold_still = "Keep the board flat and hold it still."
    max_error_px *= max(1, max(solution.rig.second.size_px) / 640)
    faults = []
    if solution.pairs_used < MIN_PAIRS:
        faults.append(f"Only {solution.pairs_used} pairs agree with each other. {hold_still}")
    elif solution.epipolar_error_px > max_error_px:
        faults.append(f"The views disagree by {solution.epipolar_error_px:.2f} px. {hold_still}")
    if not solution.focal_uncertainty <= max_uncertainty or solution.tilt_spread_deg < min_tilt_deg:
        faults.append(f"The poses are too alike to fix the focal length. {_TILT_MORE}")
    return " ".join(faults)
