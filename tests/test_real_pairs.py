"""Photographed pairs of live people, and attacks computed from them. Nothing is trained or tuned on these."""

import itertools

import numpy as np
import pytest

import stereoface as sf
from stereoface.capture.images import read_image
from stereoface.implicit.i3d import measure_shading
from stereoface.recognition.face import Face
from stereoface.stereo.scene import scene_disparity_px


def door_for(home, board_folder, square_mm):
    sf.calibrate(sf.read_frames(board_folder), sf.Board(9, 6, square_mm)).rig.save(home.rig_path)
    return sf.Authenticator()


def assert_no_attack_is_live(door, folder):
    verdicts = [finding.verdict for finding in door.inspect(door.frames(folder))]
    assert len(verdicts) == 16
    assert "live" not in verdicts


def test_studio(shared_data, home):
    studio = shared_data / "rigs/studio"
    door = door_for(home, studio / "board", 10)
    assert 113 <= door.rig.baseline_mm <= 119
    frames = {name: list(door.frames(studio / name)) for name in ("person1", "person2")}
    for name, own in frames.items():
        door.enroll(name, own[:1])
    findings = [(name, finding) for name, own in frames.items() for finding in door.inspect(own[1:])]
    assert [finding.verdict for _, finding in findings] == ["live"] * 8
    assert sum(finding.identity == name for name, finding in findings) >= 7
    assert all(finding.identity in (name, None) for name, finding in findings)
    assert_no_attack_is_live(door, studio / "attacks")


def test_webcams(shared_data, home):
    webcams = shared_data / "rigs/webcams"
    door = door_for(home, webcams / "board", 18.7)
    findings = list(door.inspect(door.frames(webcams / "board")))
    assert [findings[1].verdict, findings[5].verdict] == ["live", "live"]
    assert_no_attack_is_live(door, webcams / "attacks")


@pytest.mark.parametrize(
    ("name", "square_mm", "baseline_mm"), [("opencv", 25, 3.33 * 25), ("side-by-side", 25, 57), ("charuco", 49.33, 75)]
)
def test_boards(shared_data, name, square_mm, baseline_mm):
    rig = sf.calibrate(sf.read_frames(shared_data / "boards" / name), square_mm).rig
    assert rig.baseline_mm == pytest.approx(baseline_mm, rel=0.02)


def test_a_fisheye_is_recognised(shared_data):
    result = sf.calibrate(sf.read_frames(shared_data / "boards/fisheye"), sf.Board(9, 6, 24.23))
    assert (result.verdict, result.rig.first.projection, result.rig.second.projection) == ("good", "fisheye", "fisheye")


@pytest.mark.parametrize(
    ("files", "options", "answer"),
    [
        ("kalibr", "", "110.1 mm"),
        ("opencv-yaml", "", "(--unit), or the size"),
        ("opencv-yaml", "--unit in --size 1280x720", "128.5 mm"),
        ("opencv-yaml", "--unit cm --size 640x480", "does not belong to 640×480"),
        ("ros-fisheye", "", "says plumb_bob"),
        ("ros-fisheye/*.yaml", "--lens fisheye", "117.0 mm"),
        ("ros-fisheye/*.yml", "--lens fisheye --unit m --size 800x503", "117.1 mm"),
        ("zed", "--size 1280x720", "several calibrations"),
        ("zed/*.conf", "--size 1280x720", "120.0 mm"),
        ("zed/*.yaml", "", "516 mm apart"),
    ],
)
def test_other_tools_files(shared_data, cli, files, options, answer):
    result = cli("rig", "import", *(shared_data / "rig-files").glob(files), *options.split())
    assert answer in (result.out if answer.endswith("mm") else result.err)


@pytest.mark.parametrize(("name", "files", "scale"), [("Cones", "im2 im6 disp2", 4), ("Art", "view1 view5 disp1", 3)])
def test_the_scene_matcher(shared_data, name, files, scale):
    """Prints the figures in docs/calibration.md when run with `pytest -s`."""
    left, right, truth = (read_image(shared_data / "middlebury" / name / f"{each}.png") for each in files.split())
    errors_px = np.abs(scene_disparity_px(left, right, 80) - truth[..., 0] / scale)[truth[..., 0] > 0]
    print(f"{name}: {(errors_px > 1).mean():.1%} off by over 1 px, {(errors_px > 2).mean():.1%} by over 2 px")
    assert (errors_px > 2).mean() < 0.3


def test_degenerate_boards_are_refused(shared_data):
    assert sf.calibrate(sf.read_frames(shared_data / "boards/degenerate"), sf.Board()).verdict == "refused"


def test_da3d_with_no_rig(shared_data):
    door = sf.Authenticator(liveness="da3d")

    def verdicts(frames):
        return [finding.verdict for finding in door.inspect(frames)]

    webcams = verdicts(door.frames(shared_data / "rigs/webcams/board"))
    assert [webcams[1], webcams[5]] == ["live", "live"]
    for rig in ("webcams", "studio"):
        assert_no_attack_is_live(door, shared_data / "rigs" / rig / "attacks")
    for person in ("person1", "person2"):
        assert "spoof" not in verdicts(door.frames(shared_data / "rigs/studio" / person))
    for number, turns in itertools.product(range(2, 8), itertools.permutations("LCR", 2)):
        assert "live" not in verdicts(door.frames(*(shared_data / f"turned-prints/{number}{t}f.jpg" for t in turns)))


@pytest.mark.parametrize("truth", ["live", "spoof"])
def test_i3d(shared_data, truth):
    door = sf.Authenticator(liveness="flash")
    sources = (shared_data / f"flash/specdiff/Example1_{truth}_{light}.JPG" for light in ("background", "flash"))
    assert next(door.inspect(door.frames(*sources))).verdict == truth


def test_left_and_right_light(shared_data):
    """Light adds, so sums of Yale's single lights make a room, and the room with a lamp to one side."""
    # The crops are registered, and too tight for the detector.
    face = Face(np.array([0, 0, 168, 192.0]), np.array([[40, 50], [128, 50], [84, 105], [52, 150], [116, 150.0]]), 1.0)
    rooms = (["+000E+00"], ["+000E+45"], ["+000E+45", "+000E-35"], ["+000E+00", "+000E+45", "+000E-35"])
    right = []
    for person, room, lamp in itertools.product((shared_data / "flash/yale").iterdir(), rooms, (-50, -25, 25, 50)):
        lights = [read_image(person / f"{person.name}_P00A{name}.png") / 255 for name in (*room, f"{lamp:+04}E+00")]
        ambient = np.mean(lights[:-1], axis=0)
        images = (np.uint8(255 * (each / 1.5) ** (1 / 2.2)) for each in (ambient, ambient + lights[-1] / 2))
        right.append((measure_shading(sf.StereoFrame(*images), face, face).rightward < 0) == (lamp > 0))
    assert len(right) == 320
    assert np.mean(right) >= 0.99, np.mean(right)
