"""One moment, as the two cameras saw it."""

import time
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from stereoface.errors import SourceError


class Origin(Enum):
    STILL = "still"
    VIDEO = "video"
    LIVE = "live"


@dataclass
class Pace:
    """A reader's word to live cameras. After a frame that `is_dull`, they skip a few that show no change."""

    is_dull: bool = False


@dataclass(frozen=True, eq=False)
class StereoFrame:
    """Two (H, W, 3) uint8 BGR images, in the order given at calibration.

    `name` is the first image's file name, or the frame's index. `time_s` is the place in a video;
    for other frames the clock is read instead. `skew_s` is the time between two live images' arrivals.
    """

    first: np.ndarray
    second: np.ndarray
    name: str | int = 0
    origin: Origin = Origin.LIVE
    time_s: float | None = None
    skew_s: float | None = None
    pace: Pace = field(default_factory=Pace, repr=False)

    def __post_init__(self) -> None:
        for image in (self.first, self.second):
            shape, dtype = np.shape(image), getattr(image, "dtype", type(image).__name__)
            if len(shape) != 3 or shape[2] != 3 or dtype != np.uint8 or 0 in shape:
                raise SourceError(f"Expected a (height, width, 3) uint8 BGR image, got {shape} {dtype}.")

    def now_s(self) -> float:
        return time.monotonic() if self.time_s is None else self.time_s

    @property
    def sizes_px(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """(width, height) of each image."""
        return (self.first.shape[1], self.first.shape[0]), (self.second.shape[1], self.second.shape[0])


def frame_from_images(
    images: list[np.ndarray], name: str | int, origin: Origin, time_s: float | None = None
) -> StereoFrame:
    """From two images, or from one that holds both sides."""
    if len(images) == 1:
        whole, width = images[0], images[0].shape[1] // 2
        images = [whole[:, :width], whole[:, whole.shape[1] - width :]]
    return StereoFrame(images[0], images[1], name, origin, time_s)
