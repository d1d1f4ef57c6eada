"""How well a rig measures faces, and notices a knock, on held-out renders: `depth_study.py --help`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import open3d
import typer

import stereoface as sf
from stereoface.calibration.camera import Camera
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import Split, read_assets
from stereoface.simulation.kinds import LIVE
from stereoface.simulation.rigs import draw_rig, rig_from_centre
from stereoface.simulation.shot import Motion
from stereoface.simulation.staging import stage
from stereoface.stereo.cloud import cloud_from_face
from stereoface.training.samples import presented_face

app = typer.Typer()
_WEBCAM = Camera(
    size_px=(1280, 720), focal_px=(914, 914), centre_px=(639.5, 359.5), distortion=(-0.1, 0, 0, 0, 0)
)  # 70°
_RIG = rig_from_centre(_WEBCAM, _WEBCAM, np.array([60.0, 0, 0]), np.array([0.005, 0.01, 0.005]))


@app.command()
def accuracy(assets: Path, faces: int = 100, split: Split = "test") -> None:
    """Still faces 0.5 m from a 60 mm, 720p rig that is known exactly, in every light, against the surface rendered."""
    people, rows = read_assets(assets, split, load_detector()), []
    for number in range(faces):
        staged = stage(people, LIVE, number, rig=_RIG)
        motion = Motion(np.r_[30, 0, 500, staged.shot.motion.rest[3:]])
        staged = replace(staged, shot=replace(staged.shot, rig=_RIG, motion=motion, zooms=(1.0, 1.0)))
        frame = next(staged.shot.clip(1, staged.rng))
        if not ((face := presented_face(staged, frame)) and (cloud := cloud_from_face(_RIG, frame, face))):
            continue
        truth, pose = open3d.t.geometry.RaycastingScene(), motion.first_from_subject(0)
        for each in staged.display.surfaces:
            truth.add_triangles(np.float32(each.vertices_mm @ pose[:, :3].T + pose[:, 3]), np.uint32(each.triangles))
        rays = np.column_stack([0 * cloud.points_mm, cloud.points_mm / cloud.points_mm[:, 2:]])
        errors_mm = cloud.points_mm[:, 2] - truth.cast_rays(np.float32(rays))["t_hit"].numpy()
        errors_mm = errors_mm[np.isfinite(errors_mm)]
        distances_mm = truth.compute_distance(np.float32(cloud.points_mm)).numpy()
        rows.append((np.mean(errors_mm**2), np.mean(distances_mm**2), len(distances_mm), staged.light == "even"))
    table = np.array(rows)
    for name, own in (("Every light", table), ("Even light", table[table[:, 3] > 0])):
        depth_mm, distance_mm = np.sqrt(own[:, :2].mean(axis=0))
        print(f"{name}, {len(own)} faces: {depth_mm:.2f} mm RMS in depth, {distance_mm:.2f} mm RMS from the surface")
    print(f"{np.median(table[:, 2]):.0f} points a face")


@app.command()
def drift(assets: Path, rigs: int = 10) -> None:
    """On each rig: 20 attempts as calibrated, then up to ten after each knock. Each is one pair of a new visitor."""
    people, alarms, waits = read_assets(assets, "test", load_detector()), 0, []
    for number in range(rigs):
        rig = draw_rig(np.random.default_rng(number))
        history: list[sf.StereoFrame] = []
        for turn_deg in ((0, 0, 0), (2, 0, 0), (0, 0, 2)):
            rotation = cv2.Rodrigues(np.radians(turn_deg) * (-1) ** number)[0] @ rig.R_second_first
            truth = sf.Rig.from_pose(rig.first, rig.second, rotation, -rotation @ rig.second_centre_mm)
            with tempfile.TemporaryDirectory() as home:
                rig.save(sf.Home.at(home).rig_path)
                door = sf.Authenticator(home)
                for frame in history[-10:]:
                    door.authenticate([frame])
                for attempt in range(10 if any(turn_deg) else 20):
                    staged = stage(people, LIVE, 100 * number + attempt, rig=truth)
                    zoom = min(1.0, staged.shot.zooms[0])
                    shot = replace(staged.shot, rig=truth, zooms=(zoom, zoom))
                    frame = replace(next(shot.clip(1, staged.rng)), origin=sf.Origin.STILL)
                    door.authenticate([frame])
                    if not any(turn_deg):
                        history.append(frame)
                        alarms += bool(door.drift)
                    elif door.drift:
                        waits.append(attempt + 1)
                        break
    print(
        f"{alarms} false alarms in {20 * rigs} attempts; {len(waits)} of {2 * rigs} knocks told, after {sorted(waits)}"
    )


if __name__ == "__main__":
    app()
