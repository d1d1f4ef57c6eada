import cv2
import numpy as np
import pytest

import stereoface as sf
from tests.support import sample


def knocked(rig, frame, turn_deg):
    """What the second camera would see if it were turned on the spot."""
    maps = rig.second.maps_for_view(cv2.Rodrigues(np.radians(turn_deg))[0], rig.second.matrix, rig.second.size_px)
    return sf.StereoFrame(frame.first, cv2.remap(frame.second, *maps, cv2.INTER_CUBIC), origin=frame.origin)


def visit(door, count, change=lambda frame: frame, name="member"):
    frames = sample(name)
    return [door.authenticate([change(frames[index % 3])]).outcome for index in range(count)]


@pytest.fixture
def door(enrolled):
    door = sf.Authenticator()
    assert (visit(door, 10), door.drift) == (["granted"] * 10, None)
    return door


@pytest.mark.parametrize(
    ("turn_deg", "said"), [((2, 0, 0), "2.0° in pitch"), ((0, 0, -2), "knocked"), ((0, 1.5, 0), "sideways")]
)
def test_a_knock_is_told_once_and_changes_nothing(door, caplog, turn_deg, said):
    before = door.home.rig_path.read_bytes()
    visit(door, 10, lambda frame: knocked(door.rig, frame, turn_deg))
    assert said in sf.Authenticator().drift
    assert said in caplog.text
    assert [record.event for record in door.gallery.audit.latest(99)].count("drift") == 1
    assert door.home.rig_path.read_bytes() == before
    assert "granted" not in visit(door, 3, lambda frame: knocked(door.rig, frame, turn_deg), "print")


def test_swapped_cameras_are_told_until_the_rig_is_new(door, cli):
    visit(door, 7, lambda frame: sf.StereoFrame(frame.second, frame.first, origin=frame.origin))
    (line,) = (each for each in cli("doctor", "--json").lines if each["name"] == "drift")
    assert (line["status"], "swapped" in line["detail"]) == ("fault", True)
    door.rig.reversed().save(door.home.rig_path)
    assert sf.Authenticator().drift is None


@pytest.mark.parametrize("name", ["print", "screen", "stranger"])
def test_attacks_raise_no_alarm(door, name):
    visit(door, 10, name=name)
    assert door.drift is None
