"""Photographed pairs of live people, and attacks computed from them. Nothing is trained or tuned on these."""

import pytest

import stereoface as sf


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


@pytest.mark.parametrize(("name", "baseline_mm"), [("opencv", 3.33 * 25), ("side-by-side", 57)])
def test_boards(shared_data, name, baseline_mm):
    rig = sf.calibrate(sf.read_frames(shared_data / "boards" / name), sf.Board()).rig
    assert rig.baseline_mm == pytest.approx(baseline_mm, rel=0.02)


def test_degenerate_boards_are_refused(shared_data):
    assert sf.calibrate(sf.read_frames(shared_data / "boards/degenerate"), sf.Board()).verdict == "refused"
