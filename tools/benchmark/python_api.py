"""Jobs for the Python API. Each runs in a process of its own, so that its peak memory is its own."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import stereoface as sf
from stereoface.recognition.checkpoints import DEFAULT_FACENET, FACENETS, models_folder
from tools.benchmark.inputs import MEMBER, Inputs, rig_of, scene_for
from tools.benchmark.timing import Timing, memory_mb, running, times_of

CHECKPOINT = models_folder() / FACENETS[DEFAULT_FACENET].file_name
_LIMIT_S = 1.5


def in_new_process(job: Callable[..., list[float]], cores: int, *arguments: object, python: object = None) -> Timing:
    with running([python or sys.executable, "-m", job.__module__, job.__name__, *arguments], cores) as process:
        return Timing(**json.loads(process.communicate()[0]))


def frames(folder: str, liveness: str, origin: str = "video", home: str = "") -> list[float]:
    """From a decoded pair to an identity. A video is searched every 31st frame, and stills each time."""
    inputs = Inputs(Path(folder))
    door = sf.Authenticator(home or inputs.home, liveness=liveness)
    findings = door.inspect(inputs.clip(scene_for(liveness), sf.Origin(origin)))
    return times_of(lambda: next(findings).identity == MEMBER, _LIMIT_S, fewest=62, warm_up=5)


def liveness_alone(folder: str, liveness: str) -> list[float]:
    """Once the face is found in the first image. Finding it in the second is part of the method."""
    from stereoface.auth.methods import METHODS
    from stereoface.gate import Gate
    from stereoface.recognition.models import load_detector
    from stereoface.recognition.tracker import Tracker

    inputs, detector = Inputs(Path(folder)), load_detector()
    judge = Gate(METHODS[liveness]).on(sf.Authenticator(inputs.home).rig, detector)
    face = Tracker(detector).update((frame := next(inputs.clip(scene_for(liveness)))).first)
    assert face, "the member is in view"
    return times_of(lambda: judge.judge(frame, face).verdict is sf.Verdict.LIVE, 0.4, fewest=62, warm_up=5)


def reference_frames(folder: str, stack: str) -> list[float]:
    from tools.benchmark import reference

    inputs = Inputs(Path(folder))
    embed, clip = reference.stack(sf.Home(inputs.home).rig_path, CHECKPOINT, stack == "paper"), inputs.clip("visit")

    def embed_next() -> np.ndarray:
        return embed((frame := next(clip)).first, frame.second)

    template = embed_next()
    return times_of(lambda: embed_next() @ template > 0.77, 2 * _LIMIT_S, fewest=3, warm_up=2)


def calibration(folder: str) -> list[float]:
    return times_of(lambda: sf.calibrate(sf.read_frames(Path(folder) / "board"), sf.Board()).rig, 0, fewest=2)


def enrolment(folder: str) -> list[float]:
    door = sf.Authenticator(Inputs(Path(folder)).home)
    return times_of(lambda: door.enroll(MEMBER, door.frames(Path(folder) / "enrol"), replace=True), 0, 5, warm_up=1)


def rendering(folder: str, assets: str) -> list[float]:
    """One training shot for this rig: a new person, and the part of each view that holds the face."""
    from stereoface.recognition.models import load_detector
    from stereoface.simulation.assets import read_assets
    from stereoface.simulation.staging import stage

    held, numbers = read_assets(Path(assets), "test", load_detector()), iter(range(10**6))
    rig = rig_of(sf.Authenticator(Inputs(Path(folder)).home).rig.sizes_px[0])

    def render() -> sf.StereoFrame:
        staged = stage(held, "live", next(numbers), rig=rig)
        return next(staged.shot.clip(1, staged.rng))

    return times_of(render, _LIMIT_S, fewest=10, warm_up=1)


def gallery_loading(home: str, model_id: str) -> list[float]:
    gallery = sf.Gallery(sf.Home(Path(home)))
    return times_of(lambda: gallery.matcher(model_id).members, 0, fewest=3)


def matching(home: str, model_id: str) -> list[float]:
    matcher = sf.Gallery(sf.Home(Path(home))).matcher(model_id)
    return times_of(lambda: matcher.identify(matcher.means[-1], 0.77)[0], 0.3, fewest=50, warm_up=2)


if __name__ == "__main__":
    print(json.dumps({"times_ms": globals()[sys.argv[1]](*sys.argv[2:]), "peak_mb": memory_mb(os.getpid())}))
