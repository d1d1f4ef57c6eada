"""A calibration as one self-contained HTML page."""

import base64
from pathlib import Path

import cv2
import numpy as np

from stereoface.calibration.corners import seen
from stereoface.calibration.coverage import goals_met, pose_of_pair
from stereoface.calibration.rectification import Rectification
from stereoface.calibration.solve import Solution
from stereoface.calibration.verdict import FAIR, GOOD, Calibration
from stereoface.calibration.views import Views
from stereoface.capture.turning import turned
from stereoface.pages import load_page


def page_from_calibration(result: Calibration, range_mm: tuple[float, float] | None) -> str:
    """`range_mm` is the nearest and farthest distance at which the rig can judge a face."""
    views, solution = result.views, result.solution
    return load_page(Path(__file__).with_suffix(".html")).render(
        result=result,
        views=views,
        solution=solution,
        limits={"good": GOOD, "fair": FAIR},
        range_mm=range_mm,
        goals=goals_met([pose_of_pair(views, pair_px) for pair_px in views.pairs_px]),
        outlines=[[_outline(pair_px[side]) for pair_px in views.pairs_px] for side in range(len(views.sizes_px))],
        rectified=_rectified_pair(views, solution) if solution else None,
    )


def _outline(corners_px: np.ndarray) -> str:
    hull_px = cv2.convexHull(corners_px[seen(corners_px)]).reshape(-1, 2)
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in hull_px)


def _rectified_pair(views: Views, solution: Solution) -> str:
    example = min(views.examples, key=lambda index: solution.errors_px[index])
    rectification = Rectification.of(solution.rig, max_side_px=1280)
    left, right = (turned(each, rectification.turn_deg) for each in rectification.views(*views.examples[example]))
    x, y, width, height = cv2.boundingRect(left | right)
    pair = np.hstack([each[y : y + (height or len(left)), x : x + (width or left.shape[1])] for each in (left, right)])
    ruled = cv2.cvtColor(cv2.resize(pair, (1200, 1200 * len(pair) // pair.shape[1] + 1)), cv2.COLOR_GRAY2BGR)
    ruled[12::24] = (60, 200, 60)
    return "data:image/jpeg;base64," + base64.b64encode(cv2.imencode(".jpg", ruled)[1]).decode()
