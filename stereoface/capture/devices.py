"""Opening cameras and streams, and saying why one will not open."""

import os
import re
import sys
from pathlib import Path

import cv2

from stereoface.errors import CameraLostError

Size = tuple[int, int]
OPEN_TIMEOUT_S, STALL_S = 5.0, 2.0
DEVICES = Path("/dev")
_SIZES_TO_TRY = ((640, 480), (800, 600), (1280, 480), (1280, 720), (1920, 1080), (2560, 720), (10_000, 10_000))


def is_live(source: str) -> bool:
    """A short number is a camera even if a folder has that name: write ./0 for the folder."""
    is_device = source.startswith("/dev/") and not source.startswith("/dev/shm/")
    return is_device or is_stream(source) or (source.isdecimal() and len(source) <= 2)


def is_stream(source: str) -> bool:
    return re.match(r"(?i)(https?|rtsps?|rtmps?|udp|tcp)://", source) is not None


def printable(source: str) -> str:
    """Only a stream's host: cameras take their password before it, in the path or in the query."""
    if re.search(r"(?s)://.*[/?#].*@", source):  # what follows that @ may be the host, or the rest of a password
        return re.sub(r"(?s)://.*", "://…", source)
    return re.sub(r"(?s)://(?:.*@)?([\w.:\[\]-]*).*", r"://\1", source)


def stable_name(source: str) -> str:
    """The link to a camera's USB port, since its number changes from boot to boot.

    Not its by-id link: two cheap cameras of one make share a serial number, and so fight over that.
    """
    if is_stream(source) or "/v4l/by-" in source:
        return source
    links = sorted(DEVICES.glob("v4l/by-path/*"))
    return next((str(link) for link in links if link.resolve() == _node(source).resolve()), source)


def attached_cameras() -> list[str]:
    if sys.platform != "linux":
        return [str(index) for index in range(4)]
    return [str(node) for node in sorted(DEVICES.glob("video[0-9]*"), key=lambda node: (len(node.name), node))]


def modes_of(source: str) -> list[str]:
    """What a camera delivers when asked for each of the usual sizes, and for its largest."""
    capture, modes = open_capture(source, None), {}
    try:
        for size_px in _SIZES_TO_TRY:
            _ask_for(capture, size_px)
            width, height, fps, code = map(
                capture.get,
                (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS, cv2.CAP_PROP_FOURCC),
            )
            coding = (int(code) % 2**32).to_bytes(4, "little").decode("ascii", "replace").strip("\0 ")
            modes[width * height] = f"{width:.0f}x{height:.0f} {coding} at {fps:.0f} fps"
    finally:
        capture.release()
    return [modes[area] for area in sorted(modes)]


def open_capture(source: str, size_px: Size | None) -> cv2.VideoCapture:
    if is_stream(source):
        timeouts = {cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: OPEN_TIMEOUT_S, cv2.CAP_PROP_READ_TIMEOUT_MSEC: STALL_S}
        options = [each for key, seconds in timeouts.items() for each in (key, int(1000 * seconds))]
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, options)
    else:
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        capture = cv2.VideoCapture(int(source) if source.isdecimal() else source, backend)
        _ask_for(capture, size_px)
        capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # focusing changes the focal length
    if not capture.isOpened():
        raise CameraLostError(f"Cannot open camera {printable(source)}. {_why_closed(source)}")
    return capture


def leave_jpegs_undecoded(capture: cv2.VideoCapture, source: str) -> None:
    """If it sends JPEGs, `retrieve` then gives their bytes, as one row. Only frames that are used need decoding."""
    if capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG"):
        if is_stream(source):
            capture.set(cv2.CAP_PROP_FORMAT, -1)
        elif sys.platform == "linux":
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)


def _ask_for(capture: cv2.VideoCapture, size_px: Size | None) -> None:
    # Two uncompressed cameras rarely fit on one USB 2 bus.
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    if size_px:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size_px[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size_px[1])


def _why_closed(source: str) -> str:
    if is_stream(source):
        return "Check the address, the password and the network."
    if sys.platform != "linux":
        return "Check that it is plugged in, that no other program has it, and that the system lets you use cameras."
    if not _node(source).exists():
        return "It is not plugged in, or is in another port: `stereoface doctor` lists the cameras."
    if not os.access(_node(source), os.R_OK | os.W_OK):
        return "You lack permission: run `sudo usermod -aG video $USER`, and log in again."
    return "Another program has it, or it is a camera's metadata node: `stereoface doctor` lists the cameras."


def _node(source: str) -> Path:
    return DEVICES / f"video{int(source)}" if source.isdecimal() else Path(source)
