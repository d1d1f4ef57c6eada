import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.calibration.board import find_corners
from stereoface.calibration.solve import solve_rig
from stereoface.errors import RigError, SourceError
from stereoface.simulation.rigs import draw_rig
from tests.support import SAMPLE, sample, side_by_side, write_video

BOARD = sf.Board(9, 6, 25)


def corners_seen_by(rig, rng, count=14):
    views = []
    while len(views) < count:
        turn = cv2.Rodrigues(rng.uniform(-0.55, 0.55, 3))[0]
        distance_mm = rig.first.focal_px[0] / rig.first.size_px[0] * rng.uniform(450, 750)
        place_mm = np.array([*rng.uniform(-130, 130, 2), distance_mm]) + rig.second_centre_mm / 2
        points_mm = (BOARD.points_mm - BOARD.points_mm.mean(axis=0)) @ turn.T + place_mm
        first = rig.first.pixels_from_points(points_mm)
        second = rig.second.pixels_from_points(points_mm @ rig.R_second_first.T + rig.translation_mm)
        if all(((px > 0) & (px < size)).all() for px, size in zip((first, second), rig.sizes_px, strict=True)):
            views.append([first, second])
    return np.array(views).transpose(1, 0, 2, 3) + rng.normal(0, 0.1, (2, count, len(BOARD.points_mm), 2))


@pytest.mark.parametrize("seed", range(6))
def test_a_known_rig_is_recovered_despite_flipped_and_late_pairs(seed):
    rng = np.random.default_rng(seed)
    truth = draw_rig(rng)
    corners_px = corners_seen_by(truth, rng)
    corners_px[1, :4] = corners_px[1, :4, ::-1].copy()
    corners_px[1, 4] += (9, 6)
    corners_px[1, 5] = corners_px[1, 6]
    solution = solve_rig(corners_px, BOARD, truth.sizes_px, min_pairs=6)
    assert solution.pairs_used == 12
    assert solution.rig.baseline_mm == pytest.approx(truth.baseline_mm, rel=0.01)
    assert solution.rig.first.focal_px == pytest.approx(truth.first.focal_px, rel=0.01)
    assert solution.rig.swapped == (truth.second_centre_mm[0] < 0)


@given(st.integers(0, 10**6))
def test_pixels_and_rays_are_inverse(seed):
    rng = np.random.default_rng(seed)
    camera = draw_rig(rng).first
    pixels = rng.uniform(0.15, 0.85, (5, 2)) * camera.size_px
    assert camera.pixels_from_points(camera.rays_from_pixels(pixels) * 500) == pytest.approx(pixels, abs=0.1)


def test_the_sample_gives_the_rig_that_rendered_it(sample_rig):
    assert sample_rig.baseline_mm == pytest.approx(80, rel=0.005)
    assert not sample_rig.swapped


def test_six_pairs_suffice_in_either_order():
    result = sf.calibrate([sf.StereoFrame(f.second, f.first, origin=f.origin) for f in sample("board")[1:7]], BOARD)
    assert (result.verdict, result.pairs_used, result.rig.swapped) == ("good", 6, True)


def test_a_video_gives_each_pose_once(tmp_path):
    video = write_video(tmp_path / "board.avi", [side_by_side(frame) for frame in sample("board") for _ in range(3)])
    assert sf.calibrate(sf.read_frames(video), BOARD).pairs_used == 10


def test_live_cameras_count_only_a_board_that_is_held_still():
    frames = [sf.StereoFrame(frame.first, frame.second) for frame in sample("board")]
    advice = []
    result = sf.calibrate([*frames[:3], *(frame for frame in frames[3:] for _ in range(2))], BOARD, advice.append)
    assert result.pairs_used == 7
    assert "hold still" in advice[0]


@pytest.mark.parametrize(
    ("frames", "advice"),
    [
        (lambda board: board[:5], "Only 5 pairs"),
        (lambda board: board[:1] * 8, "Tilt the board"),
        (lambda board: [sf.StereoFrame(f.first, f.first, origin=f.origin) for f in board], "two different cameras"),
    ],
)
def test_poor_views_are_refused_without_a_rig(frames, advice):
    result = sf.calibrate(frames(sample("board")), BOARD)
    assert (result.verdict, result.rig) == ("refused", None)
    assert advice in result.advice


def test_images_of_mixed_sizes_are_named():
    first, *rest = sample("board")
    with pytest.raises(SourceError, match=r"odd.*640×470"):
        sf.calibrate([*rest, sf.StereoFrame(first.first[:470], first.second[:470], "odd")], BOARD)


@pytest.mark.parametrize("size", [(8, 6), (9, 5), (7, 5), (10, 7)])
def test_part_of_a_board_does_not_pass_for_a_smaller_one(size):
    assert all(find_corners(frame.first, sf.Board(*size)) is None for frame in sample("board")[:4])


@given(st.integers(3, 50), st.sampled_from(["x", "X", " × "]), st.integers(3, 50))
def test_board_sizes_as_people_type_them(columns, times, rows):
    assert sf.Board.parse(f" {columns}{times}{rows}", 20) == sf.Board(columns, rows, 20)


@pytest.mark.parametrize(("text", "square_mm"), [("nine", 25), ("2x6", 25), ("9x6", 0.025), ("9x6", float("nan"))])
def test_impossible_boards(text, square_mm):
    with pytest.raises(sf.StereofaceError, match="Expected"):
        sf.Board.parse(text, square_mm)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rig_file_survives_an_editor(tmp_path, sample_rig, encoding):
    path = tmp_path / "rig.json"
    sample_rig.save(path)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert sf.Rig.load(path) == sample_rig


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"format_version": 2}, "format_version"),
        ({"translation_mm": [0.08, 0, 0]}, "baseline"),
        ({"rotation_rad": [0, float("nan"), 0]}, "rotation_rad"),
        ({"baseline": 80}, "baseline"),
    ],
)
def test_an_unsound_rig_file_says_what_is_wrong(tmp_path, sample_rig, change, named):
    (tmp_path / "rig.json").write_text(json.dumps(sample_rig.model_dump() | change))
    with pytest.raises(RigError, match=named):
        sf.Rig.load(tmp_path / "rig.json")


def test_a_refused_calibration_leaves_the_saved_rig(cli, enrolled):
    before = enrolled.rig_path.read_bytes()
    result = cli("calibrate", SAMPLE / "board/left/0[0-3].jpg", SAMPLE / "board/right/0[0-3].jpg", "--json")
    assert (result.status, result.lines[0]["verdict"]) == (1, "refused")
    assert enrolled.rig_path.read_bytes() == before
