"""A door that watches two streams at 30 fps: what it costs while nobody is there, and how soon it opens."""

import random
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from stereoface.auth.visit import GONE_S
from tools.benchmark.doors import streaming
from tools.benchmark.inputs import FPS, Inputs
from tools.benchmark.timing import STEREOFACE, cpu_s, heading, row, running

_IDLE_S, _VISIT_S = 8.0, 0.6


def watching(inputs: dict[str, Inputs]) -> None:
    title = "Watching two MJPEG streams"
    heading(title, "", "Empty scene, % of a core", "Frames from a face to the command: median", "Most", "Visits")
    runs = [
        ("authenticate --watch", "480p", 2, 20),
        ("serve --port 0", "480p", 2, 20),
        ("serve --port 0", "480p", 1, 5),
    ]
    runs += [("serve --port 0", size, cores, 5) for size in ("720p", "1080p") for cores in (2, 1)]
    for command, size, cores, visits in runs:
        share, delays = _watch(command.split(), inputs[size], cores, visits)
        name = f"`{command.removesuffix(' --port 0')}`, {size}, {cores} core{'s' * (cores - 1)}"
        row(name, f"{100 * share:.1f}", f"{np.median(delays):.1f}", f"{max(delays):.1f}", visits)


def _watch(command: list[str], inputs: Inputs, cores: int, visits: int) -> tuple[float, list[float]]:
    """From when the face's first frame is due at the camera, to when the user's command is running."""
    with tempfile.TemporaryDirectory() as folder, streaming(inputs) as cameras:
        home, opened = shutil.copytree(inputs.home, Path(folder) / "home"), Path(folder) / "opened"
        (home / "settings.toml").write_text(f"command.run = ['sh', '-c', 'date +%s.%N > {opened}']")
        with running([*STEREOFACE, *command, *cameras.urls, "--home", home], cores) as process:
            time.sleep(4)  # to start
            before_s = cpu_s(process.pid)
            time.sleep(_IDLE_S)
            share, delays = (cpu_s(process.pid) - before_s) / _IDLE_S, []
            for _ in range(visits):
                appeared_s = cameras.show("visit")
                time.sleep(_VISIT_S)
                cameras.show("nobody")
                time.sleep(GONE_S + random.uniform(0.2, 0.4))
                delays.append((float(opened.read_text()) - appeared_s) * FPS)
                opened.unlink()
    return share, delays
