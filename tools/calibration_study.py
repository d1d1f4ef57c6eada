"""The figures in docs/calibration.md: `calibration_study.py --help` lists the studies."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import plain_opencv
import typer
from sklearn.model_selection import KFold

import stereoface as sf
from stereoface.calibration.camera import Camera
from stereoface.calibration.solve import epipolar_error_px, solve_rig
from stereoface.simulation.boards import Holder, filmed_pairs
from stereoface.simulation.rigs import draw_any_rig

app = typer.Typer()


@app.command()
def photographed(sets: list[str]) -> None:
    """Both solvers are given the same pairs and judged on the same held-out corners, by their median error."""
    print(
        "| Set | Verdict | Pairs used, found | Baseline, mm | Held-out error, px | Plain OpenCV's | Other order, mm |"
    )
    for folder, size, square_mm in (each.rsplit(":", 2) for each in sets):
        frames, given = list(sf.read_frames(folder)), sf.Board.parse(size, float(square_mm))
        result = sf.calibrate(frames, given)
        other = sf.calibrate([sf.StereoFrame(each.second, each.first, 0, each.origin) for each in frames], given)
        if not (result.rig and other.rig):
            print(f"| {folder} | {result.verdict} | {result.advice} |")
            continue
        views, errors_px = result.views, []
        for train, test in KFold(min(10, len(views.names)), shuffle=True, random_state=0).split(views.names):
            ours = solve_rig(views.corners_px[:, train], views.board, views.sizes_px).rig
            pairs_px = [_in_order(ours, views.board, each) for each in views.pairs_px]
            *lenses, rotation, translation_mm = plain_opencv.solve(
                [pairs_px[index] for index in train], views.board.points_mm, views.sizes_px[0]
            )
            first, second = map(Camera.from_opencv, views.sizes_px, lenses[::2], lenses[1::2])
            plain = sf.Rig.from_pose(first, second, rotation, translation_mm.ravel())
            errors_px += [[epipolar_error_px(rig, pairs_px[index]) for rig in (ours, plain)] for index in test]
        ours_px, plain_px = np.median(errors_px, axis=0)
        apart_mm = np.linalg.norm(other.rig.second_centre_mm - result.rig.translation_mm)
        print(
            f"| {folder} | {result.verdict} | {result.pairs_used}, {len(views.names)} | {result.rig.baseline_mm:.1f} "
            f"| {ours_px:.3f} | {plain_px:.3f} | {apart_mm:.0e} |"
        )


@app.command()
def rendered(rigs: int = 50, pairs: int = 20, seed: int = 0) -> None:
    """A fifth of each rig's pairs are out of step, or show the second camera the board upside down."""
    rows = []
    for number in range(rigs):
        rng = np.random.default_rng([seed, number])
        truth = draw_any_rig(rng)
        result = sf.calibrate(filmed_pairs(truth, sf.Board(), pairs, rng, late_share=0.2), sf.Board())
        rig = result.solution.rig if result.solution else None
        found = (rig.baseline_mm, *rig.first.focal_px, *rig.second.focal_px) if rig else np.inf
        errors = np.abs(found / np.r_[truth.baseline_mm, truth.first.focal_px, truth.second.focal_px] - 1)
        rows.append((errors[0], errors[1:].max(), result.verdict == "good"))
        print(f"{number}: {result.verdict}, baseline {errors[0]:.2%}, focal length {errors[1:].max():.2%}", flush=True)
    baselines, focals, good = np.array(rows).T
    print(f"Worst baseline {baselines.max():.2%}, worst focal length {focals.max():.2%}; {good.sum():.0f} good")


@app.command()
def guided(rigs: int = 10, seed: int = 0) -> None:
    """Someone who does as the guidance says."""
    for number in range(rigs):
        rng = np.random.default_rng([seed, number])
        holder = Holder(draw_any_rig(rng), sf.Board(), rng)
        result = sf.calibrate(holder.frames(), sf.Board(), holder.hear)
        print(f"{number}: {result.verdict} after {holder.now_s:.0f} s and {len(result.views.names)} pairs", flush=True)


@app.command()
def speed(left: Path, right: Path, rounds: int = 5) -> None:
    """Whole processes, on folders of a 9×6 board with 10 mm squares."""
    with tempfile.TemporaryDirectory() as home:
        commands = {
            "stereoface": ["-m", "stereoface", "calibrate", f"--home={home}", "--board=9x6", "--square-mm=10"],
            "plain OpenCV": [plain_opencv.__file__],
        }
        times_s: dict[str, list[float]] = {name: [] for name in commands}
        for turn in range(rounds):
            for name, command in commands.items():
                start_s = time.perf_counter()
                said = subprocess.check_output([sys.executable, *command, left, right], text=True)
                times_s[name].append(time.perf_counter() - start_s)
                if turn == rounds - 1:
                    print(f"{name}: {np.median(times_s[name]):.2f} s; {said.strip()}")


def _in_order(rig: sf.Rig, board: sf.Board, pair_px: np.ndarray) -> np.ndarray:
    options = (np.stack([pair_px[0], pair_px[1][order]]) for order in board.orderings)
    return min(options, key=lambda each: epipolar_error_px(rig, each))


if __name__ == "__main__":
    app()
