"""Real things for tests to run against: files, videos, streams on loopback, and a simple head."""

import itertools
import os
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

import stereoface as sf
from stereoface.capture.images import read_image, write_image
from stereoface.cli.demo import SAMPLE
from stereoface.recognition.thresholds import Thresholds
from stereoface.simulation.assets import SPLITS, split_of
from stereoface.simulation.surface import grid_triangles

ROOT = Path(__file__).parent.parent
THRESHOLDS = Thresholds(model_id="model", cosines={1: 0.77, 100: 0.87})
ADA, BEN, CY = np.eye(3, 512, dtype=np.float32)[:, None]


def who(gallery, face):
    member = gallery.matcher("model").identify(face[0], 0.77)[0]
    return member and member.name


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def sample(name):
    return list(sf.read_frames(SAMPLE / name))


def flash_sources(name):
    return SAMPLE / "flash" / name / "ambient", SAMPLE / "flash" / name / "flash"


def flash_pair(name):
    return next(sf.read_frames(*flash_sources(name)))


def side_by_side(frame):
    return np.hstack([frame.first, frame.second])


def noisy(image, seed):
    return cv2.add(image, np.random.default_rng(seed).integers(-2, 3, image.shape, np.int16), dtype=cv2.CV_8U)


def write_video(path, images, fps=10):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()
    return path


@contextmanager
def serving(respond):
    """An HTTP server on loopback that answers every GET with `respond(handler)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                respond(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def streaming(images, count=300, fps=15, frozen=False):
    """An MJPEG camera that shows `images` in turn, with fresh noise unless frozen, and ends after `count`."""
    takes = [noisy(image, seed) for seed, image in zip(range(12), itertools.cycle(images), strict=False)]
    jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in (images[:1] if frozen else takes)]
    return mjpeg(lambda: itertools.islice(itertools.cycle(jpegs), count), fps)


def mjpeg(jpegs, fps):
    """A camera on loopback that sends each viewer what `jpegs()` yields."""

    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        for jpeg in jpegs():
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            handler.wfile.write(header.encode() + jpeg + b"\r\n")
            time.sleep(1 / fps)

    return serving(respond)


def write_simple_assets(folder):
    """Half an ellipsoid with a nose, lips and eye sockets, and two public-domain portraits under many names."""
    from matplotlib import cbook
    from skimage import data

    up, across = np.meshgrid(np.linspace(-1.45, 1.45, 70), np.linspace(-1.55, 1.55, 61), indexing="ij")
    x, y = 78 * np.sin(across) * np.cos(up) ** 0.5, 25 + 115 * np.sin(up)
    z = 15 + 90 * np.cos(across) * np.cos(up) ** 0.5
    for centre_x, centre_y, width, height, depth in (
        (0, 5, 13, 20, 26), (0, -32, 22, 10, 12), (-31, 35, 17, 13, -9), (31, 35, 17, 13, -9),
    ):  # fmt: skip
        z += depth * np.exp(-(((x - centre_x) / width) ** 2) - ((y - centre_y) / height) ** 2)
    (folder / "heads" / "ict").mkdir(parents=True)
    np.savez(
        folder / "heads" / "ict" / "simple.npz",
        vertices=np.stack([x, y, z], axis=-1).reshape(1, -1, 3),
        triangles=grid_triangles(*x.shape),
        eye_centres=[[[-31, 35, 78], [31, 35, 78]]],
    )
    astronaut = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)[:280, 90:370]
    hopper = read_image(Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    for split in SPLITS:
        names = (str(number) for number in itertools.count() if split_of(str(number)) == split)
        for name, portrait in zip(names, (astronaut, hopper), strict=False):
            write_image(folder / "portraits" / f"{name}_front.png", portrait)
    write_image(folder / "backgrounds" / "bricks.png", data.brick())
    return folder
