"""A running door, and the two MJPEG cameras on loopback that it watches."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL

import cv2
import httpx
import numpy as np

from tools.benchmark.inputs import FPS, Inputs
from tools.benchmark.timing import STEREOFACE, running

_SIDES = "left", "right"
_TAKES = 54


class Cameras:
    """Both follow one clock. `show` changes the scene from a given frame on. A board is held in its `pose`."""

    def __init__(self, inputs: Inputs) -> None:
        self.urls: list[str] = []
        self.pose = 0
        self._inputs = inputs
        self._jpegs = {"nobody": _takes(inputs, "nobody"), "visit": _takes(inputs, "visit")}
        self._scenes = [(0, "nobody")]

    def show(self, scene: str) -> float:
        """Returns when its first frame is due, by `time.time`."""
        self._jpegs[scene] = _takes(self._inputs, scene)
        first = int(time.time() * FPS) + 2
        self._scenes = [self._scenes[-1], (first, scene)]
        return first / FPS

    def stream(self, side: str) -> Iterator[bytes]:
        while True:
            tick = int(time.time() * FPS) + 1
            time.sleep(max(tick / FPS - time.time(), 0))
            first, scene = next(each for each in reversed(self._scenes) if each[0] <= tick)
            takes = self._jpegs[scene]
            yield takes[(self.pose if scene == "board" else tick - first) % len(takes)][side]


@cache
def _takes(inputs: Inputs, scene: str) -> list[dict[str, bytes]]:
    """Each with noise of its own, or a door that skips frames would soon see a repeat, as from a frozen camera."""
    if scene == "board":
        files = zip(*(sorted((inputs.folder / scene / side).iterdir()) for side in _SIDES), strict=True)
        return [dict(zip(_SIDES, map(Path.read_bytes, pair), strict=True)) for pair in files]
    rng, (width, height) = np.random.default_rng(0), inputs.stills(scene)[0].sizes_px[0]
    noise = rng.integers(0, 4, (2 * height, width, 3), np.uint8)
    offsets = iter(rng.permutation(height))

    def take(image: np.ndarray) -> bytes:
        noisy = cv2.add(image, noise[next(offsets) :][:height])
        return cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()

    return [{"left": take(each.first), "right": take(each.second)} for each in islice(inputs.clip(scene), _TAKES)]


@contextmanager
def streaming(inputs: Inputs) -> Iterator[Cameras]:
    cameras = Cameras(inputs)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for jpeg in cameras.stream(self.path[1:]):
                    header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(header.encode() + jpeg + b"\r\n")

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        cameras.urls = [f"http://127.0.0.1:{server.server_port}/{side}" for side in _SIDES]
        yield cameras


@dataclass(frozen=True)
class Service:
    pid: int
    url: str
    token: str
    admin: httpx.Client

    def metric(self, name: str) -> float:
        lines = self.admin.get("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(name))


@contextmanager
def serving(home: Path, cores: int, *arguments: str) -> Iterator[Service]:
    command = [*STEREOFACE, "serve", *arguments, "--port", 0, "--home", home, "--json"]
    with running(command, cores, log=DEVNULL) as process:  # it would say that it has no cameras, or no rig
        assert process.stdout
        url = json.loads(process.stdout.readline())["url"]
        token = json.loads((home / "tokens.json").read_bytes())["admin"]
        with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120) as admin:
            yield Service(process.pid, url, token, admin)
