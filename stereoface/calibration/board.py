"""The printed board: a checkerboard, or a ChArUco board, which has a marker in each white square."""

import re
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stereoface.errors import StereofaceError

_CORNER_RANGE = (3, 60)
_SQUARE_RANGE_MM = (2.0, 500.0)


@dataclass(frozen=True)
class Markers:
    """`dictionary` is OpenCV's name. `share` is a marker's side over a square's.

    `in_first_square` is true of the boards with an even number of rows that OpenCV drew before 4.6.
    """

    dictionary: str = "DICT_4X4_1000"
    share: float = 0.75
    in_first_square: bool = False


@dataclass(frozen=True)
class Board:
    """Counted in inner corners, where four squares meet: 10×7 squares are a 9×6 board."""

    columns: int = 9
    rows: int = 6
    square_mm: float = 25.0
    markers: Markers | None = None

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
        if self.markers:
            return [grid.ravel()]
        grids = [grid, grid.T] if self.rows == self.columns else [grid]
        return [each[::down, ::across].ravel() for each in grids for down in (1, -1) for across in (1, -1)]

    def describe(self) -> str:
        kind = (
            f"ChArUco board of {self.markers.dictionary[5:].removesuffix('_1000')} markers"
            if self.markers
            else "checkerboard"
        )
        return f"{kind} with {self} inner corners ({self.columns + 1}x{self.rows + 1} squares)"

    def as_charuco(self) -> cv2.aruco.CharucoBoard:
        assert self.markers, "a board with markers"
        dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, self.markers.dictionary))
        squares = self.columns + 1, self.rows + 1
        charuco = cv2.aruco.CharucoBoard(squares, self.square_mm, self.markers.share * self.square_mm, dictionary)
        charuco.setLegacyPattern(self.markers.in_first_square)
        return charuco
