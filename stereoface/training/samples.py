"""Stereo pairs put through the product's own depth path, as rows of a table.

The network learns from these and never from ideal depth, so it meets the matcher's real errors.
"""

from dataclasses import fields
from functools import cache

import numpy as np

from stereoface.capture.frame import StereoFrame
from stereoface.recognition.face import Face, face_axis
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import Assets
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


def _samples(assets: Assets, kind: str, start: int, stop: int, seed: int, takes: int) -> np.ndarray:
    rows = []
    for number in range(start, stop):
        staged, face = stage(assets, kind, number, seed), None
        exposures = staged.shot.expose(0.0)
        for take in range(takes):
            staged = staged.retaken() if take else staged
            frame = StereoFrame(*staged.shot.develop(exposures, staged.rng))
            face = face or _presented_face(staged, frame)
            face = face and worker_detector().refind(frame.first, face.box_px)
            row = sample_from_depth(kind, measure_depth(staged.rig, frame, face) if face else None)
            row["light"], row["heads"] = staged.light, staged.member.head_set
            row["true_distance_mm"], row["skin_lightness"] = staged.distance_mm, staged.member.skin_lightness
            rows.append(row)
    return np.concatenate(rows)


def _presented_face(staged: Staged, frame: StereoFrame) -> Face | None:
    """The member's face or its picture, and not a stranger who holds it or a face in the background."""
    centre_px = staged.shot.rig.first.pixels_from_points(staged.shot.pose(0, 0.0)[None, :, 3])[0]
    for face in worker_detector().detect(frame.first, min(frame.first.shape[:2]) / 5):
        if np.linalg.norm(face_axis(face.landmarks_px)[0] - centre_px) < 0.5 * face.size_px:
            return face
    return None
