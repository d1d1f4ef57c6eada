import itertools
import json
import signal
import subprocess
import sys
import time
from collections import Counter
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.auth.lockout import settle
from stereoface.capture.lights import Lights
from stereoface.database import failures
from stereoface.gate import Gate
from stereoface.implicit.challenge import DIRECTIONS, Challenge, draw_sequence, follows, sequence_length
from stereoface.implicit.flashing import flashed
from stereoface.implicit.i3d import FLASH
from stereoface.recognition.tracker import Tracker
from tests.support import SAMPLE, flash_pair, mjpeg, noisy, sample

SIDES = "left", "right"


def views(name):
    """What the camera sees with no lamp, and with each."""
    pairs = {side: flash_pair(f"{name}-{side}") for side in SIDES}
    return {None: pairs["left"].first} | {side: pair.second for side, pair in pairs.items()}


class Room:
    """Lamps and a 30 fps camera on a clock of their own. `answer` turns the lamp that is lit into the one shown."""

    def __init__(self, views, answer=lambda place: place, lag_s=0.1):
        self.now_s, self.changes = 0.0, [(-1.0, None)]
        self._views, self._answer, self._lag_s = views, answer, lag_s
        self.lights = Lights({side: partial(self._switch, side) for side in SIDES}, latency_s=0.15)

    def frames(self):
        for index in itertools.count():
            self.now_s += 1 / 30
            shown = next(place for at_s, place in reversed(self.changes) if at_s <= self.now_s - self._lag_s)
            yield sf.StereoFrame(self._views[shown], self._views[shown], index, sf.Origin.LIVE, self.now_s)

    def _switch(self, place, on):
        self.changes.append((self.now_s, self._answer(place) if on else None))


@pytest.fixture(scope="module")
def failure(detector, embedder):
    def run(room, claimed="member", sequence=None):
        image = sample(claimed)[0].first
        challenge = Challenge(room.lights, 1000, detector, embedder, Gate(FLASH))
        return challenge.failure(room.frames(), embedder.embed(image, Tracker(detector).update(image)), sequence)

    return run


@pytest.mark.parametrize(("lights", "odds", "steps"), [(2, 1000, 10), (2, 1023, 11), (3, 1000, 7), (4, 1000, 6)])
def test_the_length_follows_from_the_odds(lights, odds, steps):
    assert sequence_length(lights, odds) == steps
    counts = [
        sum(len(set(s)) == lights for s in itertools.product(range(lights), repeat=n)) for n in (steps - 1, steps)
    ]
    assert counts[0] < odds <= counts[1]


def test_sequences_use_every_light_and_are_equally_likely():
    drawn = Counter(tuple(draw_sequence(SIDES, odds=6)) for _ in range(3000))
    assert len(drawn) == 6
    assert 350 < min(drawn.values()) <= max(drawn.values()) < 650  # seven standard deviations


@given(st.lists(st.tuples(*[st.floats(-1, 1)] * 2), min_size=6, max_size=6))
def test_one_recording_follows_at_most_one_sequence_of_two_lamps(slopes):
    sequences = [each for each in itertools.product(SIDES, repeat=6) if len(set(each)) == 2]
    assert sum(follows(each, np.array(slopes)) for each in sequences) <= 1


@pytest.mark.parametrize("turn_deg", [0, 30, 45, 60, 135])
def test_a_recording_cannot_hedge_between_four_lamps(turn_deg):
    slopes = np.array(list(DIRECTIONS.values())) @ cv2.getRotationMatrix2D((0, 0), turn_deg + 0.01, 1)[:, :2]
    assert sum(follows(each, slopes) for each in itertools.permutations(DIRECTIONS)) == 1


@given(st.permutations([*DIRECTIONS, "left", "above"]), st.floats(-1, 1), st.floats(0.02, 1))
def test_a_window_to_one_side_does_not_matter(sequence, window, strength):
    slopes = window + strength * np.array([DIRECTIONS[place] for place in sequence])
    assert follows(sequence, slopes)
    assert not follows(sequence, -slopes)


def test_a_face_passes_at_no_more_than_three_flashes_a_second(failure):
    room = Room(views("member"))
    assert failure(room) is None
    flashes_s = [at_s for at_s, place in room.changes if place]
    assert len(flashes_s) == 10
    assert np.diff(flashes_s).min() >= 1 / 3
    assert room.changes[-1][1] is None


@pytest.mark.parametrize("wrong_step", [0, 4, 9])
def test_a_replay_with_one_wrong_step_fails(failure, wrong_step):
    sequence = list(SIDES * 5)
    recorded = iter([SIDES[(step + (step == wrong_step)) % 2] for step in range(10)])
    assert "did not follow" in failure(Room(views("member"), lambda _: next(recorded)), sequence=sequence)


def test_a_recording_with_no_flashes_fails(failure):
    assert "too little added light" in failure(Room(views("member"), lambda _: None))


def test_a_print_under_the_real_lamps_fails(failure):
    assert failure(Room(views("print"))) is not None


def test_another_face_cannot_answer(failure):
    assert failure(Room(views("member")), claimed="stranger") == "the face changed"


def test_leaving_fails(failure):
    assert "left" in failure(Room(dict.fromkeys((None, *SIDES), sample("board")[0].first)))


def test_a_camera_that_lags_more_than_was_allowed_for_fails(failure):
    assert failure(Room(views("member"), lag_s=0.3)) is not None


def test_a_late_answer_fails(failure):
    def slowly(place):
        room.now_s += 1
        return place

    room = Room(views("member"), slowly)
    assert "too slow" in failure(room)


@pytest.fixture
def lamps(enrolled, tmp_path):
    """Two lamps behind a command. The file holds the one that is lit, and the log each switching."""
    state, script = tmp_path / "lit", 'echo "$1 $2" >> "$0.log"; [ "$2" = on ] && echo "$1" > "$0" || : > "$0"'
    if sys.platform == "win32":
        pytest.skip("the lamps' command needs a POSIX shell")
    lines = [f"{side}.command = {json.dumps(['sh', '-c', script, str(state), side])}" for side in SIDES]
    enrolled.settings_path.write_text("\n".join(["challenge_odds = 100", "light_latency_s = 0.3", "[lights]", *lines]))
    state.touch()
    state.with_suffix(".log").touch()
    return state


def flashes(lamps):
    return [line for line in lamps.with_suffix(".log").read_text().splitlines() if line.endswith(" on")]


def camera(shown, lit, beside=None):
    def jpegs():
        for index in range(1500):
            image = shown[lit() or None]
            whole = image if beside is None else np.hstack([image, beside])
            yield cv2.imencode(".jpg", noisy(whole, index))[1].tobytes()

    return mjpeg(jpegs, fps=30)


def test_the_challenge_stops_the_stereo_replay_that_depth_lets_in(cli, lamps):
    second = sample("member")[0].second
    with camera(views("member"), lambda: lamps.read_text().strip(), second) as url:
        assert cli("authenticate", url, "--challenge", "--json").lines[0]["outcome"] == "granted"
    assert (len(flashes(lamps)), lamps.read_text()) == (2 + 7, "")
    with camera(views("member"), lambda: None, second) as url:
        assert cli("authenticate", url).status == 0
        (line,) = cli("authenticate", url, "--challenge", "--json").lines
    assert (line["outcome"], line["identity"], "too little added light" in line["reason"]) == ("unsure", None, True)


def test_flash_with_a_live_camera(cli, lamps):
    for name, outcome in (("member", "granted"), ("print", "spoof")):
        with camera(views(name), lambda: lamps.read_text().strip()) as url:
            assert cli("authenticate", url, "--liveness", "flash", "--json").lines[0]["outcome"] == outcome
    assert (len(flashes(lamps)), lamps.read_text()) == (6, "")


def filmed(lamps, honest_flashes):
    """The member before a rig, on a clock of its own. Later flashes show the left lamp, whichever is lit."""
    shown, second, before = views("member"), sample("member")[0].second, len(flashes(lamps))
    for index in itertools.count():
        lit = lamps.read_text().strip() or None
        image = shown["left" if lit and len(flashes(lamps)) - before > honest_flashes else lit]
        yield sf.StereoFrame(noisy(image, index), noisy(second, index), index, time_s=index / 3)


def member_failures():
    with sf.Gallery().database.transaction() as connection:
        return sum(row.tally for row in connection.execute(failures.select()) if row.subject != "rig")


def test_failed_challenges_lock_and_a_locked_door_does_not_flash(lamps):
    door = sf.Authenticator(challenge=True)
    assert [door.authenticate(filmed(lamps, 2)).outcome for _ in range(6)] == ["spoof"] * 5 + ["locked"]
    assert len(flashes(lamps)) == 5 * (2 + 7)


def test_neither_a_misnamed_lamp_nor_a_locked_rig_counts_against_the_member(lamps):
    door = sf.Authenticator(challenge=True)
    assert door.authenticate(filmed(lamps, 0)).outcome == "unsure"
    for _ in range(5):
        settle(door.gallery, sf.Decision(sf.Outcome.UNKNOWN, "", 3, stranger=True))
    assert (door.authenticate(filmed(lamps, 99)).outcome, member_failures()) == ("locked", 0)


def test_cutting_the_stream_during_the_challenge_counts_and_leaves_the_lamps_off(lamps):
    frames = itertools.takewhile(lambda _: len(flashes(lamps)) < 4, filmed(lamps, 99))
    assert not sf.Authenticator(challenge=True).authenticate(frames)
    assert (member_failures(), lamps.read_text()) == (1, "")


def test_being_stopped_leaves_the_lamp_off(lamps):
    with camera(views("member"), lambda: None) as url:
        command = [sys.executable, "-m", "stereoface", "authenticate", url, "--liveness", "flash", "--watch"]
        with subprocess.Popen(command) as process:
            while process.poll() is None and not lamps.read_text():
                time.sleep(0.005)
            process.terminate()
    assert (process.returncode, lamps.read_text()) == (128 + signal.SIGTERM, "")


def test_the_lamp_waits_for_a_face_and_rests_if_it_stays(detector):
    def flashes_s(shown, seconds):
        room = Room(shown)
        for _ in itertools.takewhile(lambda _: room.now_s < seconds, flashed(room.frames(), room.lights, detector)):
            pass
        return np.array([at_s for at_s, place in room.changes if place])

    assert not flashes_s({None: np.zeros((120, 160, 3), np.uint8)}, 2).size
    gaps_s = np.diff(flashes_s(views("print"), 38))
    assert 1 / 3 <= gaps_s[0] < 0.5 < 2 < gaps_s[-1]


def test_files_cannot_answer(cli, lamps):
    result = cli("authenticate", SAMPLE / "member", "--challenge")
    assert (result.status, "Files cannot answer" in result.err, flashes(lamps)) == (2, True, [])


@pytest.mark.parametrize(("settings", "advice"), [("", "No lights"), ("lights.left.command = ['true']", "two or more")])
def test_too_few_lights_never_means_no_challenge(enrolled, settings, advice):
    enrolled.settings_path.write_text(settings)
    with pytest.raises(sf.StereofaceError, match=advice):
        sf.Authenticator(challenge=True).authenticate(sample("member"))


def test_evaluate_measures_the_challenge(cli, simple_assets, tmp_path):
    assert cli("evaluate", "--challenge", "--assets", simple_assets, "--scale", 0.01, "--out", tmp_path).status == 0
    passed, failures = json.loads((tmp_path / "report.json").read_text())["challenge"].values()
    assert (passed["replay"]["count"], passed["replay"]["total"], passed["live"]["total"]) == (0, 1, 2)
    # The tests' egg-shaped head follows the lamps, but I3D need not take it for a face.
    assert passed["live"]["count"] + failures["live"].get("the light did not fall as on a face", 0) >= 1
