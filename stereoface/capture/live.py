"""Cameras and network streams, read in the background so that the newest frame is always the one used."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing

import cv2
import numpy as np

from stereoface.errors import CameraLostError, SourceError

TIMEOUT_S = 5.0
Size = tuple[int, int]


def is_live(source: str) -> bool:
    """A short number is a camera even if a folder has that name: write ./0 for the folder."""
    is_device = source.startswith("/dev/") and not source.startswith("/dev/shm/")
    return is_device or is_stream(source) or (source.isdecimal() and len(source) <= 2)


def is_stream(source: str) -> bool:
    return re.match(r"(?i)(https?|rtsps?|rtmps?|udp|tcp)://", source) is not None


def printable(source: str) -> str:
    """Only a stream's host: cameras take their password before it, in the path or in the query."""
    return re.sub(r"(?s)://(?:.*@)?([\w.:\[\]-]*).*", r"://\1", source) if is_stream(source) else source


def live_images(sources: list[str], sizes_px: list[Size | None]) -> Iterator[list[np.ndarray]]:
    """A new image from each source, again and again. A source that ends or stalls is an error."""
    with ExitStack() as stack:
        cameras = [
            stack.enter_context(closing(_Camera(source, size_px)))
            for source, size_px in zip(sources, sizes_px, strict=True)
        ]
        while True:
            # Take nothing until all have a new image, or the first would age while the second is awaited.
            for camera in cameras:
                camera.wait()
            yield [camera.take() for camera in cameras]


class _Camera:
    def __init__(self, source: str, size_px: Size | None) -> None:
        self._name = printable(source)
        self._capture = _open(source, size_px)
        self._changed = threading.Condition()
        self._newest: np.ndarray | None = None
        self._running = True
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest is not None or not self._running, TIMEOUT_S)
            if self._newest is None:
                raise CameraLostError(f"Camera {self._name} stopped sending frames. Check its cable or network.")

    def take(self) -> np.ndarray:
        with self._changed:
            image, self._newest = self._newest, None
        assert image is not None, "take() follows wait()"
        return image

    def close(self) -> None:
        self._running = False
        self._thread.join(2 * TIMEOUT_S)

    def _read(self) -> None:
        try:
            while self._running and (image := self._capture.read()[1]) is not None:
                with self._changed:
                    self._newest = image
                    self._changed.notify()
        finally:
            self._capture.release()
            with self._changed:
                self._running = False
                self._changed.notify()


def _open(source: str, size_px: Size | None) -> cv2.VideoCapture:
    if is_stream(source):
        timeout_ms = int(TIMEOUT_S * 1000)
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms]
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, timeouts)
        advice = "Check the address, the password and the network."
    else:
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        capture = cv2.VideoCapture(int(source) if source.isdecimal() else source, backend)
        # Two uncompressed cameras rarely fit on one USB 2 bus.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if size_px:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size_px[1])
        advice = "Check that it is plugged in, that no other program has it, and that you may use it."
    if not capture.isOpened():
        raise SourceError(f"Cannot open camera {printable(source)}. {advice}")
    return capture
