"""Pairs of images put through a method's own measurement, as rows of a table.

The networks learn from these and never from ideal shapes, so they meet the real errors of matching.
"""

from dataclasses import fields
from functools import cache, partial

import numpy as np

from stereoface.auth.methods import METHODS
from stereoface.capture.frame import StereoFrame
from stereoface.depthnet import working_range
from stereoface.gate import Method
from stereoface.implicit.da3d import RANGE_PARALLAX
from stereoface.implicit.i3d import RANGE_ADDED
from stereoface.liveness import MethodName
from stereoface.reading import MAX_GLARE, Reading
from stereoface.recognition.face import Face, face_axis
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import Assets
from stereoface.simulation.kinds import LIVE
from stereoface.simulation.staging import Staged, stage
from stereoface.training.workers import Workers

# What is true of a rendered scene. Recordings have only their kind.
CONDITIONS = np.dtype(
    [
        ("kind", "U24"),
        ("light", "U8"),
        ("heads", "U16"),
        ("true_distance_mm", "f4"),
        ("farthest_mm", "f4"),
        ("true_parallax", "f4"),
        ("true_added", "f4"),
        ("yaw_deg", "f4"),
        ("pitch_deg", "f4"),
        ("speed_mm_s", "f4"),
        ("skin_lightness", "f4"),
    ]
)
_SHOTS_PER_TASK = 25

worker_detector = cache(partial(load_detector, threads=1))  # there is a worker for each core


def empty_samples(method: Method, count: int = 0) -> np.ndarray:
    evidence = "evidence", "u1", (method.architecture.map_px,) * 2
    return np.zeros(count, [*CONDITIONS.descr, ("found", "?"), evidence, *((name, "f4") for name in _measures(method))])


def render_samples(
    workers: Workers, method: Method, shot_counts: dict[str, int], seed: int, takes: int = 1
) -> np.ndarray:
    """`takes` rows for each shot of each kind: the same scene through different sensors."""
    tasks = [
        (method.name, kind, start, min(start + _SHOTS_PER_TASK, count), seed, takes)
        for start in range(0, max(shot_counts.values()), _SHOTS_PER_TASK)
        for kind, count in shot_counts.items()
        if start < count
    ]
    return workers.run(f"Rendering {workers.assets.split} pairs", _samples, tasks)


def sample_from_reading(method: Method, kind: str, reading: Reading | None) -> np.ndarray:
    """A table of one row. `reading` is None where no face was found."""
    row = empty_samples(method, 1)
    row["kind"], row["found"] = kind, reading is not None
    for name, value in vars(reading).items() if reading else ():
        row[name] = value
    return row


def reading_from_sample(method: Method, row: np.void) -> Reading:
    return method.reading(row["evidence"], **{name: float(row[name]) for name in _measures(method)})


def samples_from_shot(method: Method, kind: str, staged: Staged, takes: int = 1) -> np.ndarray:
    """Rows for the shot's first moment, with its true conditions."""
    exposures, face, rows = staged.shot.expose(0.0), None, []
    reader = method.reader(staged.rig, worker_detector())
    for take in range(takes):
        if take:
            staged = staged.retaken()
            reader = method.reader(staged.rig, worker_detector()) if method.needs_rig else reader
        frame = StereoFrame(*staged.shot.develop(exposures, staged.rng))
        face = face or presented_face(staged, frame)
        face = face and worker_detector().refind(frame.first, face.box_px)
        rows.append(sample_from_reading(method, kind, reader.read(frame, face) if face else None))
    table, shot = np.concatenate(rows), staged.shot
    table["light"], table["heads"] = staged.light, staged.member.head_set
    table["true_distance_mm"], table["farthest_mm"] = staged.distance_mm, working_range.distance_range_mm(shot.rig)[1]
    table["true_parallax"] = shot.rig.baseline_mm / staged.distance_mm
    table["true_added"] = shot.lamp.strength if shot.lamp else 0
    table["pitch_deg"], table["yaw_deg"] = np.degrees(shot.motion.at(0.0)[3:5])
    table["speed_mm_s"], table["skin_lightness"] = shot.motion.speed_mm_s(0.0), staged.member.skin_lightness
    return table


def in_working_range(method: Method, samples: np.ndarray) -> np.ndarray:
    """By the scene's true conditions and not by the gate's opinion, so that `unsure` can count as a refusal.

    Attacks may turn and move as they like. A face that was not found is taken to have had light enough.
    """
    distance_mm = samples["true_distance_mm"]
    placed = distance_mm <= samples["farthest_mm"]
    # A covered camera is the attack itself, and not poor light.
    lit = (samples["brightness"] >= working_range.RANGE_BRIGHTNESS) | ~samples["found"] | (samples["kind"] == "covered")
    posed = (
        (distance_mm >= working_range.RANGE_NEAREST_MM)
        & (np.abs(samples["yaw_deg"]) <= working_range.RANGE_YAW_DEG)
        & (np.abs(samples["pitch_deg"]) <= working_range.RANGE_PITCH_DEG)
        & (samples["speed_mm_s"] <= working_range.RANGE_SPEED_MM_S)
    )
    if method.name is MethodName.DA3D:
        posed &= (samples["true_parallax"] >= RANGE_PARALLAX[0]) & (samples["true_parallax"] <= RANGE_PARALLAX[1])
    if method.name is MethodName.FLASH:
        lit &= (samples["true_added"] >= RANGE_ADDED) & (samples["glare"] <= MAX_GLARE)
    return placed & lit & (posed | (samples["kind"] != LIVE))


def presented_face(staged: Staged, frame: StereoFrame) -> Face | None:
    """The member's face or its picture, and not a stranger who holds it or a face in the background."""
    centre_px = staged.shot.rig.first.pixels_from_points(staged.shot.pose(0, 0.0)[None, :, 3])[0]
    for face in worker_detector().detect(frame.first, min(frame.first.shape[:2]) / 5):
        if np.linalg.norm(face_axis(face.landmarks_px)[0] - centre_px) < 0.5 * face.size_px:
            return face
    return None


def _measures(method: Method) -> list[str]:
    return [each.name for each in fields(method.reading) if each.name != "evidence"]


def _samples(assets: Assets, name: MethodName, kind: str, start: int, stop: int, seed: int, takes: int) -> np.ndarray:
    shots = (stage(assets, kind, number, seed, method=name) for number in range(start, stop))
    return np.concatenate([samples_from_shot(METHODS[name], kind, staged, takes) for staged in shots])
