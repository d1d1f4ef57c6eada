"""Findings are written a letter a frame: A and B are members, live; a and b their spoofs; ? a live
stranger; ~ unsure; . no face. A bar starts a new track."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.auth.attempt import decisions
from stereoface.errors import CameraLostError
from stereoface.liveness import Liveness
from stereoface.recognition.face import Face
from stereoface.recognition.matcher import Member

PIXEL = np.zeros((1, 1, 3), np.uint8)
VERDICTS = {**dict.fromkeys("AB?", "live"), **dict.fromkeys("ab", "spoof"), "~": "unsure", ".": "no_face"}
STILL, VIDEO, LIVE = sf.Origin


def findings(script, origin=VIDEO):
    letters = ((track, letter) for track, run in enumerate(script.split("|")) for letter in run)
    for index, (track, letter) in enumerate(letters):
        if letter == "!":
            raise CameraLostError("unplugged")
        yield sf.Finding(
            sf.StereoFrame(PIXEL, PIXEL, index, origin),
            time_s=index / 10,
            liveness=Liveness(sf.Verdict(VERDICTS[letter]), letter),
            face=None if letter == "." else Face(np.zeros(4), np.zeros((5, 2)), 1.0, track),
            resembles=Member(letter.upper(), letter.upper()) if letter.isalpha() else None,
        )


def outcomes(script, origin=VIDEO, watch=False):
    return [each.identity or each.outcome for each in decisions(findings(script, origin), limit_s=5, watch=watch)]


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("AAA", "A"),
        ("..~A~A~A", "A"),
        ("AA", "unsure"),
        ("AA|A", "unsure"),
        ("ABABAB", "unsure"),
        ("AAB|BBB", "B"),
        ("aAAAA", "spoof"),
        ("aAAAAA", "A"),
        ("aa|AAAAAA", "spoof"),
        ("aaaAAAAAAAAAAAA", "spoof"),
        ("a....", "spoof"),
        ("?a?a?a", "spoof"),
        ("A?A?A?A?", "unknown"),
        ("?" * 15 + "AAA", "A"),
        ("?" * 21 + "AAA", "unknown"),
        ("?" + "~" * 30 + "AAA", "A"),
        ("~?~?~", "unsure"),
        ("?~|?~|?~", "unsure"),
        ("~" * 51 + "AAA", "unsure"),
        ("." * 99 + "AAA", "A"),
        ("...", "no_face"),
        ("", "no_face"),
    ],
)
def test_one_attempt(script, outcome):
    assert outcomes(script) == [outcome]


@pytest.mark.parametrize(
    ("script", "outcome"),
    [("A", "A"), ("A|A", "A"), ("A~", "unsure"), ("A.", "unsure"), ("AB", "unsure"), ("Aa", "spoof"), ("?", "unknown")],
)
def test_stills_may_pass_on_fewer_and_then_on_all(script, outcome):
    assert outcomes(script, STILL) == [outcome]


def test_a_spoof_frame_does_not_hide_a_strangers_try():
    assert next(decisions(findings("a???"), 5)).stranger


def test_a_camera_does_not_wait_for_ever():
    assert outcomes("." * 52 + "AAA", LIVE) == ["no_face"]


@given(st.text("AaBb?~.|", max_size=40), st.sampled_from([VIDEO, LIVE]), st.booleans())
def test_nobody_is_granted_without_three_live_frames_on_one_track(script, origin, watch):
    granted = set(outcomes(script, origin, watch)) & {"A", "B"}
    assert granted <= {name for name in "AB" for run in script.split("|") if run.count(name) >= 3}


@pytest.mark.parametrize(("script", "outcome"), [("AA!", "unsure"), ("aa!", "spoof")])
def test_a_fault_denies_and_is_then_raised(script, outcome):
    stream = decisions(findings(script, STILL), limit_s=5)
    assert next(stream).outcome == outcome
    with pytest.raises(CameraLostError):
        next(stream)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("." * 200, []),
        ("A" * 200, ["A"]),
        ("AAA....|AAAA" + "~" * 90 + "AAA", ["A"]),
        ("AAA" + "." * 25 + "|AAA", ["A", "A"]),
        ("AAAA|BBB", ["A", "B"]),
        ("AAAABBB", ["A", "B"]),
        ("a" * 30, ["spoof", "spoof"]),
        ("~~" + "." * 50 + "|AAA", ["unsure", "A"]),
    ],
)
def test_watching_decides_once_a_visit(script, expected):
    assert outcomes(script, LIVE, watch=True) == expected


def test_a_denial_is_false_and_names_nobody():
    denial = next(decisions(findings("aaa"), 5))
    assert (bool(denial), denial.identity, next(findings("a")).identity) == (False, None, None)
