from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereoface as sf
from stereoface.capture.images import read_image
from stereoface.depthnet.method import DEPTH
from stereoface.gate import Gate
from stereoface.implicit import patches
from stereoface.implicit.da3d import DA3D
from stereoface.implicit.i3d import FLASH
from stereoface.recognition.tracker import Tracker
from stereoface.training.network import weights_from_graph
from tests.support import SAMPLE, flash_pair, flash_sources, noisy, sample


@pytest.fixture(scope="module")
def read(detector):
    def reading(method, first, second):
        frame = sf.StereoFrame(first, second, origin=sf.Origin.STILL)
        return method.reader(None, detector).read(frame, Tracker(detector).update(first))

    return reading


def verdict(method, reading):
    return Gate(method).judge(reading).verdict


def exposed(image, gain):
    return cv2.convertScaleAbs(image, alpha=gain ** (1 / 2.2))


@pytest.mark.parametrize("method", [DA3D, FLASH])
def test_the_shipped_graphs_are_the_papers_network(method):
    kernels = weights_from_graph(method.shipped_weights.read_bytes())[::2]
    assert [kernel.shape for kernel in kernels] == [(5, 5, 1, 16), (5, 5, 16, 64), (3 * 3 * 64, 128), (128, 1)]


@pytest.mark.parametrize(("roll_deg", "scale", "gain"), [(0, 1, 1), (8, 1, 0.6), (-6, 0.8, 1), (0, 1.3, 1.3)])
def test_da3d_needs_no_mount_and_no_order(read, roll_deg, scale, gain):
    for name, expected in (("member", "live"), ("print", "spoof"), ("screen", "spoof")):
        frame = sample(name)[0]
        knocked = cv2.warpAffine(frame.second, cv2.getRotationMatrix2D((280, 240), roll_deg, scale), (640, 480))
        views = frame.first, exposed(knocked, gain)
        assert [verdict(DA3D, read(DA3D, *each)) for each in (views, views[::-1])] == [expected] * 2


@pytest.mark.parametrize("seed", range(5))
def test_any_view_of_a_flat_picture_leaves_little_parallax(read, seed):
    frame, corners = sample("member")[0], np.float32([[0, 0], [640, 0], [0, 480], [640, 480]])
    moved = corners + np.random.default_rng(seed).uniform(-30, 30, (4, 2)).astype(np.float32) - np.float32((60, 0))
    tilted = cv2.warpPerspective(frame.first, cv2.getPerspectiveTransform(corners, moved), (640, 480))
    flat, solid = (read(DA3D, frame.first, second) for second in (tilted, frame.second))
    assert flat.evidence[patches.CORE_MASK].std() < solid.evidence[patches.CORE_MASK].std() / 2
    assert verdict(DA3D, flat) == "spoof"


def test_da3d_is_unsure_of_views_that_hold_no_parallax(read):
    first, stranger = sample("member")[0].first, sample("stranger")[0].second
    for second, reason in ((noisy(first, 0), "too alike"), (first // 20, "hidden"), (stranger, "views")):
        liveness = Gate(DA3D).judge(read(DA3D, first, second))
        assert (liveness.verdict, reason in liveness.reason) == ("unsure", True)


def test_da3d_is_unsure_of_views_too_far_apart(read):
    frame = sample("member")[0]
    assert "too far apart" in Gate(DA3D).judge(replace(read(DA3D, frame.first, frame.second), turn_between=0.5)).reason


@pytest.mark.parametrize(("gain", "shift_px"), [(1, 0), (0.6, 0), (0.8, 9)])
def test_i3d_copes_with_automatic_exposure_and_movement(read, gain, shift_px):
    for name, expected in (("member-left", "live"), ("member-right", "live"), ("print-left", "spoof")):
        pair = flash_pair(name)
        shading = read(FLASH, pair.first, np.roll(exposed(pair.second, gain), shift_px, axis=(0, 1)))
        assert verdict(FLASH, shading) == expected
        assert 0.5 < shading.added < 1.1  # rendered at 0.8


def test_i3d_sees_which_side_is_lit(read):
    left, right = (read(FLASH, pair.first, pair.second) for pair in map(flash_pair, ("member-left", "member-right")))
    assert left.rightward < -0.02 < 0.02 < right.rightward


def test_no_added_light_is_unsure(read):
    pair = flash_pair("member-left")
    for first, second in ((pair.first, noisy(pair.first, 0)), (pair.first, exposed(pair.first, 0.7))):
        assert "too little added light" in Gate(FLASH).judge(read(FLASH, first, second)).reason
    assert verdict(FLASH, read(FLASH, pair.second, pair.first)) != "live"


def test_one_methods_weights_are_refused_by_another():
    with pytest.raises(sf.StereofaceError, match="another method"):
        Gate(DA3D, DEPTH.shipped_weights)


def test_with_no_rig_the_error_offers_both_ways_and_takes_neither(cli):
    result = cli("authenticate", SAMPLE / "member")
    assert (result.status, result.out) == (2, "")
    assert "stereoface calibrate" in result.err
    assert "--liveness da3d" in result.err


def test_da3d_from_nothing_to_a_grant(cli, home):
    assert cli("enroll", "Ada", SAMPLE / "enrol", "--liveness", "Da3D").status == 0
    lines = [
        cli("authenticate", SAMPLE / name, "--liveness", "da3d", "--json").lines[0]
        for name in ("member", "print", "screen", "stranger")
    ]
    assert [line["outcome"] for line in lines] == ["granted", "spoof", "spoof", "unknown"]
    assert not home.rig_path.exists()
    assert "by da3d" in cli("audit").out


def test_flash_on_files(cli, tmp_path):
    flash = "--liveness", "flash"
    assert cli("enroll", "Ada", *flash_sources("member-left"), *flash).status == 0
    assert cli("authenticate", *flash_sources("member-right"), *flash).status == 0
    assert cli("authenticate", *flash_sources("print-right"), *flash, "--json").lines[0]["outcome"] == "spoof"
    (line,) = cli("inspect", *flash_sources("member-right"), *flash, "--json", "--save", tmp_path / "seen").lines
    assert (line["identity"], line["distance_mm"]) == ("Ada", None)
    assert read_image(next((tmp_path / "seen").iterdir())).std() > 30


@pytest.mark.parametrize("sources", [(), ("0", "2")])
def test_flash_takes_one_camera(cli, sources):
    result = cli("authenticate", *sources, "--liveness", "flash")
    assert (result.status, "one camera" in result.err) == (2, True)


def test_flash_frames_must_be_of_one_size():
    pair = flash_pair("member-left")
    with pytest.raises(sf.StereofaceError, match="differ in size"):
        next(sf.Authenticator(liveness="flash").inspect([replace(pair, second=pair.second[:400])]))


@pytest.mark.parametrize("name", ["da3d", "flash"])
def test_recordings_are_retuned_and_evaluated_for_each_method(cli, home, name):
    chosen = "--liveness", name
    for person in ("One", "Two", "Three"):
        for kind, shown in (("live", "member"), ("print", "print")):
            sources = flash_sources(f"{shown}-left") if name == "flash" else (SAMPLE / shown,)
            assert cli("record", *sources, "--person", person, "--kind", kind, *chosen).status == 0
    result = cli("train", "--epochs", 1, "--json", *chosen).lines[0]
    assert (result["before"], result["replaced"]) == ([0, 0], False)
    assert "Attacks passed, by frame, on recordings: 0" in cli("evaluate", *chosen).out
    assert "no held-out depth clips" in cli("evaluate").err
