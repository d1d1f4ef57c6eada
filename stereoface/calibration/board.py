"""The checkerboard, and finding its corners."""

import re
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stereoface.errors import StereofaceError

_CORNER_RANGE = (3, 50)
_SQUARE_RANGE_MM = (2.0, 500.0)
_SEARCH_SIDE_PX = 1280  # larger images are searched at this size, and refined at their own


@dataclass(frozen=True)
class Board:
    """Counted in inner corners, where four squares meet: 10×7 squares are a 9×6 board."""

    columns: int = 9
    rows: int = 6
    square_mm: float = 25.0

    def __post_init__(self) -> None:
        fewest, most = _CORNER_RANGE
        if not (fewest <= self.columns <= most and fewest <= self.rows <= most):
            raise StereofaceError(f"Expected {fewest} to {most} inner corners each way, got {self}.")
        low_mm, high_mm = _SQUARE_RANGE_MM
        if not low_mm <= self.square_mm <= high_mm:
            raise StereofaceError(
                f"Expected squares of {low_mm:g} to {high_mm:g} mm, got {self.square_mm:g}. Measure one in millimetres."
            )

    def __str__(self) -> str:
        return f"{self.columns}x{self.rows}"

    @classmethod
    def parse(cls, text: str, square_mm: float) -> Self:
        match = re.fullmatch(r"\s*(\d{1,4})\s*[xX×*]\s*(\d{1,4})\s*", text)
        if not match:
            raise StereofaceError(f"Expected the board's inner corners, such as 9x6, got {text!r}.")
        return cls(int(match[1]), int(match[2]), square_mm)

    @property
    def points_mm(self) -> np.ndarray:
        """(rows · columns, 3), row by row."""
        y, x = np.mgrid[: self.rows, : self.columns].reshape(2, -1)
        return (np.column_stack([x, y, 0 * x]) * self.square_mm).astype(np.float32)

    @property
    def orderings(self) -> list[np.ndarray]:
        """Every order in which a detector might list the corners."""
        grid = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        grids = [grid, grid.T] if self.rows == self.columns else [grid]
        return [each[::down, ::across].ravel() for each in grids for down in (1, -1) for across in (1, -1)]


def find_corners(image: np.ndarray, board: Board) -> np.ndarray | None:
    """The board's (rows · columns, 2) corners in a BGR image, or None unless all are in view."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    scale = min(1.0, _SEARCH_SIDE_PX / max(grey.shape))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    size = (board.columns, board.rows)
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    found, corners = cv2.findChessboardCorners(small, size, flags=flags)
    if not found:  # the sector-based search is several times slower, and finds other boards
        found, corners = cv2.findChessboardCornersSB(small, size)
    if not found or _pattern_goes_on(small, corners, board):
        return None
    grid_px = (corners.reshape(board.rows, board.columns, 2) + 0.5) / scale - 0.5
    spacing_px = min(np.linalg.norm(np.diff(grid_px, axis=axis), axis=2).min() for axis in (0, 1))
    reach_px = int(np.clip(0.35 * spacing_px, 2, 11 / scale))
    criteria = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.01)
    return cv2.cornerSubPix(grey, grid_px.reshape(-1, 1, 2), (reach_px,) * 2, (-1, -1), criteria).reshape(-1, 2)


def _pattern_goes_on(grey: np.ndarray, corners_px: np.ndarray, board: Board) -> bool:
    """Whether the corners are only part of a larger board, and so may be another part in the other view."""
    image_from_board = cv2.findHomography(board.points_mm[:, :2] / board.square_mm, corners_px)[0]
    if image_from_board is None:
        return True
    # One sample in each square, and a ring of samples just beyond the outermost squares.
    columns, rows = (np.r_[-1.25, np.arange(count + 1) - 0.5, count + 0.25] for count in (board.columns, board.rows))
    places_px = cv2.perspectiveTransform(np.dstack(np.meshgrid(columns, rows)), image_from_board)
    squares = cv2.remap(grey, places_px.astype(np.float32), None, cv2.INTER_LINEAR).astype(float)
    contrast = np.abs(np.diff(squares[2:-2, 2:-2])).mean()
    ring = squares[0], squares[-1], squares[:, 0], squares[:, -1]
    steps = (np.diff(side[1:-1]) * (-1) ** np.arange(len(side) - 3) for side in ring)
    return any(abs(np.median(step)) > contrast / 2 for step in steps)
