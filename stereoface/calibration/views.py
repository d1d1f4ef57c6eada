"""Picking the pairs to calibrate from, out of images, a video or live cameras."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from stereoface.calibration.board import Board, find_corners
from stereoface.calibration.rig import describe_sizes
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.errors import SourceError

MAX_PAIRS = 100  # more add time, not accuracy
LIVE_PAIRS = 20
LIVE_LIMIT_S = 180.0
# As shares of the image's width
_NEW_POSE, _STILL = 0.05, 0.004


@dataclass(frozen=True)
class Views:
    """`corners_px` is (2 cameras, pairs, corners, 2)."""

    corners_px: np.ndarray
    sizes_px: tuple[tuple[int, int], ...]


def collect_views(frames: Iterable[StereoFrame], board: Board, coach: Callable[[str], None]) -> Views:
    """Every still with the board in both views; from video and cameras, only poses not seen before."""
    kept: list[np.ndarray] = []
    previous, sizes_px, frame_count, start_s = None, None, 0, time.monotonic()
    for frame in frames:
        frame_count += 1
        live, width_px = frame.origin is Origin.LIVE, frame.first.shape[1]
        pair = _find_pair(frame, board)
        if pair is None:
            advice = "show the whole board to both cameras"
        elif frame.sizes_px != (sizes_px := sizes_px or frame.sizes_px):
            raise SourceError(
                f"Frame {frame.name} is {describe_sizes(frame.sizes_px)}, but earlier ones are "
                f"{describe_sizes(sizes_px)}. Calibrate from images of one size."
            )
        elif frame.origin is not Origin.STILL and any(
            _moved_px(pair, each, board) < _NEW_POSE * width_px for each in kept
        ):
            advice = "move the board and tilt it another way"
        elif live and (previous is None or _moved_px(pair, previous, board) > _STILL * width_px):
            advice = "hold still"
        else:
            kept.append(pair)
            advice = "good"
        previous = pair
        coach(f"{len(kept)} of {LIVE_PAIRS} pairs: {advice}" if live else f"{len(kept)} pairs in {frame_count} frames")
        if len(kept) >= (LIVE_PAIRS if live else MAX_PAIRS) or (live and time.monotonic() - start_s > LIVE_LIMIT_S):
            break
    # A wrong size is now and then found by chance, so a stray pair or two is no sign of the right one.
    if sizes_px is None or len(kept) < min(3, frame_count / 2):
        raise SourceError(
            f"A {board} board is in both views of {len(kept)} of {frame_count} frames. Check --board: it counts "
            "inner corners, one fewer than the squares each way. All of the board must be in view."
        )
    return Views(np.stack(kept, axis=1), sizes_px)


def _find_pair(frame: StereoFrame, board: Board) -> np.ndarray | None:
    first = find_corners(frame.first, board)
    second = None if first is None else find_corners(frame.second, board)
    return None if first is None or second is None else np.stack([first, second])


def _moved_px(pair: np.ndarray, other: np.ndarray, board: Board) -> float:
    """By the corner that moved most, so that a tilt on the spot counts."""
    return float(np.linalg.norm(pair[0][board.orderings] - other[0], axis=2).max(axis=1).min())
