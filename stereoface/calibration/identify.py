"""Working out which board an image shows."""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np

from stereoface.calibration.board import Board, Markers
from stereoface.calibration.corners import BY_SQUARES, SEARCH_SIDE_PX, checker_corners, grown_by_one, shrunk_to

# Each of OpenCV's smaller dictionaries is the start of the largest of its family.
_DICTIONARIES = (*(f"DICT_{n}X{n}_1000" for n in range(4, 8)), "DICT_ARUCO_ORIGINAL", "DICT_APRILTAG_36h11")
_MIN_MARKERS = 10
_SQUARES_ACROSS = range(4, 61)
_MAX_MISS_SQUARES = 0.3


def charuco_in(image: np.ndarray, square_mm: float) -> Board | None:
    """As many rows as the markers in view show, so part of a board may give too few."""
    grey = shrunk_to(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 2 * SEARCH_SIDE_PX)[0]
    detector = cv2.aruco.ArucoDetector(
        [cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, n)) for n in _DICTIONARIES]
    )
    quads, numbers, _, families = detector.detectMarkersMultiDict(grey)
    if numbers is None or (counts := np.bincount(families.ravel(), minlength=1)).max() < _MIN_MARKERS:
        return None
    own = families.ravel() == counts.argmax()
    quads_px, numbers = np.array(quads, float).reshape(-1, 4, 2)[own], numbers.ravel()[own]
    layouts = list(itertools.product(_SQUARES_ACROSS, (False, True)))
    neighbours = _neighbours(quads_px)
    fits = [_fit(*neighbours, _places(numbers, *layout)) for layout in layouts]
    best = min(range(len(fits)), key=lambda index: fits[index][0])
    (miss, share, rows), (across, in_first_square) = fits[best], layouts[best]
    if miss > _MAX_MISS_SQUARES or rows not in _SQUARES_ACROSS:
        return None
    rows += rows % 2 if in_first_square else 0
    markers = Markers(_DICTIONARIES[counts.argmax()], round(share, 2), in_first_square)
    return Board(across - 1, rows - 1, square_mm, markers)


def checkerboard_in(image: np.ndarray, square_mm: float) -> Board | None:
    """Only a board that lies well inside the image, since one that is cut off looks like a smaller one."""
    grey = shrunk_to(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), SEARCH_SIDE_PX)[0]
    found, _, grid = cv2.findChessboardCornersSBWithMeta(grey, (3, 3), cv2.CALIB_CB_LARGER)
    if not found:
        return None
    # That search also takes the board's edge for a line or two of corners.
    sizes = {tuple(sorted(np.subtract(grid.shape, extra).tolist())) for extra in itertools.product(range(3), repeat=2)}
    for rows, columns in sorted(sizes, key=math.prod, reverse=True):
        if rows in _SQUARES_ACROSS and columns in _SQUARES_ACROSS:
            board = Board(columns, rows, square_mm)
            if (corners_px := checker_corners(grey, board, BY_SQUARES[-1:])) is not None:
                beyond_px = grown_by_one(corners_px.reshape(rows, columns, 2))
                return board if ((beyond_px >= 0) & (beyond_px < grey.shape[::-1])).all() else None
    return None


def readings(given: Board) -> list[Board]:
    """What a size may mean: inner corners, as it should, or squares."""
    fewer = min(given.columns, given.rows) > 3
    return [given, replace(given, columns=given.columns - 1, rows=given.rows - 1)] if fewer else [given]


def _places(numbers: np.ndarray, across: int, in_first_square: bool) -> np.ndarray:
    """The (column, row) of each marker's square. They are numbered row by row."""
    rows, columns = np.divmod(np.arange(2 * across), across)
    two_rows = np.column_stack([columns, rows])[(rows + columns) % 2 != in_first_square]
    return two_rows[numbers % across] + np.outer(numbers // across, (0, 2))


def _neighbours(quads_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's three nearest, and their offsets in its own axes, so that no lens can bend the answer."""
    centres_px = quads_px.mean(axis=1)
    axes_px = np.stack([quads_px[:, 1] - quads_px[:, 0], quads_px[:, 3] - quads_px[:, 0]], axis=2)
    nearest = np.linalg.norm(centres_px[:, None] - centres_px, axis=2).argsort(axis=1)[:, 1:4]
    return nearest, (centres_px[nearest] - centres_px[:, None]) @ np.linalg.inv(axes_px).transpose(0, 2, 1)


def _fit(nearest: np.ndarray, offsets: np.ndarray, places: np.ndarray) -> tuple[float, float, int]:
    """How far markers miss this layout, in squares; their side over a square's; and the rows that they span."""
    steps = places[nearest] - places[:, None]
    share = float(np.median(np.linalg.norm(steps, axis=2) / (np.linalg.norm(offsets, axis=2) + 1e-9)).clip(0.3, 0.95))
    misses = np.linalg.norm(share * offsets - steps, axis=2)
    # A stray marker in the room, or a misread one, must not add rows.
    rows = places[misses.min(axis=1) < _MAX_MISS_SQUARES, 1].max(initial=0) + 1
    return float(np.quantile(misses, 0.75)), share, int(rows)
