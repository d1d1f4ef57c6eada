"""What is timed: one visit at each resolution, with a calibrated home in which its member is enrolled."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import stereoface as sf
from stereoface.calibration.camera import Camera
from stereoface.capture.images import write_image
from stereoface.cli.demo import SAMPLE

SIZES_PX = {"480p": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080)}
MEMBER = "Member"
FPS = 30
_VISIT_FRAMES = 10


@dataclass(frozen=True)
class Inputs:
    """`folder` has `board`, `enrol`, `visit`, `nobody` and `flash`, each with a `left` and a `right`."""

    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def stills(self, name: str) -> list[sf.StereoFrame]:
        return list(sf.read_frames(self.folder / name))

    def clip(self, name: str, origin: sf.Origin = sf.Origin.VIDEO) -> Iterator[sf.StereoFrame]:
        """The stills, to and fro without end."""
        stills = self.stills(name)
        for index, still in enumerate(cycle([*stills, *stills[-2:0:-1]])):
            yield replace(still, name=index, origin=origin, time_s=index / FPS)

    def videos(self, name: str, frames: int) -> list[str]:
        paths = [self.folder / f"{name}-{frames}-{side}.avi" for side in ("first", "second")]
        for path in paths:
            if not path.exists():
                size_px = self.stills(name)[0].sizes_px[0]
                writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, size_px)
                writer.set(cv2.VIDEOWRITER_PROP_QUALITY, 90)
                for frame in islice(self.clip(name), frames):
                    writer.write(frame.first if path is paths[0] else frame.second)
                writer.release()
        return list(map(str, paths))


def scene_for(liveness: str) -> str:
    return "flash" if liveness == "flash" else "visit"


def prepare(folder: Path, size: str, assets: Path | None, seed: int) -> Inputs:
    """Rendered from the test split of `assets` or, with none, enlarged from the packaged sample. Made only once."""
    inputs = Inputs(folder / f"{size}-{f'seed-{seed}' if assets else 'sample'}")
    if not (inputs.folder / "ready").exists():
        shutil.rmtree(inputs.folder, ignore_errors=True)
        for name, pairs in _rendered(SIZES_PX[size], assets, seed) if assets else _enlarged(SIZES_PX[size]):
            for index, pair in enumerate(pairs):
                for side, image in zip(("left", "right"), pair, strict=True):
                    write_image(inputs.folder / name / side / f"{index:02}.jpg", image, jpeg_quality=90)
        (inputs.folder / "ready").touch()
    shutil.rmtree(inputs.home, ignore_errors=True)
    rig = sf.calibrate(inputs.stills("board"), sf.Board()).rig
    assert rig, "the rendered boards calibrate"
    rig.save(sf.Home(inputs.home).rig_path)
    sf.Authenticator(inputs.home).enroll(MEMBER, inputs.stills("enrol"))
    return inputs


_Scenes = Iterator[tuple[str, Iterable[Iterable[np.ndarray]]]]


def rig_of(size_px: tuple[int, int]) -> sf.Rig:
    """Every size sees as much from top to bottom, so that a face at 1080p has five times the pixels."""
    from stereoface.simulation.rigs import rig_from_centre

    focal_px, centre_px = 1.3 * size_px[1], (size_px[0] / 2, size_px[1] / 2)
    camera = Camera(size_px=size_px, focal_px=(focal_px,) * 2, centre_px=centre_px, distortion=(-0.06, 0, 0, 0, 0))
    return rig_from_centre(camera, camera, np.array([72.0, -0.7, 0.4]), np.array([-0.003, 0.02, 0.005]))


def _rendered(size_px: tuple[int, int], folder: Path, seed: int) -> _Scenes:
    from stereoface.recognition.models import load_detector
    from stereoface.simulation.assets import read_assets
    from stereoface.simulation.boards import filmed_pairs
    from stereoface.simulation.people import draw_person
    from stereoface.simulation.scene import Lamp, Light, Scene
    from stereoface.simulation.sensor import Sensor
    from stereoface.simulation.shot import Motion, Shot
    from stereoface.simulation.surface import linear_from_image, unit

    assets, rig, rng = read_assets(folder, "test", load_detector()), rig_of(size_px), np.random.default_rng(seed)
    surfaces = draw_person(assets, rng, rng).surfaces
    wall = linear_from_image(cv2.resize(assets.backgrounds[rng.integers(len(assets.backgrounds))], (384, 320)))
    light = Light(unit(np.array([0.3, 0.3, 1])), 0.3, shadows=True)
    scene = Scene(surfaces, light, wall)

    def film(distance_mm: float, frames: int, fps: float, lamp: Lamp | None = None) -> Iterator[list[np.ndarray]]:
        sway = np.array([6, 3, 6, 0.04, 0.06, 0.02])
        motion = Motion(np.array([36, 0, distance_mm, 0, 0, 0]), sway, np.linspace(2, 4, 6), np.arange(6))
        sensors = (Sensor(gain=(0.6 if lamp else 1.0,) * 3),) * 2
        shot = Shot(rig, [(scene, scene)], motion, sensors, (1.0, 1.0), lamp=lamp)
        return ([frame.first, frame.second] for frame in shot.clip(frames, rng, fps))

    yield "enrol", film(470, 5, fps=2)
    yield "visit", film(520, _VISIT_FRAMES, FPS)
    yield "flash", film(520, 3, FPS, Lamp(np.array([150, 0, 0]), 0.8))
    room = Scene([each.moved((0, -5000, 0)) for each in surfaces], light, wall)
    empty = Shot(rig, [(room, room)], Motion(np.array([36.0, 0, 520, 0, 0, 0])), (Sensor(),) * 2, (1.0, 1.0))
    yield "nobody", (empty.develop(seen, rng) for seen in [empty.expose(0)] * _VISIT_FRAMES)
    yield "board", ([each.first, each.second] for each in filmed_pairs(rig, sf.Board(), 15, rng))


def _enlarged(size_px: tuple[int, int]) -> _Scenes:
    rng, (width, height) = np.random.default_rng(0), size_px

    def enlarged(image: np.ndarray) -> np.ndarray:
        margin_px = (width - height * 4 // 3) // 2
        large = cv2.resize(image, (height * 4 // 3, height), interpolation=cv2.INTER_CUBIC)
        wide = cv2.copyMakeBorder(large, 0, 0, margin_px, margin_px, cv2.BORDER_REPLICATE)
        return cv2.add(wide, rng.integers(-2, 3, wide.shape, np.int16), dtype=cv2.CV_8U)

    def pairs(*names: str) -> list[list[np.ndarray]]:
        return [[each.first, each.second] for each in sf.read_frames(*(SAMPLE / name for name in names))]

    scenes = {
        "enrol": pairs("enrol"),
        "visit": pairs("member")[:1] * _VISIT_FRAMES,
        "flash": pairs("flash/member-left/ambient", "flash/member-left/flash") * 3,
        "nobody": [[cv2.resize(each[:, :120], (640, 480)) for each in pairs("member")[0]]] * _VISIT_FRAMES,
        "board": pairs("board"),
    }
    return ((name, (map(enlarged, pair) for pair in each)) for name, each in scenes.items())
