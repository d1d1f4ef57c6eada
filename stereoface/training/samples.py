"""Stereo pairs put through the product's own depth path, as rows of a table.

The network learns from these and never from ideal depth, so it meets the matcher's real errors.
"""

from dataclasses import fields
from functools import cache

import numpy as np

from stereoface.capture.frame import StereoFrame
from stereoface.depthnet import working_range
from stereoface.recognition.face import Face, face_axis
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import Assets
from stereoface.simulation.kinds import LIVE
from stereoface.simulation.staging import Staged, stage
from stereoface.stereo.depth import FaceDepth, measure_depth
from stereoface.stereo.relief import MAP_PX
from stereoface.training.workers import Workers

_MEASURES = [each.name for each in fields(FaceDepth) if each.name != "depth_map"]
SAMPLE = np.dtype(
    [
        ("kind", "U24"),
        ("light", "U8"),
        ("heads", "U16"),
        ("true_distance_mm", "f4"),
        ("farthest_mm", "f4"),
        ("yaw_deg", "f4"),
        ("pitch_deg", "f4"),
        ("speed_mm_s", "f4"),
        ("skin_lightness", "f4"),
        ("found", "?"),
        ("depth_map", "u1", (MAP_PX, MAP_PX)),
        *((name, "f4") for name in _MEASURES),
    ]
)
_SHOTS_PER_TASK = 25

worker_detector = cache(load_detector)


def render_samples(workers: Workers, shot_counts: dict[str, int], seed: int, takes: int = 1) -> np.ndarray:
    """`takes` rows for each shot of each kind: the same scene through different sensors."""
    tasks = [
        (kind, start, min(start + _SHOTS_PER_TASK, count), seed, takes)
        for start in range(0, max(shot_counts.values()), _SHOTS_PER_TASK)
        for kind, count in shot_counts.items()
        if start < count
    ]
    return workers.run(f"Rendering {workers.assets.split} pairs", _samples, tasks)


def sample_from_depth(kind: str, depth: FaceDepth | None) -> np.ndarray:
    """A table of one row. `depth` is None where no face was found."""
    row = np.zeros(1, SAMPLE)
    row["kind"], row["found"] = kind, depth is not None
    for name, value in vars(depth).items() if depth else ():
        row[name] = value
    return row


def depth_from_sample(row: np.void) -> FaceDepth:
    return FaceDepth(row["depth_map"], **{name: float(row[name]) for name in _MEASURES})


def samples_from_shot(kind: str, staged: Staged, takes: int = 1) -> np.ndarray:
    """Rows for the shot's first moment, with its true conditions."""
    exposures, face, rows = staged.shot.expose(0.0), None, []
    for take in range(takes):
        staged = staged.retaken() if take else staged
        frame = StereoFrame(*staged.shot.develop(exposures, staged.rng))
        face = face or _presented_face(staged, frame)
        face = face and worker_detector().refind(frame.first, face.box_px)
        rows.append(sample_from_depth(kind, measure_depth(staged.rig, frame, face) if face else None))
    table, motion = np.concatenate(rows), staged.shot.motion
    table["light"], table["heads"] = staged.light, staged.member.head_set
    table["true_distance_mm"], table["farthest_mm"] = (
        staged.distance_mm,
        working_range.distance_range_mm(staged.shot.rig)[1],
    )
    table["pitch_deg"], table["yaw_deg"] = np.degrees(motion.at(0.0)[3:5])
    table["speed_mm_s"], table["skin_lightness"] = motion.speed_mm_s(0.0), staged.member.skin_lightness
    return table


def in_working_range(samples: np.ndarray) -> np.ndarray:
    """By the scene's true conditions and not by the gate's opinion, so that `unsure` can count as a refusal.

    Attacks may turn and move as they like. A face that was not found is taken to have had light enough.
    """
    distance_mm = samples["true_distance_mm"]
    live = samples["kind"] == LIVE
    placed = (distance_mm <= samples["farthest_mm"]) & ((distance_mm >= working_range.RANGE_NEAREST_MM) | ~live)
    # A covered camera is the attack itself, and not poor light.
    lit = (samples["brightness"] >= working_range.RANGE_BRIGHTNESS) | ~samples["found"] | (samples["kind"] == "covered")
    posed = (
        (np.abs(samples["yaw_deg"]) <= working_range.RANGE_YAW_DEG)
        & (np.abs(samples["pitch_deg"]) <= working_range.RANGE_PITCH_DEG)
        & (samples["speed_mm_s"] <= working_range.RANGE_SPEED_MM_S)
    )
    return placed & lit & (posed | ~live)


def _samples(assets: Assets, kind: str, start: int, stop: int, seed: int, takes: int) -> np.ndarray:
    shots = (stage(assets, kind, number, seed) for number in range(start, stop))
    return np.concatenate([samples_from_shot(kind, staged, takes) for staged in shots])


def _presented_face(staged: Staged, frame: StereoFrame) -> Face | None:
    """The member's face or its picture, and not a stranger who holds it or a face in the background."""
    centre_px = staged.shot.rig.first.pixels_from_points(staged.shot.pose(0, 0.0)[None, :, 3])[0]
    for face in worker_detector().detect(frame.first, min(frame.first.shape[:2]) / 5):
        if np.linalg.norm(face_axis(face.landmarks_px)[0] - centre_px) < 0.5 * face.size_px:
            return face
    return None
