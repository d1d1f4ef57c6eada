"""Time one 640×480 frame, from decoded pair to identity, beside the reference stack: `make bench`.

The reference is the same models in their usual libraries, well configured: facenet-pytorch's MTCNN
(80 px minimum) and FaceNet in torch, and whole-frame rectification and 3-way SGBM over 112 disparities.
It is spared the depth CNN. Each stack runs in a process of its own, in turns, on the rendered sample.
"""

import itertools
import multiprocessing
import platform
import re
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import stereoface as sf
from stereoface.auth.methods import METHODS
from stereoface.cli.demo import SAMPLE
from stereoface.gate import Gate
from stereoface.recognition.checkpoints import DEFAULT_FACENET, FACENETS, models_folder
from stereoface.recognition.models import load_detector
from stereoface.recognition.tracker import Tracker

ROUNDS, WARM_UP_FRAMES, FRAMES = 3, 10, 100
Step = Callable[[], bool]
"""Handles one frame, and says whether it recognised the member."""


def clip(origin: sf.Origin) -> Any:
    stills = list(sf.read_frames(SAMPLE / "member"))
    for index, still in enumerate(itertools.cycle([*stills, stills[1]])):
        yield sf.StereoFrame(still.first, still.second, index, origin, index / 30)


def ours(home: str, origin: sf.Origin = sf.Origin.VIDEO) -> Step:
    findings = sf.Authenticator(home).inspect(clip(origin))
    return lambda: next(findings).identity is not None


def ours_searching(home: str) -> Step:
    return ours(home, sf.Origin.STILL)


def reference(home: str) -> Step:
    import torch
    from facenet_pytorch import MTCNN, InceptionResnetV1

    torch.set_grad_enabled(False)
    mtcnn, facenet = MTCNN(min_face_size=80), InceptionResnetV1().eval()
    facenet.load_state_dict(torch.load(models_folder() / FACENETS[DEFAULT_FACENET].file_name), strict=False)
    rig = sf.Authenticator(home).rig
    lenses = [(camera.matrix, np.array(camera.distortion)) for camera in (rig.first, rig.second)]
    size_px, translation_mm = rig.first.size_px, np.array(rig.translation_mm)[:, None]
    rectified = cv2.stereoRectify(*lenses[0], *lenses[1], size_px, rig.R_second_first, translation_mm)
    maps = [
        cv2.initUndistortRectifyMap(*lens, rotation, projection, size_px, cv2.CV_16SC2)
        for lens, rotation, projection in zip(lenses, rectified[:2], rectified[2:4], strict=True)
    ]
    matcher = cv2.StereoSGBM.create(32, 112, 5, P1=200, P2=800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    frames = clip(sf.Origin.VIDEO)

    def embed() -> np.ndarray:
        frame = next(frames)
        greys = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (frame.first, frame.second))
        matcher.compute(*(cv2.remap(grey, *each, cv2.INTER_LINEAR) for grey, each in zip(greys, maps, strict=True)))
        with torch.inference_mode():
            return facenet(mtcnn(cv2.cvtColor(frame.first, cv2.COLOR_BGR2RGB))[None])[0].numpy()

    template = embed()
    return lambda: bool(embed() @ template > 0.77)


def liveness_alone(name: str, home: str) -> Step:
    """After the face is found in the first image. Finding it in the second is part of the method."""
    detector, door = load_detector(), sf.Authenticator(home, liveness=name)
    judge = Gate(door.method).on(door.rig, detector)
    lit = SAMPLE / "flash" / "member-left"
    still = next(
        sf.read_frames(lit / "ambient", lit / "flash") if name == "flash" else sf.read_frames(SAMPLE / "member")
    )
    frame, face = replace(still, origin=sf.Origin.VIDEO), Tracker(detector).update(still.first)
    assert face
    return lambda: judge.judge(frame, face).verdict is sf.Verdict.LIVE


def set_up(home: str) -> None:
    rig = sf.calibrate(sf.read_frames(SAMPLE / "board"), sf.Board()).rig
    assert rig
    rig.save(sf.Home.at(home).rig_path)
    sf.Authenticator(home).enroll("Member", sf.read_frames(SAMPLE / "enrol"))


def measure(stack: Callable[[str], Step], home: str) -> tuple[list[float], float]:
    """Each frame's milliseconds, and the process's peak megabytes."""
    step, times_ms = stack(home), []
    for _ in range(WARM_UP_FRAMES + FRAMES):
        start_s = time.perf_counter()
        if not step():
            raise RuntimeError("The member was not recognised, so a stage may have been skipped.")
        times_ms.append(1000 * (time.perf_counter() - start_s))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return times_ms[WARM_UP_FRAMES:], peak / (2**20 if platform.system() == "Darwin" else 2**10)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def describe_processor() -> str:
    info = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name = re.search(r"model name\s*: (.*)", info)
    vnni = ("with" if "vnni" in info else "without") + " VNNI" if info else "VNNI unknown"
    return f"{name[1] if name else platform.processor()}, {multiprocessing.cpu_count()} cores, {vnni}"


def main() -> None:
    stacks: dict[str, Callable[[str], Step]] = {
        "reference": reference,
        "stereoface, tracked": ours,
        "stereoface, full search": ours_searching,
        **{f"{name} alone": partial(liveness_alone, name) for name in METHODS},
    }
    with tempfile.TemporaryDirectory() as home:
        in_new_process(set_up, home)
        rounds = [[in_new_process(measure, stack, home) for stack in stacks.values()] for _ in range(ROUNDS)]
    print(f"{describe_processor()}; {ROUNDS * FRAMES} rendered 640×480 frames each")
    print(f"{'':26}{'median ms':>10}{'99th ms':>10}{'peak MB':>10}{'faster':>10}")
    reference_ms = np.median([each[0][0] for each in rounds])
    for name, results in zip(stacks, zip(*rounds, strict=True), strict=True):
        median_ms, worst_ms = np.percentile([times_ms for times_ms, _ in results], [50, 99])
        peak_mb = max(peak_mb for _, peak_mb in results)
        ratio = "" if name.endswith("alone") else f"{reference_ms / median_ms:9.1f}×"
        print(f"{name:26}{median_ms:10.1f}{worst_ms:10.1f}{peak_mb:10.0f}{ratio}")


if __name__ == "__main__":
    main()
