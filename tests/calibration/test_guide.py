import cv2
import numpy as np
import pytest

import stereoface as sf
from stereoface.simulation.boards import Holder
from tests.support import sample


def held(frames, repeats):
    for index, frame in enumerate(each for each in frames for _ in range(repeats)):
        yield sf.StereoFrame(frame.first, frame.second, index, time_s=index / 10)


def test_only_still_and_new_poses_are_kept():
    assert not sf.calibrate(held(sample("board"), 1), sf.Board()).views.names
    assert len(sf.calibrate(held(sample("board")[:4] * 2, 3), sf.Board()).views.names) == 4


def test_a_blurred_board_is_not_kept_and_the_holder_is_told():
    frame, said = sample("board")[0], []
    smeared = sf.StereoFrame(frame.first, cv2.blur(frame.second, (11, 1)))
    assert not sf.calibrate(held([smeared], 4), sf.Board(), said.append).views.names
    assert "blurred" in said[-1].advice


def test_guidance_is_plain_text_and_moves_on_from_a_goal_that_is_out_of_reach():
    said = []
    frame = sample("board")[0]
    sf.calibrate((sf.StereoFrame(frame.first, frame.second, time_s=3.0 * i) for i in range(8)), sf.Board(), said.append)
    assert len({each.goal for each in said if each.goal}) == 3
    assert str(said[-1]).isascii()
    assert [line.split()[0] for line in str(said[-1]).splitlines()] == ["1", "tilt", "position", "distance"]


@pytest.mark.usefixtures("open3d")
def test_following_the_guidance_reaches_good_within_a_minute(sample_rig):
    holder, said = Holder(sample_rig, sf.Board(), np.random.default_rng(0)), []
    result = sf.calibrate(holder.frames(), 25, lambda guidance: (said.append(guidance), holder.hear(guidance)))
    assert (result.verdict, all(said[-1].met.values())) == ("good", True)
    assert holder.now_s < 60
    assert result.rig.baseline_mm == pytest.approx(sample_rig.baseline_mm, rel=0.005)
