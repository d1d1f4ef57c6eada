import time

import numpy as np
import pytest

import stereoface as sf
from stereoface.auth.lockout import settle
from stereoface.recognition.thresholds import Thresholds


@pytest.fixture
def clock(monkeypatch):
    now = {"s": 1e9}
    monkeypatch.setattr(time, "time", lambda: now["s"])
    return now


@pytest.fixture
def attempt(home, clock):
    thresholds = Thresholds(model_id="model", cosines={1: 0.77})
    faces = zip(("Ada", "Ben"), np.eye(2, 512)[:, None], strict=True)
    members = {name: sf.Gallery(home).add(name, face, thresholds) for name, face in faces}

    def settled(outcome, *names, times=1):
        decision = sf.Decision(sf.Outcome(outcome), "", 3, tuple(members[name] for name in names), outcome == "unknown")
        # A new Gallery each time is a restart.
        return [settle(sf.Gallery(home), decision).outcome for _ in range(times)][-1]

    return settled


def test_five_spoofs_lock_that_member_only_and_the_delay_grows(attempt, clock):
    assert attempt("spoof", "Ada", times=5) == "spoof"
    assert [attempt("granted", "Ada"), attempt("spoof", "Ada"), attempt("granted", "Ben")] == ["locked"] * 2 + [
        "granted"
    ]
    clock["s"] += 31
    assert attempt("spoof", "Ada") == "spoof"
    clock["s"] += 31
    assert attempt("granted", "Ada") == "locked"
    clock["s"] += 30
    assert attempt("granted", "Ada") == "granted"


def test_a_locked_members_photo_does_not_shield_tries_at_another(attempt):
    attempt("spoof", "Ben", times=5)
    assert attempt("spoof", "Ben", "Ada", times=5) == "locked"
    assert attempt("granted", "Ada") == "locked"


def test_a_grant_clears_the_count(attempt):
    for _ in range(2):
        attempt("spoof", "Ada", times=4)
        assert attempt("granted", "Ada") == "granted"


def test_strangers_lock_the_rig_for_thirty_seconds_at_most(attempt, clock):
    assert attempt("unknown", times=5) == "unknown"
    for _ in range(12):
        assert attempt("granted", "Ada") == "locked"
        clock["s"] += 30
        assert attempt("unknown") == "unknown"


@pytest.mark.parametrize("outcome", ["unsure", "no_face", "spoof"])
def test_passers_by_an_empty_scene_and_a_poster_of_nobody_never_count(attempt, outcome):
    assert attempt(outcome, times=8) == outcome
    assert attempt("granted", "Ada") == "granted"


@pytest.mark.parametrize("arguments", [(), ("ada",)])
def test_people_unlock(attempt, cli, arguments):
    attempt("spoof", "Ada", times=5)
    attempt("unknown", times=5)
    assert cli("people", "unlock", *arguments).status == 0
    assert attempt("granted", "Ada") == "granted"


def test_a_clock_set_back_neither_lifts_nor_stretches_a_delay(attempt, clock):
    attempt("spoof", "Ada", times=5)
    clock["s"] -= 10**6
    assert attempt("granted", "Ada") == "locked"
    clock["s"] += 31
    assert attempt("granted", "Ada") == "granted"


def test_someone_removed_during_their_attempt_is_not_granted(attempt, home):
    sf.Gallery(home).remove("Ada")
    assert attempt("granted", "Ada") == "unknown"
