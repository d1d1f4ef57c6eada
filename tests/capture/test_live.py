"""Real MJPEG streams on loopback that misbehave. V4L2 devices are stood in for, since no test machine has one."""

import itertools
import subprocess
import sys
import threading
import time
from contextlib import closing, nullcontext

import cv2
import numpy as np
import pytest

import stereoface as sf
from stereoface.capture import devices, live
from stereoface.capture.freezing import FreezeWatch
from stereoface.errors import CameraLostError
from tests.support import SAMPLE, mjpeg, noisy, sample, side_by_side, streaming


def jpeg(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


def clock(fps=30, drop_share=0.0, stall_s=0.0):
    """A camera whose grey level is the time, at 40 levels a second."""

    def jpegs():
        rng = np.random.default_rng(0)
        for index in itertools.count():
            time.sleep(stall_s * (index == 20))
            if rng.random() < drop_share:
                time.sleep(2 / fps)
            yield jpeg(np.full((48, 64, 3), int(40 * time.monotonic()) % 256, np.uint8))

    return mjpeg(jpegs, fps)


def apart_s(level, other):
    return abs((float(level) - float(other) + 128) % 256 - 128) / 40


def test_pairs_are_fresh_and_in_step_despite_drops_a_short_stall_and_a_slow_reader():
    with (
        clock(drop_share=0.3, stall_s=0.8) as one,
        clock(fps=12) as other,
        closing(sf.read_frames(one, other)) as frames,
    ):
        ages_s, skews_s = [], []
        for index, frame in enumerate(itertools.islice(frames, 25)):
            ages_s.append(apart_s(40 * time.monotonic(), frame.first[0, 0, 0]))
            skews_s.append(apart_s(frame.first[0, 0, 0], frame.second[0, 0, 0]))
            assert frame.skew_s <= 0.11
            time.sleep(0.6 * (index % 8 == 0))
    assert np.quantile(ages_s, 0.8) < 0.3
    assert np.quantile(skews_s, 0.8) < 0.16


def test_a_damaged_jpeg_is_skipped_and_nothing_but_damage_is_a_fault():
    whole = jpeg(sample("member")[0].first)
    script = [whole[:-2]] * 10 + [whole[:200], whole[:-2]] * 5 + [whole[:200]] * 100
    with mjpeg(lambda: script, fps=30) as url, closing(sf.read_frames(url)) as frames:
        assert all(frame.first.shape == (480, 320, 3) for frame in itertools.islice(frames, 3))
        with pytest.raises(CameraLostError, match="damaged"):
            list(frames)


def test_a_dull_scene_is_skipped_for_a_moment_and_a_change_is_not(monkeypatch):
    wall, changed = np.full((480, 1280, 3), 25, np.uint8), threading.Event()
    face = cv2.circle(wall.copy(), (300, 200), 480 // 16, (45, 45, 45), -1)
    jpegs = [jpeg(noisy(each, 0)) for each in (wall, face)]
    with (
        mjpeg(lambda: (jpegs[changed.is_set()] for _ in range(3000)), fps=30) as url,
        closing(sf.read_frames(url)) as frames,
    ):
        next(frames).pace.is_dull = True
        frame = next(frames)
        assert frame.first[200, 300, 0] < 35
        monkeypatch.setattr(live, "_MAX_REST_S", 1000.0)
        frame.pace.is_dull = True
        threading.Timer(0.5, changed.set).start()
        assert next(frames).first[200, 300, 0] > 35


def test_a_long_stall_is_a_fault():
    with clock(stall_s=3) as url, pytest.raises(CameraLostError, match="stopped sending"):
        list(sf.read_frames(url))


def test_watch_grants_again_after_a_ten_second_cut_and_not_in_between(enrolled, caplog):
    pair, outage = side_by_side(sample("member")[0]), threading.Event()

    def jpegs():
        return (jpeg(noisy(pair, seed)) for seed in itertools.takewhile(lambda _: not outage.is_set(), range(2000)))

    with mjpeg(jpegs, fps=20) as url, closing(sf.Authenticator().keep_watch(url)) as decisions:
        assert next(decisions)
        outage.set()
        threading.Timer(10, outage.clear).start()
        next(each for each in decisions if each)
        assert not outage.is_set()
    assert [("Nobody is let in" in text, "are back" in text) for text in caplog.messages] == [(1, 0), (0, 1)]


def test_watch_does_not_wait_for_a_camera_that_never_worked(cli, enrolled):
    assert cli("authenticate", "97", "98", "--watch").status == 2


def test_a_feed_that_goes_round_a_few_buffers_is_a_fault(enrolled):
    stills = sample("member")[:2]
    frames = (sf.StereoFrame(s.first, s.second, time_s=i / 10) for i, s in enumerate(itertools.cycle(stills)))
    decision = sf.Authenticator().authenticate(frames)
    assert (decision.outcome, "repeating" in decision.reason, decision.frames < 30) == ("unsure", True, True)


def test_a_few_buffers_are_noticed_in_any_order():
    watch, rng = FreezeWatch(), np.random.default_rng(0)
    buffers = [sf.StereoFrame(*[noisy(sample("board")[0].first, seed)] * 2) for seed in range(6)]
    with pytest.raises(CameraLostError):
        [watch.repeats(buffers[rng.integers(6)], look / 5, has_face=False) for look in range(25 * 5)]


def test_a_door_in_a_thread_outlives_the_main_one(enrolled):
    script = (
        "import sys, threading, stereoface as sf; door = sf.Authenticator(); door.warm_up();"
        "work = lambda: (threading.main_thread().join(), print(door.authenticate(door.frames(sys.argv[1])).outcome));"
        "threading.Thread(target=work).start()"
    )
    with streaming([side_by_side(frame) for frame in sample("member")]) as url:
        assert subprocess.check_output([sys.executable, "-c", script, url], text=True) == "granted\n"


def test_a_frozen_feed_is_remembered_and_a_ticking_clock_does_not_thaw_it(enrolled):
    def stamped(still):
        for tick in range(40):
            first, second = still.first.copy(), still.second.copy()
            first[:30] = second[:30] = tick
            yield sf.StereoFrame(first, second, time_s=tick / 10)

    door = sf.Authenticator()
    assert [door.authenticate(stamped(sample("member")[0])).outcome for _ in range(4)] == ["unsure"] * 4


@pytest.mark.parametrize("lit", [True, False])
def test_a_frozen_empty_scene_is_a_fault_but_a_dark_one_is_not(enrolled, lit):
    image = sample("board")[0].first * lit
    decisions = sf.Authenticator().watch(sf.StereoFrame(image, image, time_s=2.0 * i) for i in range(12))
    with pytest.raises(CameraLostError) if lit else nullcontext():
        assert not list(decisions)


@pytest.mark.parametrize("url", ["http://127.0.0.1:9/v?pwd=P@hunter2", " rtsp://admin:hunter2@127.0.0.1:9/"])
def test_odd_urls_keep_their_passwords_too(url):
    with pytest.raises(sf.StereofaceError) as error:
        next(sf.read_frames(url))
    assert "hunter2" not in str(error.value)


def test_live_calibration_guides_through_a_pipe_and_keeps_its_pairs_if_the_stream_ends(cli, home):
    jpegs = [jpeg(side_by_side(frame)) for frame in sample("board")]
    with mjpeg(lambda: (each for each in jpegs for _ in range(10)), fps=10) as url:
        result = cli("calibrate", url, "--board", "9x6")
    assert (result.status, "[x] left" in result.err, sf.Rig.load(home.rig_path).sources) == (0, True, (url,))


class Webcam:
    """As OpenCV's V4L2 back end behaves: it takes the nearest mode, and starts streaming at the first grab."""

    opens, streams = True, True

    def __init__(self, *_):
        self.settings = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480, cv2.CAP_PROP_FPS: 30}
        self.get, self.release, self.isOpened = self.settings.get, lambda: None, lambda: self.opens
        Webcam.last = self

    def set(self, key, value):
        self.settings[key] = value
        if key == cv2.CAP_PROP_FRAME_HEIGHT:
            self.settings[cv2.CAP_PROP_FRAME_WIDTH], self.settings[key] = (640, 480) if value < 700 else (1280, 720)

    def grab(self):
        time.sleep(0.02)
        return self.streams

    def retrieve(self):
        return True, np.zeros((self.get(cv2.CAP_PROP_FRAME_HEIGHT), self.get(cv2.CAP_PROP_FRAME_WIDTH), 3), np.uint8)


@pytest.fixture
def webcam(monkeypatch, tmp_path):
    (tmp_path / "v4l/by-path").mkdir(parents=True)
    (tmp_path / "video0").touch()
    (tmp_path / "v4l/by-path/usb-0:1-video-index0").symlink_to("../../video0")
    monkeypatch.setattr(devices, "DEVICES", tmp_path)
    monkeypatch.setattr(devices.sys, "platform", "linux")
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)


@pytest.mark.usefixtures("webcam")
def test_a_camera_is_asked_for_mjpg_and_a_fixed_focus_and_its_real_mode_is_told(caplog):
    with closing(sf.read_frames(0, 2, sizes_px=[(1920, 1080)] * 2)) as frames:
        assert next(frames).sizes_px[0] == (1280, 720)
    assert Webcam.last.get(cv2.CAP_PROP_AUTOFOCUS) == 0
    assert "gives 1280×720" in caplog.text
    assert devices.modes_of("0") == ["640x480 MJPG at 30 fps", "1280x720 MJPG at 30 fps"]
    assert (devices.stable_name("0")[-20:], devices.stable_name("2")) == ("usb-0:1-video-index0", "2")


@pytest.mark.usefixtures("webcam")
@pytest.mark.parametrize(
    ("broken", "source", "allowed", "cause"),
    [("streams", 0, True, "USB bus is full"), ("opens", 0, False, "usermod"), ("opens", 2, True, "not plugged in")],
)
def test_a_camera_that_fails_is_explained(monkeypatch, broken, source, allowed, cause):
    monkeypatch.setattr(Webcam, broken, False)
    monkeypatch.setattr(devices.os, "access", lambda *_: allowed)
    with pytest.raises(CameraLostError, match=cause):
        next(sf.read_frames(source))


@pytest.fixture
def doctor(cli, monkeypatch):
    monkeypatch.setattr(devices, "attached_cameras", list)  # leave the developer's own cameras alone

    def run(*sources):
        result = cli("doctor", *sources, "--json")
        return result.status, {line["name"]: line for line in result.lines}

    return run


def test_doctor_on_a_healthy_door(doctor, enrolled):
    frames = sample("member")
    with streaming([frames[0].first]) as left, streaming([frames[0].second]) as right:
        status, checks = doctor(left, right)
    assert status == 0
    assert list(checks) == (["camera", "models", "rig", "drift", "gallery", "feed", "light", "skew", "speed"])
    assert {checks[name]["status"] for name in ("models", "rig", "gallery", "light")} == {"ok"}


def test_doctor_names_each_fault_with_its_fix(doctor, enrolled):
    with streaming([side_by_side(sample("member")[0]) // 8], frozen=True) as url:
        status, checks = doctor(url)
    assert (status, checks["feed"]["status"], "Add light" in checks["light"]["fix"]) == (1, "fault", True)
    enrolled.key_path.write_bytes(bytes(32))
    enrolled.rig_path.unlink()
    checks = doctor(SAMPLE / "member")[1]
    assert (checks["gallery"]["status"], "stereoface calibrate" in checks["rig"]["detail"]) == ("fault", True)
    assert checks["feed"]["status"] == "ok"
