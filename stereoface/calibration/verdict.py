"""Whether a solved rig can be trusted. A low RMS is no proof: a wrong rig fits too few poses just as well."""

from dataclasses import dataclass, field
from typing import Literal

import cv2

from stereoface.calibration.rig import BASELINE_RANGE_MM, Rig
from stereoface.calibration.solve import MIN_PAIRS, Solution, solve_rig
from stereoface.calibration.views import Views

_TILT_MORE = "Tilt the board by about 30° to each side, up and down, and bring it close."
_HOLD_STILL = "Keep the board flat and hold it still."


@dataclass(frozen=True)
class Limits:
    """`error_px` is for 640 pixels across; finer sensors are allowed as much in angle."""

    error_px: float
    baseline_uncertainty: float
    focal_uncertainty: float
    tilt_spread_deg: float

    def error_px_for(self, rig: Rig) -> float:
        return self.error_px * max(640, *rig.first.size_px, *rig.second.size_px) / 640


GOOD, FAIR = Limits(0.4, 0.005, 0.01, 25), Limits(1.0, 0.03, 0.04, 12)


@dataclass(frozen=True)
class Calibration:
    """`advice` says what to redo. `solution` holds the figures, even of a rig that was refused."""

    verdict: Literal["good", "fair", "refused"]
    advice: str
    views: Views = field(repr=False)
    solution: Solution | None = field(default=None, repr=False)

    @property
    def rig(self) -> Rig | None:
        """None if refused, so that a bad one cannot be saved."""
        if self.verdict == "refused" or self.solution is None:
            return None
        return self.solution.rig.model_copy(update={"rotate_deg": self.views.rotate_deg})

    @property
    def pairs_used(self) -> int:
        return int(self.solution.used.sum()) if self.solution else 0

    @property
    def epipolar_error_px(self) -> float | None:
        return self.solution.epipolar_error_px if self.solution else None


def calibration_from_views(views: Views) -> Calibration:
    if (found := len(views.names)) < MIN_PAIRS:
        advice = f"Only {found} pairs show the board, and {MIN_PAIRS} are needed. Take more. {_TILT_MORE}"
        return Calibration("refused", advice, views)
    try:
        solution = solve_rig(views.corners_px, views.board, views.sizes_px)
    except (ValueError, cv2.error):
        low_mm, high_mm = BASELINE_RANGE_MM
        advice = (
            f"No rig with cameras {low_mm:g}-{high_mm:g} mm apart fits these views. "
            f"Check that the sources are two different cameras, and check --square-mm. {_TILT_MORE}"
        )
        return Calibration("refused", advice, views)
    if faults := _faults(solution, FAIR):
        return Calibration("refused", faults, views, solution)
    faults = _faults(solution, GOOD)
    return Calibration("fair" if faults else "good", faults, views, solution)


def _faults(solution: Solution, limits: Limits) -> str:
    faults = []
    if solution.used.sum() < MIN_PAIRS:
        faults.append(f"Only {solution.used.sum()} pairs agree with each other. {_HOLD_STILL}")
    elif not solution.epipolar_error_px <= limits.error_px_for(solution.rig):
        faults.append(f"Held-out views disagree by {solution.epipolar_error_px:.2f} px. {_HOLD_STILL}")
    if not solution.focal_uncertainty <= limits.focal_uncertainty or solution.tilt_spread_deg < limits.tilt_spread_deg:
        faults.append(f"The focal length is uncertain by {solution.focal_uncertainty:.1%}. {_TILT_MORE}")
    if not solution.baseline_uncertainty <= limits.baseline_uncertainty:
        faults.append(
            f"The baseline is uncertain by {solution.baseline_uncertainty:.1%}. "
            "Take more pairs, near and far, with the board still."
        )
    return " ".join(faults)
