"""Each feature through each interface, at each resolution, on two cores and on one."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

from stereoface.auth.methods import METHODS
from tools.benchmark import python_api
from tools.benchmark.doors import serving, streaming
from tools.benchmark.inputs import MEMBER, Inputs, scene_for
from tools.benchmark.python_api import CHECKPOINT, in_new_process
from tools.benchmark.timing import STEREOFACE, Timing, heading, memory_mb, row, running, times_of, whole_process

Measure = Callable[[Inputs, int], Timing]
"""Is given the inputs and the number of cores."""
ROUNDS = 3
_VIDEO_FRAMES = 100
_PATIENCE_S = 2.0  # with a board that is not kept


@dataclass(frozen=True)
class Bench:
    """`reference` is the Python that has torch."""

    inputs: dict[str, Inputs]
    reference: Path
    assets: Path | None

    def headline(self) -> None:
        """The ratios that are claimed, in turns, since a shared machine's speed wanders."""
        small, large = self.inputs["480p"], self.inputs["1080p"]
        measures = {
            "Reference": partial(self._theirs("reference"), small),
            "The paper's SGBM + WLS": partial(self._theirs("paper"), small),
            "stereoface, following a face": partial(_api(python_api.frames, "depth"), small),
            "stereoface, searching every frame": partial(_api(python_api.frames, "depth", "still"), small),
            "stereoface, following a face at 1080p": partial(_api(python_api.frames, "depth"), large),
            "Reference, cold on one pair": partial(self._their_cold_start, small),
            "`authenticate`, cold on one pair": partial(_cold_start, small),
        }
        rounds = [[measure(2) for measure in measures.values()] for _ in range(ROUNDS)]
        heading("A 480p frame on two cores", "", "Median / 99th, ms / peak MB", "Faster than the reference")
        timings = [Timing.joined(each) for each in zip(*rounds, strict=True)]
        reference, paper, followed, searched, at_1080p, their_cold, cold = (each.median_ms for each in timings)
        ratios = [f"{reference / each:.1f}×" for each in (reference, paper, followed, searched)]
        ratios += [f"costs {at_1080p / followed:.2f} times 480p", "1.0×", f"{their_cold / cold:.1f}×"]
        for cells in zip(measures, timings, ratios, strict=True):
            row(*cells)

    def features(self) -> None:
        measures: dict[str, Measure] = {
            "Frame: reference": self._theirs("reference"),
            "Frame: the paper's": self._theirs("paper"),
            "Frame, `depth`, searched: Python": _api(python_api.frames, "depth", "still"),
        }
        for name in METHODS:
            measures[f"Frame, `{name}`: Python"] = _api(python_api.frames, name)
            measures[f"Frame, `{name}`: command"] = partial(_inspect_command, name)
            measures[f"Frame, `{name}`: HTTP"] = partial(inspect_upload, name)
            measures[f"`{name}` alone: Python"] = _api(python_api.liveness_alone, name)
        measures |= {
            "Calibration: Python": _api(python_api.calibration),
            "Calibration: command": _calibrate_command,
            "Calibration, the solve: HTTP": _calibrate_request,
            "Enrolment: Python": _api(python_api.enrolment),
            "Enrolment: command": _enrol_command,
            "Enrolment, from photos: HTTP": _enrol_upload,
        }
        if self.assets:
            measures["Rendering a shot: Python"] = _api(python_api.rendering, self.assets)
        columns = [(size, cores) for cores in (2, 1) for size in self.inputs]
        heading(
            "Median / 99th, ms / peak MB", "", *(f"{size}, {cores} core{'s' * (cores - 1)}" for size, cores in columns)
        )
        for name, measure in measures.items():
            row(name, *(measure(self.inputs[size], cores) for size, cores in columns))

    def training(self) -> None:
        """Its shots come from random rigs of every resolution."""
        if not self.assets:
            print("\nTraining is not timed without assets.")
            return
        heading(
            "Rendering 100 shots and training for one epoch: ms / peak MB of the largest process",
            "",
            "2 cores",
            "1 core",
        )
        with tempfile.TemporaryDirectory() as out:
            command = [*STEREOFACE, "train", "--assets", self.assets, "--shots", 100, "--epochs", 1, "--out", out]
            afresh = partial(shutil.rmtree, out, ignore_errors=True)
            script = (
                "import sys, pathlib; from stereoface.auth.methods import DEPTH; from stereoface.training import runs;"
                "out, assets = map(pathlib.Path, sys.argv[1:]);"
                "runs.Training(DEPTH, out, lambda *_: None, 1, 0).on_renders(assets, 100, ())"
            )
            for name, arguments in (("Command", command), ("Python", [sys.executable, "-c", script, out, self.assets])):
                timings = (whole_process(arguments, cores, afresh, runs=1) for cores in (2, 1))
                row(name, *(f"{each.median_ms:.0f} / {each.peak_mb:.0f}" for each in timings))

    def _theirs(self, stack: str) -> Measure:
        job = python_api.reference_frames
        return lambda inputs, cores: in_new_process(job, cores, inputs.folder, stack, python=self.reference)

    def _their_cold_start(self, inputs: Inputs, cores: int) -> Timing:
        script = Path(__file__).with_name("reference.py")
        return whole_process([self.reference, script, inputs.home / "rig.json", CHECKPOINT, *one_pair(inputs)], cores)


def _api(job: Callable[..., list[float]], *arguments: object) -> Measure:
    return lambda inputs, cores: in_new_process(job, cores, inputs.folder, *arguments)


def one_pair(inputs: Inputs) -> list[Path]:
    return [inputs.folder / "visit" / side / "00.jpg" for side in ("left", "right")]


def _cold_start(inputs: Inputs, cores: int) -> Timing:
    return whole_process([*STEREOFACE, "authenticate", *one_pair(inputs), "--home", inputs.home], cores)


def _inspect_command(liveness: str, inputs: Inputs, cores: int) -> Timing:
    """Between one line and the next, on two videos, so decoding is included."""
    videos = inputs.videos(scene_for(liveness), _VIDEO_FRAMES)
    with running(
        [*STEREOFACE, "inspect", *videos, "--liveness", liveness, "--home", inputs.home, "--json"], cores
    ) as run:
        lines = run.stdout
        assert lines
        times_ms = times_of(lambda: json.loads(lines.readline())["identity"] == MEMBER, 0, 62, warm_up=5)
        return Timing(times_ms, memory_mb(run.pid))


def inspect_upload(liveness: str, inputs: Inputs, cores: int, home: Path | None = None) -> Timing:
    """Two JPEGs are sent, decoded and searched each time."""
    sides = (sorted((inputs.folder / scene_for(liveness) / side).iterdir()) for side in ("left", "right"))
    uploads = cycle(
        [{"first": one.read_bytes(), "second": other.read_bytes()} for one, other in zip(*sides, strict=True)]
    )
    with serving(home or inputs.home, cores, "--liveness", liveness) as service:
        post = partial(service.admin.post, "/api/inspections")
        times_ms = times_of(lambda: post(files=next(uploads)).json()["identity"] == MEMBER, 1, 20, warm_up=3)
        return Timing(times_ms, memory_mb(service.pid))


def _calibrate_command(inputs: Inputs, cores: int) -> Timing:
    with tempfile.TemporaryDirectory() as home:
        return whole_process(
            [*STEREOFACE, "calibrate", inputs.folder / "board", "--board", "9x6", "--home", home], cores
        )


def _calibrate_request(inputs: Inputs, cores: int) -> Timing:
    """From `finish` to the answer. What comes before goes at the pace of whoever holds the board."""
    with (
        tempfile.TemporaryDirectory() as home,
        streaming(inputs) as cameras,
        serving(Path(home), cores, *cameras.urls) as service,
        ThreadPoolExecutor() as pool,
    ):
        cameras.show("board")
        answer = pool.submit(service.admin.post, "/api/calibrations", json={"board": "9x6"})
        with service.admin.stream("GET", "/api/preview") as preview:
            details = (json.loads(line[6:])["detail"] for line in preview.iter_lines() if line.startswith("data: "))
            pairs, moved_s = 0, time.monotonic()
            while pairs < 9 and not answer.done():
                if (kept := next(details)["pairs"]) > pairs or time.monotonic() - moved_s > _PATIENCE_S:
                    cameras.pose, pairs, moved_s = cameras.pose + 1, max(kept, pairs), time.monotonic()
        start_s = time.perf_counter()
        service.admin.post("/api/calibrations/finish")
        assert answer.result().json()["baseline_mm"], answer.result().text
        return Timing([1000 * (time.perf_counter() - start_s)], memory_mb(service.pid))


def _enrol_command(inputs: Inputs, cores: int) -> Timing:
    return whole_process(
        [*STEREOFACE, "enroll", MEMBER, inputs.folder / "enrol", "--replace", "--home", inputs.home], cores
    )


def _enrol_upload(inputs: Inputs, cores: int) -> Timing:
    photos = [("photos", path.read_bytes()) for path in (inputs.folder / "enrol" / "left").iterdir()]
    with serving(inputs.home, cores) as service:
        post = partial(service.admin.post, "/api/people", data={"name": MEMBER, "replace": "true"}, files=photos)
        return Timing(times_of(lambda: post().is_success, 0, 5, warm_up=1), memory_mb(service.pid))
