"""Finding a known board's corners in an image."""

from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np

from stereoface.calibration.board import Board

SEARCH_SIDE_PX = 1280  # larger images are searched at this size, and refined at their own
MIN_CORNERS = 12
_Search = tuple[int, Callable[[np.ndarray, tuple[int, int]], tuple[bool, np.ndarray]]]
_FLAGS = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
_find_by_squares = partial(cv2.findChessboardCorners, flags=_FLAGS)
BY_SQUARES = (640, _find_by_squares), (SEARCH_SIDE_PX, _find_by_squares)
# The sector-based search is several times slower, finds other boards, and can take a board's edge for corners.
_SEARCHES = (*BY_SQUARES, (SEARCH_SIDE_PX, cv2.findChessboardCornersSB))
_REFINE = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.01)


def find_corners(image: np.ndarray, board: Board) -> np.ndarray | None:
    """The (rows · columns, 2) corners in a BGR image. Only a ChArUco board may have hidden ones, which are NaN."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return _charuco_corners(grey, board) if board.markers else checker_corners(grey, board)


def seen(corners_px: np.ndarray) -> np.ndarray:
    return ~np.isnan(corners_px[..., 0])


def shrunk_to(grey: np.ndarray, side_px: int) -> tuple[np.ndarray, float]:
    scale = min(1.0, side_px / max(grey.shape))
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), scale


def checker_corners(grey: np.ndarray, board: Board, searches: tuple[_Search, ...] = _SEARCHES) -> np.ndarray | None:
    # A small image is the same at every size, and is not searched the same way twice.
    for side_px, search in dict.fromkeys((min(side_px, max(grey.shape)), search) for side_px, search in searches):
        small, scale = shrunk_to(grey, side_px)
        found, corners = search(small, (board.columns, board.rows))
        if found:
            break
    if not found:
        return None
    grid_px = (corners.reshape(board.rows, board.columns, 2) + 0.5) / scale - 0.5
    if not _is_whole_board(grey, grid_px):
        return None
    spacing_px = min(np.linalg.norm(np.diff(grid_px, axis=axis), axis=2).min() for axis in (0, 1))
    reach_px = int(np.clip(0.35 * spacing_px, 2, 11 * max(1, max(grey.shape) / SEARCH_SIDE_PX)))
    return cv2.cornerSubPix(grey, grid_px.reshape(-1, 1, 2), (reach_px,) * 2, (-1, -1), _REFINE).reshape(-1, 2)


def _charuco_corners(grey: np.ndarray, board: Board) -> np.ndarray | None:
    found_px, numbers, *_ = _charuco_detector(board).detectBoard(grey)
    if numbers is None or len(numbers) < MIN_CORNERS:
        return None
    if min(len(np.unique(each)) for each in np.divmod(numbers, board.columns)) < 3:
        return None  # corners along one edge cannot fix a pose
    corners_px = np.full((board.rows * board.columns, 2), np.nan, np.float32)
    corners_px[numbers.ravel()] = found_px.reshape(-1, 2)
    return corners_px


@lru_cache(maxsize=4)
def _charuco_detector(board: Board) -> cv2.aruco.CharucoDetector:
    return cv2.aruco.CharucoDetector(board.as_charuco())


def grown_by_one(grid_px: np.ndarray) -> np.ndarray:
    """(rows, columns, 2) corners with a ring added: the outer corners of the outermost squares."""
    return np.pad(grid_px, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")


def _is_whole_board(grey: np.ndarray, grid_px: np.ndarray) -> bool:
    """Asked for too few corners, the searches give part of a board, or skip lines; and other ones in each view."""
    ringed_px = grown_by_one(grid_px)
    down_px, across_px = np.gradient(ringed_px, axis=(0, 1))
    parity = (-1.0) ** np.indices(ringed_px.shape[:2]).sum(axis=0)

    def squares(down: float, across: float) -> list[np.ndarray]:
        """The four round each corner, so far into them, with a sign that makes all corners alike."""
        places_px = (ringed_px + y * down_px + x * across_px for y in (-down, down) for x in (-across, across))
        return [parity * cv2.remap(grey, each.astype(np.float32), None, cv2.INTER_LINEAR) for each in places_px]

    def saddles(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
        return ((a + d - b - c) / 2)[1:-1, 1:-1]

    a, b, c, d = squares(0.3, 0.3)
    contrast = np.median(saddles(a, b, c, d)) or np.inf
    alternates = np.quantile(saddles(a, b, c, d) / contrast, 0.05) > 0.1
    # A grid of knight's moves alternates too, but its lines are not the squares' edges.
    on_edges = all(np.median(saddles(*squares(*each))) / contrast > 0.5 for each in ((0.15, 0.45), (0.45, 0.15)))
    beyond = (a - b)[0], (d - c)[-1], (a - c)[:, 0], (d - b)[:, -1]
    goes_on = any(np.quantile(side[1:-1] / contrast, 0.2) > 0.5 for side in beyond)
    return bool(alternates and on_edges and not goes_on)
