import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.calibration.bundle import adjust
from stereoface.calibration.corners import checker_corners, find_corners
from stereoface.calibration.lenses import solve_lens
from stereoface.calibration.report import page_from_calibration
from stereoface.calibration.solve import solve_rig
from stereoface.calibration.verdict import calibration_from_views
from stereoface.calibration.views import Views
from stereoface.capture.images import write_image
from stereoface.capture.turning import turned
from stereoface.errors import RigError, SourceError
from stereoface.simulation.rigs import draw_any_rig
from tests.support import SAMPLE, sample, side_by_side, write_video

BOARD = sf.Board(9, 6, 25)


def corners_seen_by(rig, rng, count=14):
    views = []
    while len(views) < count:
        turn = cv2.Rodrigues(rng.uniform(-0.55, 0.55, 3))[0]
        distance_mm = rig.first.focal_px[0] / rig.first.size_px[0] * rng.uniform(450, 750) + 60
        place_mm = np.array([*rng.uniform(-130, 130, 2), distance_mm]) + rig.second_centre_mm / 2
        points_mm = (BOARD.points_mm - BOARD.points_mm.mean(axis=0)) @ turn.T + place_mm
        first = rig.first.pixels_from_points(points_mm)
        second = rig.second.pixels_from_points(points_mm @ rig.R_second_first.T + rig.translation_mm)
        if all(((px > 0) & (px < size)).all() for px, size in zip((first, second), rig.sizes_px, strict=True)):
            views.append([first, second])
    return np.array(views).transpose(1, 0, 2, 3) + rng.normal(0, 0.1, (2, count, len(BOARD.points_mm), 2))


@pytest.mark.parametrize("seed", range(10))
def test_a_known_rig_is_recovered_despite_flipped_and_late_pairs(seed):
    rng = np.random.default_rng(seed)
    truth = draw_any_rig(rng)
    corners_px = corners_seen_by(truth, rng)
    corners_px[1, :4] = corners_px[1, :4, ::-1].copy()
    corners_px[1, 4] += (9, 6)
    corners_px[1, 5] = corners_px[1, 6]
    solution = solve_rig(corners_px, BOARD, truth.sizes_px)
    assert np.flatnonzero(~solution.used).tolist() == [4, 5]
    assert solution.rig.baseline_mm == pytest.approx(truth.baseline_mm, rel=0.005)
    assert solution.rig.first.focal_px == pytest.approx(truth.first.focal_px, rel=0.01)
    assert solution.rig.swapped == truth.swapped
    assert abs(solution.rig.baseline_mm / truth.baseline_mm - 1) < 4 * solution.baseline_uncertainty
    other_order = solve_rig(corners_px[::-1], BOARD, truth.sizes_px[::-1]).rig
    assert other_order.second_centre_mm == pytest.approx(solution.rig.translation_mm, abs=1e-6)


@given(st.integers(0, 10**6))
def test_pixels_and_rays_are_inverse(seed):
    rng = np.random.default_rng(seed)
    camera = draw_any_rig(rng).first
    pixels = rng.uniform(0.1, 0.9, (5, 2)) * camera.size_px
    assert camera.pixels_from_points(camera.rays_from_pixels(pixels) * 500) == pytest.approx(pixels, abs=0.01)


def test_the_sample_gives_the_rig_that_rendered_it(sample_rig):
    assert sample_rig.baseline_mm == pytest.approx(80, rel=0.005)
    assert not sample_rig.swapped


def test_six_pairs_suffice_in_either_order():
    result = sf.calibrate([sf.StereoFrame(f.second, f.first, origin=f.origin) for f in sample("board")[1:7]], BOARD)
    assert (result.verdict, result.pairs_used, result.rig.swapped) == ("good", 6, True)


def test_a_video_gives_each_pose_once(tmp_path):
    video = write_video(tmp_path / "board.avi", [side_by_side(frame) for frame in sample("board") for _ in range(3)])
    assert sf.calibrate(sf.read_frames(video), BOARD).pairs_used == 10


def test_leaving_a_view_out_by_subtraction_agrees_with_solving_again():
    rng = np.random.default_rng(0)
    truth = draw_any_rig(rng)
    views_px = corners_seen_by(truth, rng)[0]
    fit = solve_lens(views_px, BOARD, truth.first.size_px).fit
    again = adjust(replace(fit.bundle, poses=fit.bundle.poses[1:]), BOARD.points_mm, views_px[None, 1:]).bundle
    whole, by_subtraction, solved = (
        np.r_[each.cameras[0].focal_px, each.cameras[0].centre_px]
        for each in (fit.bundle, fit.bundle.moved(fit.steps_without_each[0]), again)
    )
    assert np.linalg.norm(by_subtraction - solved) < 0.1 * np.linalg.norm(whole - solved)


def test_a_low_error_does_not_excuse_poses_that_are_all_alike(sample_rig):
    rng, views = np.random.default_rng(0), Views(BOARD, sizes_px=sample_rig.sizes_px)
    for index in range(12):
        points_mm = BOARD.points_mm + np.array([*rng.uniform(-90, -30, 2), 600])
        seconds_mm = points_mm @ sample_rig.R_second_first.T + sample_rig.translation_mm
        pair_px = sample_rig.first.pixels_from_points(points_mm), sample_rig.second.pixels_from_points(seconds_mm)
        views.names.append(index)
        views.pairs_px.append(rng.normal(pair_px, 0.1))
    result = calibration_from_views(views)
    assert (result.verdict, result.rig, "Tilt the board" in result.advice) == ("refused", None, True)


@pytest.mark.parametrize("option", [(), ("--board", "10x7"), ("--board", "7 x 10")])
def test_a_size_that_is_missing_or_in_squares_is_found_and_said(cli, home, option):
    result = cli("calibrate", SAMPLE / "board", *option)
    assert "10x7 squares" in result.out or "7x10 squares" in result.out
    assert sf.Rig.load(home.rig_path).baseline_mm == pytest.approx(80, rel=0.005)


def test_the_report_is_one_page_that_keeps_names_as_text_and_shows_only_the_board():
    frames = [replace(frame, name="<b>x") for frame in sample("board")]
    result = sf.calibrate(frames, BOARD)
    page = page_from_calibration(result, (340, 710))
    assert (page.count("<polygon"), page.count("&lt;b&gt;x"), "0.34 to 0.71 m" in page) == (20, 10, True)
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"]
    assert all(0.02 < (image > 0).mean() < 0.3 for pair in result.views.examples.values() for image in pair)


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_a_rig_mounted_sideways_lets_its_member_in(cli, tmp_path, turn_deg):
    for name in ("board", "enrol", "member", "print"):
        for frame in sample(name):
            for side, image in (("left", frame.first), ("right", frame.second)):
                write_image(tmp_path / name / side / f"{frame.name}.png", turned(image, 360 - turn_deg))
    assert cli("calibrate", tmp_path / "board", "--board", "9x6").status == 0
    assert f"--rotate {turn_deg}" in cli("doctor", tmp_path / "member").out
    line = cli("calibrate", tmp_path / "board", "--board", "9x6", "--rotate", turn_deg, "--json").lines[0]
    assert (line["verdict"], line["swapped"]) == ("good", False)
    assert cli("enroll", "Ada", tmp_path / "enrol").status == 0
    assert [cli("authenticate", tmp_path / name).status for name in ("member", "print")] == [0, 1]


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
        sf.calibrate([*rest, sf.StereoFrame(first.first[:470], first.second[:470], "odd", sf.Origin.STILL)], BOARD)


@pytest.mark.parametrize("size", [(8, 6), (9, 5), (7, 5), (6, 4), (4, 4), (10, 7)])
def test_part_of_a_board_does_not_pass_for_a_smaller_one(size):
    cv2.setRNGSeed(0)  # the sector-based search draws on it
    assert all(find_corners(frame.first, sf.Board(*size)) is None for frame in sample("board")[:4])


def test_a_grid_of_knights_moves_is_no_board():
    image = sample("board")[0].first
    grid_px = find_corners(image, BOARD).reshape(6, 9, 2)
    sheared_px = np.array([[grid_px[row + move, 2 * move] for row in range(3)] for move in range(4)])
    grey, searches = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), ((640, lambda *_: (True, sheared_px)),)
    assert checker_corners(grey, sf.Board(3, 4), searches) is None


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
    assert "Only 4 pairs" in (enrolled.folder / "calibration-refused.html").read_text(encoding="utf-8")
