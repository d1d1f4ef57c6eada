"""Frames to a Calibration: settle which board they show, pick the pairs, and solve."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from stereoface.calibration.board import Board
from stereoface.calibration.corners import MIN_CORNERS, find_corners, seen
from stereoface.calibration.guide import Guidance, Guide, is_new
from stereoface.calibration.identify import charuco_in, checkerboard_in, readings
from stereoface.calibration.solve import MIN_PAIRS
from stereoface.calibration.verdict import Calibration, calibration_from_views
from stereoface.calibration.views import Views
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.turning import Turn
from stereoface.errors import CameraLostError, SourceError
from stereoface.helper import Helper

MAX_PAIRS = 100  # more add time, not accuracy
LIVE_LIMIT_S = 180.0
_FRAMES_KEPT = 12  # while the board is still unknown
_log = logging.getLogger(__name__)

Coach = Callable[[Guidance], None]


def calibrate(
    frames: Iterable[StereoFrame], board: Board | float, coach: Coach = lambda _: None, rotate_deg: Turn = 0
) -> Calibration:
    """Solve for the rig that took `frames`. `board` may be just the side of its squares, in millimetres.

    `coach` is told after each frame what to do next. `result.views.board` is the board that was found.
    """
    stream = _within_time(frames)
    found, earlier = _settle_board(stream, board, coach)
    views = Views(found, rotate_deg)
    try:
        _collect(chain(earlier, stream), views, coach)
    except CameraLostError as error:
        if len(views.names) < MIN_PAIRS:
            raise
        _log.warning("%s Solving from the %d pairs so far.", error, len(views.names))
    return calibration_from_views(views)


def _collect(frames: Iterable[StereoFrame], views: Views, coach: Coach) -> None:
    guide = Guide(views)
    with Helper(2) as pool:
        for frame in frames:
            pair_px = _pair(*pool.map(find_corners, (frame.first, frame.second), [views.board] * 2))
            if frame.origin is Origin.LIVE:
                coach(guide.see(frame, pair_px))
            elif pair_px is not None and (frame.origin is Origin.STILL or is_new(views, pair_px)):
                views.add(frame, pair_px)
                coach(Guidance(len(views.names), f"the last in frame {frame.name}"))
            if guide.done or len(views.names) >= MAX_PAIRS:
                return


def _within_time(frames: Iterable[StereoFrame]) -> Iterator[StereoFrame]:
    start_s = None
    for frame in frames:
        start_s = frame.now_s() if start_s is None else start_s
        if frame.origin is Origin.LIVE and frame.now_s() - start_s > LIVE_LIMIT_S:
            return
        yield frame


def _pair(first_px: np.ndarray | None, second_px: np.ndarray | None) -> np.ndarray | None:
    if first_px is None or second_px is None:
        return None
    pair_px = np.stack([first_px, second_px])
    return pair_px if seen(pair_px).all(axis=0).sum() >= min(MIN_CORNERS, len(first_px)) else None


def _settle_board(frames: Iterator[StereoFrame], given: Board | float, coach: Coach) -> tuple[Board, list[StereoFrame]]:
    """The board, and the files that were read to find it. A size that nobody gave must be seen three times."""
    expected = readings(given) if isinstance(given, Board) else []
    square_mm = given.square_mm if isinstance(given, Board) else Board(square_mm=given).square_mm
    earlier: deque[StereoFrame] = deque(maxlen=_FRAMES_KEPT)
    votes: Counter[tuple[int, int]] = Counter()
    for frame in frames:
        # Old frames of a camera would all seem to come at once.
        earlier.extend([frame] * (frame.origin is not Origin.LIVE))
        coach(Guidance(0, "show the whole board to both cameras"))
        for image in (frame.first, frame.second):
            if board := _expected_in(image, expected):
                return board, list(earlier)
            if not (board := charuco_in(image, square_mm) or checkerboard_in(image, square_mm)):
                continue
            if board.markers and (whole := _with_given_rows(board, expected)):
                return whole, list(earlier)
            votes[size := (board.columns, board.rows)] += 1
            if votes[size] >= 3 and size == max(votes, key=lambda each: each[0] * each[1] * (votes[each] > 1)):
                if expected:
                    raise SourceError(f"This is a {board.describe()}, and not {given}. Pass `--board {board}`.")
                return board, list(earlier)
    raise SourceError(
        f"Found no {f'{given} ' if expected else ''}board. All of a checkerboard must be in view of both cameras, "
        "with a white margin. --board counts its inner corners; `stereoface board` makes one to print."
    )


def _expected_in(image: np.ndarray, expected: list[Board]) -> Board | None:
    board = next((each for each in expected if find_corners(image, each) is not None), None)
    # A small ChArUco board can pass for a checkerboard, but its markers spoil the corners.
    return board if board and (board.markers or not charuco_in(image, board.square_mm)) else None


def _with_given_rows(board: Board, expected: list[Board]) -> Board | None:
    for each in expected:
        for columns, rows in ((each.columns, each.rows), (each.rows, each.columns)):
            if columns == board.columns and rows >= board.rows:
                return replace(board, rows=rows)
    return None
