"""Stereo calibration as it is usually scripted, to compare ours with: `plain_opencv.py LEFT RIGHT`, for a 9×6 board."""

import sys
from pathlib import Path

import cv2
import numpy as np

SIZE = 9, 6
POINTS = np.mgrid[: SIZE[1], : SIZE[0], :1].reshape(3, -1).T[:, (1, 0, 2)].astype(np.float32)
Solved = tuple[np.ndarray, ...]
"""Each camera's matrix and distortion, then R and T."""


def find_pair(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    found, corners = zip(*(cv2.findChessboardCornersSB(image, SIZE) for image in (first, second)), strict=True)
    if not all(found):
        return None
    first_px, second_px = (each.reshape(-1, 2) for each in corners)
    flipped = (first_px[-1] - first_px[0]) @ (second_px[-1] - second_px[0]) < 0
    return np.stack([first_px, second_px[::-1] if flipped else second_px])


def solve(pairs_px: list[np.ndarray], points: np.ndarray, size_px: tuple[int, int]) -> Solved:
    """Each lens alone, then both together; and once more without the pairs that fit worst."""
    shared = [~np.isnan(pair).any(axis=(0, 2)) for pair in pairs_px]
    boards = [points[each] for each in shared]
    firsts, seconds = ([pair[side][each] for pair, each in zip(pairs_px, shared, strict=True)] for side in (0, 1))
    lenses = [
        part for views in (firsts, seconds) for part in cv2.calibrateCamera(boards, views, size_px, None, None)[1:3]
    ]
    flags = cv2.CALIB_USE_INTRINSIC_GUESS
    *_, errors_px = cv2.stereoCalibrateExtended(
        boards, firsts, seconds, *(each.copy() for each in lenses), size_px, None, None, flags=flags
    )
    good = np.flatnonzero(errors_px.max(axis=1) <= 2 * np.median(errors_px))
    kept = ([views[index] for index in good] for views in (boards, firsts, seconds))
    return cv2.stereoCalibrate(*kept, *lenses, size_px, flags=flags)[1:7]


def main(*folders: str) -> None:
    paths = (sorted(Path(folder).iterdir(), key=lambda path: (len(path.name), path.name)) for folder in folders)
    images = [[cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in pair] for pair in zip(*paths, strict=True)]
    pairs_px = [pair for each in images if (pair := find_pair(*each)) is not None]
    translation = solve(pairs_px, POINTS, images[0][0].shape[::-1])[-1]
    print(f"{len(pairs_px)} pairs, baseline {np.linalg.norm(translation):.2f} squares")


if __name__ == "__main__":
    main(*sys.argv[1:])
