"""The pairs to calibrate from."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from stereoface.calibration.board import Board
from stereoface.calibration.corners import seen
from stereoface.calibration.rig import describe_sizes
from stereoface.capture.frame import StereoFrame
from stereoface.capture.turning import Turn
from stereoface.errors import SourceError


@dataclass
class Views:
    """`examples` holds a few pairs by their index, blanked outside the board so that nobody's face is kept."""

    board: Board
    rotate_deg: Turn = 0
    sizes_px: tuple[tuple[int, int], ...] = ()
    names: list[str | int] = field(default_factory=list)
    pairs_px: list[np.ndarray] = field(default_factory=list)
    examples: dict[int, tuple[np.ndarray, ...]] = field(default_factory=dict)

    @property
    def corners_px(self) -> np.ndarray:
        """(2 cameras, pairs, corners, 2)."""
        return np.stack(self.pairs_px, axis=1)

    def add(self, frame: StereoFrame, pair_px: np.ndarray) -> None:
        self.sizes_px = self.sizes_px or frame.sizes_px
        if frame.sizes_px != self.sizes_px:
            raise SourceError(
                f"Frame {frame.name} is {describe_sizes(frame.sizes_px)}, but earlier ones are "
                f"{describe_sizes(self.sizes_px)}. Calibrate from images of one size."
            )
        if len(self.names) in (0, 2, 4, 5):
            self.examples[len(self.names)] = tuple(map(_only_board, (frame.first, frame.second), pair_px))
        self.names.append(frame.name)
        self.pairs_px.append(pair_px)


def _only_board(image: np.ndarray, corners_px: np.ndarray) -> np.ndarray:
    visible_px = corners_px[seen(corners_px)]
    outline_px = cv2.convexHull((visible_px + 0.08 * (visible_px - visible_px.mean(axis=0))).astype(np.int32))
    inside = cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), outline_px, 1)
    return cv2.copyTo(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), inside, np.zeros_like(inside))
