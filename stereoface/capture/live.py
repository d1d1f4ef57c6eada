"""Cameras and network streams, read in the background so that the newest frames are always the ones used.

Each camera has a thread, so neither delays the other's grab. A JPEG is decoded only once it is asked for.
"""

import logging
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing

import cv2
import numpy as np

from stereoface.capture.devices import (
    OPEN_TIMEOUT_S,
    STALL_S,
    Size,
    is_stream,
    leave_jpegs_undecoded,
    open_capture,
    printable,
)
from stereoface.capture.frame import Pace
from stereoface.capture.stillness import cells_of, differ
from stereoface.errors import CameraLostError
from stereoface.helper import Helper

MAX_SKEW_S = 0.11  # two cameras at 5 fps can always do this
_MAX_AGE_S = 0.5
_MAX_REST_S = 0.2  # between whole pairs of a dull scene
_END_OF_JPEG = np.array([0xFF, 0xD9], np.uint8)
_log = logging.getLogger(__name__)


def live_images(
    sources: list[str], sizes_px: list[Size | None]
) -> Generator[tuple[list[np.ndarray], float, Pace], None, None]:
    """A new image from each source, and the seconds between their arrivals. One that ends or stalls is an error."""
    with ExitStack() as stack:
        cameras = [
            stack.enter_context(closing(_Camera(source, size_px)))
            for source, size_px in zip(sources, sizes_px, strict=True)
        ]
        helper, damaged_since_s = stack.enter_context(Helper(1)), None
        while True:
            packets, skew_s = _in_step(cameras)
            decoded = helper.side_by_side(_decoded, packets)
            if len(images := [image for image in decoded if image is not None]) == len(cameras):
                for camera, image in zip(cameras, images, strict=True):
                    camera.check_mode(image)
                damaged_since_s = None
                yield images, skew_s, (pace := Pace())
                if pace.is_dull:
                    _skip_unchanged(cameras[0], packets[0])
            elif time.monotonic() - (damaged_since_s := damaged_since_s or time.monotonic()) > STALL_S:
                source = printable(sources[[image is None for image in decoded].index(True)])
                raise CameraLostError(f"Camera {source} sends only damaged pictures. Check its cable or network.")


def _skip_unchanged(camera: "_Camera", packet: np.ndarray) -> None:
    """Pass over the images that look like `packet`, for a moment. A glance at one costs a quarter of a whole pair."""
    reference, end_s = _glance(packet), camera.used_s + _MAX_REST_S
    while reference is not None:
        camera.wait()
        packet, arrived_s = camera.newest()
        if arrived_s > end_s or (cells := _glance(packet)) is None or differ(cells, reference):
            return
        camera.used_s = arrived_s


def _glance(packet: np.ndarray) -> np.ndarray | None:
    return None if (image := _decoded(packet, cv2.IMREAD_REDUCED_COLOR_8)) is None else cells_of(image)


def _decoded(packet: np.ndarray, mode: int = cv2.IMREAD_COLOR) -> np.ndarray | None:
    """None for a damaged JPEG. Some cameras leave out its end marker, and a second one does no harm."""
    if packet.ndim == 3:
        return packet
    try:
        return cv2.imdecode(np.append(packet, _END_OF_JPEG), mode | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        return None


def _in_step(cameras: list["_Camera"]) -> tuple[list[np.ndarray], float]:
    deadline_s = None  # set once a pair has been passed over
    while True:
        # Take nothing until all have a new image, or the first would age while the second is awaited.
        for camera in cameras:
            camera.wait()
        images, times_s = zip(*(camera.newest() for camera in cameras), strict=True)
        older, skew_s, now_s = int(np.argmin(times_s)), float(np.ptp(times_s)), time.monotonic()
        # If they are over half a frame apart, the older camera's next image is the better partner.
        limit_s = min(MAX_SKEW_S, 0.6 * cameras[older].interval_s) if deadline_s is None else MAX_SKEW_S
        if skew_s <= limit_s and now_s - times_s[older] <= _MAX_AGE_S:
            for camera, time_s in zip(cameras, times_s, strict=True):
                camera.used_s = time_s
            return list(images), skew_s
        cameras[older].used_s, deadline_s = times_s[older], deadline_s or now_s + STALL_S
        if now_s > deadline_s:
            raise CameraLostError(f"The cameras' frames come {skew_s:.2f} s apart. Set both to 10 fps or more.")


class _Camera:
    """`used_s` is when the last image that is done with arrived, and `interval_s` the usual time between two."""

    def __init__(self, source: str, size_px: Size | None) -> None:
        self.used_s, self.interval_s = -np.inf, 1 / 30
        self._source, self._asked_px = source, size_px
        self._capture = open_capture(source, size_px)
        leave_jpegs_undecoded(self._capture, source)
        self._changed = threading.Condition()
        self._newest: tuple[np.ndarray, float] | None = None
        self._running = True
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._has_new() or not self._running, STALL_S if self._newest else OPEN_TIMEOUT_S
            )
            if self._has_new():
                return
        if self._newest or is_stream(self._source):
            raise CameraLostError(
                f"Camera {printable(self._source)} stopped sending frames. Check its cable or network."
            )
        # USB bandwidth is reserved at the first grab, so a full bus lets a camera open and then starves it.
        raise CameraLostError(
            f"Camera {self._source} opened but sends no frames. If it works alone, the USB bus is full: "
            "move it to a port on another controller, or choose a smaller --size. Otherwise another program has it."
        )

    def newest(self) -> tuple[np.ndarray, float]:
        assert self._newest, "newest() follows wait()"
        return self._newest

    def check_mode(self, image: np.ndarray) -> None:
        if self._asked_px not in (None, image.shape[1::-1]) and not is_stream(self._source):
            _log.warning("Camera %s lacks the mode asked for, and gives %d×%d.", self._source, *image.shape[1::-1])
        self._asked_px = None

    def close(self) -> None:
        self._running = False
        self._thread.join(3 * OPEN_TIMEOUT_S)

    def _has_new(self) -> bool:
        return self._newest is not None and self._newest[1] > self.used_s

    def _read(self) -> None:
        try:
            while self._running and self._capture.grab():
                arrived_s = time.monotonic()
                if (image := self._capture.retrieve()[1]) is None:
                    continue  # one damaged frame
                if self._newest:
                    self.interval_s += 0.1 * (arrived_s - self._newest[1] - self.interval_s)
                with self._changed:
                    self._newest = image, arrived_s
                    self._changed.notify()
        finally:
            self._capture.release()
            with self._changed:
                self._running = False
                self._changed.notify()
