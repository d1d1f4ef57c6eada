"""Rebuild the data that the package ships beside its weights: `make_sample.py ASSETS`.

The sample shows two public-domain portraits on ICT-FaceKit heads: Eileen Collins (NASA, from
scikit-image) and Grace Hopper (US Navy, from matplotlib). FaceNet's int8 ranges come from ASSETS' portraits.
"""

import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from matplotlib import cbook
from skimage import data

from stereoface.calibration.board import Board
from stereoface.calibration.camera import Camera
from stereoface.capture.images import read_image, write_image
from stereoface.cli.demo import SAMPLE
from stereoface.recognition.build import INT8_FOLDER
from stereoface.recognition.checkpoints import DEFAULT_FACENET, FACENETS, models_folder
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import aligned_crop, input_from_crop
from stereoface.recognition.facenet_graph import measure_ranges
from stereoface.recognition.models import load_detector
from stereoface.recognition.torchfile import read_checkpoint
from stereoface.simulation import props
from stereoface.simulation.assets import Assets, portrait_from_face, read_assets
from stereoface.simulation.heads import Head, MorphableHeads
from stereoface.simulation.people import Person, dress, warp
from stereoface.simulation.rigs import rig_from_centre
from stereoface.simulation.scene import Lamp, Light, Scene
from stereoface.simulation.sensor import Sensor
from stereoface.simulation.shot import Motion, Shot
from stereoface.simulation.surface import Surface, linear_from_image, unit

RIG = rig_from_centre(
    Camera(size_px=(640, 480), focal_px=(700, 700), centre_px=(322, 237), distortion=(-0.1, 0, 0, 0, 0)),
    Camera(size_px=(640, 480), focal_px=(706, 706), centre_px=(316, 243), distortion=(-0.09, 0, 0, 0, 0)),
    centre_mm=np.array([80.0, 0.5, 0]),
    rotation_rad=np.array([0.004, 0.03, -0.006]),
)
# x, y and z in millimetres, then pitch, yaw and roll in degrees
BOARD_POSES = (
    (35, 0, 520, 0, 0, 0), (-20, -45, 560, 25, 20, 5), (95, -50, 580, 22, -28, -8), (-25, 55, 570, -28, 22, -6),
    (100, 55, 560, -25, -25, 10), (35, 0, 480, 5, 38, 0), (35, 10, 470, 35, 0, 12), (30, -10, 500, -10, -36, -15),
    (130, 0, 640, -30, 8, 25), (-50, 0, 620, 12, -20, -20),
)  # fmt: skip
MEMBER_POSE = (35, -10, 540, 4, -11, 5)
ENROL_POSES = ((30, 0, 480, 0, 3, 0), (25, 5, 500, 5, -6, 2), (40, -5, 470, -5, 10, -2))


def main(folder: Path) -> None:
    detector = load_detector()
    assets = read_assets(folder, "train", detector)
    render_sample(assets, detector)
    measure_int8(assets, detector)


def render_sample(assets: Assets, detector: Detector) -> None:
    model, rng = assets.head_sets["ict"], np.random.default_rng(1)
    assert isinstance(model, MorphableHeads)

    def person(image: np.ndarray, smile: float) -> Person:
        """The mean head, bent to fit the portrait so that the person still looks like themselves."""
        portrait = portrait_from_face(image, detector.detect(image)[0], "")
        vertices_mm = model.mean_mm + smile * model.expressions_mm[1:3].sum(axis=0)
        landmarks_mm = vertices_mm[model.landmark_vertices].mean(axis=1)
        vertices_mm[:, :2] = warp(vertices_mm[:, :2], landmarks_mm[:, :2], portrait.landmarks_mm)
        vertices_mm[:, 0] -= 0.35 * (vertices_mm[:, 0] - vertices_mm[:, 0].clip(-48, 48))  # keep the cheeks slim
        head = Head(vertices_mm, model.triangles, vertices_mm[model.landmark_vertices].mean(axis=1))
        return dress(head, portrait, linear_from_image(portrait.image), rng)

    member = person(cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR), smile=0.5)
    stranger = person(read_image(Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))), smile=0)
    shutil.rmtree(SAMPLE, ignore_errors=True)
    film("board", [props.checkerboard(Board(9, 6, 25))], BOARD_POSES)
    film("enrol", member.surfaces, ENROL_POSES)
    film("member", member.surfaces, drifting(*MEMBER_POSE))
    film("print", [props.printed(member, lambda xy, _: -(xy[:, 0] ** 2) / 220, rng)], drifting(30, 0, 540, 3, 6, -4))
    film("screen", props.screen(member, (170, 240), 0.95, rng), drifting(40, 5, 480, -5, -8, 3))
    film("stranger", stranger.surfaces, drifting(25, 0, 500, 0, 8, -2))
    for name, surfaces in (("member", member.surfaces), ("print", [props.printed(member, props.flat, rng)])):
        for side, x_mm in (("left", -200), ("right", 200)):
            film(f"flash/{name}-{side}", surfaces, drifting(*MEMBER_POSE)[:1], Lamp(np.array([x_mm, 0, 0]), 0.8))


def drifting(*pose: float) -> np.ndarray:
    return pose + np.outer(range(3), (2, 1, -3, 0.5, 1, 0))


def film(
    name: str, surfaces: list[Surface], poses: np.ndarray | tuple[tuple[int, ...], ...], lamp: Lamp | None = None
) -> None:
    rng = np.random.default_rng(0)
    wall = cv2.resize(rng.uniform(0.12, 0.3, (10, 12, 1)) * (1.25, 1, 0.8), (384, 320), interpolation=cv2.INTER_CUBIC)
    scene = Scene(surfaces, Light(unit(np.array([0.3, 0.4, 1])), 0.35, bool(lamp)), wall.astype(np.float32))
    sensors = (Sensor(gain=(0.6,) * 3),) * 2 if lamp else (Sensor(), Sensor(gain=(0.9, 0.93, 0.97)))
    sides = ("ambient", "flash") if lamp else ("left", "right")
    for index, pose in enumerate(np.array(poses, float)):
        shot = Shot(RIG, [(scene, scene)], Motion(np.r_[pose[:3], np.radians(pose[3:])]), sensors, lamp=lamp)
        for side, image in zip(sides, shot.develop(shot.expose(0), rng), strict=True):
            write_image(SAMPLE / name / side / f"{index:02}.jpg", image, jpeg_quality=90)


def measure_int8(assets: Assets, detector: Detector) -> None:
    def crop(image: np.ndarray) -> np.ndarray:
        return aligned_crop(image, detector.detect(image)[0])

    weights = read_checkpoint(models_folder() / FACENETS[DEFAULT_FACENET].file_name)
    ranges = measure_ranges(weights, [input_from_crop(crop(each.image)) for each in assets.portraits[::2]])
    INT8_FOLDER.mkdir(exist_ok=True)
    (INT8_FOLDER / f"{DEFAULT_FACENET}.json").write_text(json.dumps(ranges) + "\n")
    for name in ("member", "print", "stranger"):
        write_image(INT8_FOLDER / f"{name}.jpg", crop(read_image(SAMPLE / name / "left" / "00.jpg")))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
