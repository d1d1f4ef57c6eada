import itertools
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereoface as sf
from stereoface.auth import identifier
from stereoface.auth.enrolment import TEMPLATES, _varied
from stereoface.capture.images import write_image
from stereoface.capture.stillness import Stillness
from stereoface.errors import GalleryError, SourceError
from stereoface.files import write_private
from stereoface.recognition.detector import Detector
from stereoface.recognition.thresholds import Thresholds
from tests.support import SAMPLE, noisy, sample, side_by_side, streaming


@pytest.fixture
def door(enrolled):
    return sf.Authenticator()


def video(frames):
    return [replace(frame, origin=sf.Origin.VIDEO, time_s=index / 10) for index, frame in enumerate(frames)]


@pytest.mark.parametrize(
    ("name", "outcome", "identity"),
    [("member", "granted", "Ada"), ("print", "spoof", None), ("screen", "spoof", None), ("stranger", "unknown", None)],
)
def test_the_sample(door, name, outcome, identity):
    decision = door.authenticate(video(sample(name)))
    assert (decision.outcome, decision.identity, decision.frames) == (outcome, identity, 3)
    assert [record.event for record in door.gallery.audit.latest(9)] == ["enrolled", outcome]


def test_prints_of_a_member_lock_that_member(door):
    for _ in range(5):
        door.authenticate(sample("print")[:1])
    assert door.authenticate(sample("member")).outcome == "locked"


def test_a_live_stranger_alternating_with_a_members_photo_gets_nowhere(door):
    frames = video([sample("stranger")[0], sample("print")[0]] * 10)
    assert {decision.outcome for decision in door.watch(frames)} == {"spoof"}


@pytest.mark.parametrize(
    "second", [lambda frame: frame.first, lambda frame: 0 * frame.second, lambda _: sample("stranger")[0].second]
)
def test_views_that_are_not_of_one_face_are_never_live(door, second):
    frames = [replace(frame, second=second(frame)) for frame in sample("member")]
    assert {finding.verdict for finding in door.inspect(frames)} <= {"spoof", "unsure"}


def test_sources_in_the_wrong_order_are_never_live(door):
    frames = [replace(frame, first=frame.second, second=frame.first) for frame in sample("member")]
    assert {finding.verdict for finding in door.inspect(frames)} <= {"spoof", "unsure"}


def test_someone_hurrying_past_is_unsure(door):
    frame = sample("member")[0]
    shifted = ([np.roll(image, -20 * step, axis=1) for image in (frame.first, frame.second)] for step in range(5))
    decision = door.authenticate(sf.StereoFrame(*images, time_s=step / 30) for step, images in enumerate(shifted))
    assert (decision.outcome, decision.reason) == ("unsure", "moving: hold still")


def test_a_callers_own_arrays_need_three_frames(door):
    frame = sample("member")[0]
    frames = [sf.StereoFrame(noisy(frame.first, seed), noisy(frame.second, seed)) for seed in range(5)]
    assert [door.authenticate(some).outcome for some in (frames[:2], frames[2:])] == ["unsure", "granted"]


@pytest.mark.parametrize(
    ("stream", "outcome"), [({}, "granted"), ({"count": 2}, "unsure"), ({"count": 25, "frozen": True}, "unsure")]
)
def test_a_live_stream_grants_unless_it_ends_or_freezes(cli, door, stream, outcome):
    with streaming([side_by_side(frame) for frame in sample("member")], **stream) as url:
        door.rig.model_copy(update={"sources": (url,)}).save(door.home.rig_path)
        result = cli("authenticate", "--json")
    assert (result.lines[0]["outcome"], result.status) == (outcome, int(outcome != "granted"))


def test_user_restricts_who_may_pass(door):
    door.enroll("Grace", sample("stranger"))
    assert door.authenticate(sample("member"), user="grace").outcome == "unknown"
    assert door.authenticate(sample("member"), user="ADA").identity == "Ada"
    with pytest.raises(GalleryError, match="Nobody called Bob"):
        door.authenticate(sample("member"), user="Bob")


def test_a_gallery_beyond_the_measured_rates_needs_a_user(enrolled, embedder):
    enrolled.thresholds_path.write_text(Thresholds(model_id=embedder.model_id, cosines={1: 0.77}).model_dump_json())
    door = sf.Authenticator()
    door.enroll("Grace", sample("stranger"))
    with pytest.raises(GalleryError, match="--user"):
        door.authenticate(sample("member"))
    assert door.authenticate(sample("member"), user="Ada")


def test_a_running_door_follows_the_gallery(door, monkeypatch):
    monkeypatch.setattr(identifier, "_GALLERY_POLL_S", 0)
    findings = door.inspect(itertools.cycle(sample("member")))
    assert next(findings).identity == "Ada"
    sf.Gallery().remove("Ada")
    assert next(findings).identity is None


def test_a_running_door_notices_a_template_or_a_key_that_is_altered(door):
    assert door.authenticate(sample("member"))
    key = door.home.key_path.read_bytes()
    write_private(door.home.key_path, bytes(32))
    with pytest.raises(GalleryError, match="key"):
        door.authenticate(sample("member"))
    write_private(door.home.key_path, key)
    assert door.authenticate(sample("member"))
    with closing(sqlite3.connect(door.home.database_path)) as connection, connection:
        connection.execute("UPDATE templates SET sealed = substr(sealed, 2)")
    with pytest.raises(GalleryError, match="altered"):
        door.authenticate(sample("member"))


def test_an_unchanging_scene_is_seldom_searched_and_a_face_is_found_at_once(door, monkeypatch):
    searches, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *arguments: searches.append(1) or detect(*arguments))
    member = sample("member")[0]
    wall = cv2.resize(member.first[:, :120], (640, 480))
    empty = [replace(member, first=noisy(wall, seed)) for seed in range(70)]
    findings = door.inspect(video([*empty, member, *empty[:8], member]))
    identities, dull = zip(*((each.identity, each.frame.pace.is_dull) for each in findings), strict=True)
    assert np.flatnonzero(identities).tolist() == [70, 79]
    assert (sum(dull) > 55, dull[70], dull[79]) == (True, False, False)
    assert 7 <= len(searches) <= 16


def test_the_smallest_face_in_a_dim_room_disturbs_the_stillness():
    room, stillness = np.full((1080, 1920, 3), 25, np.uint8), Stillness()
    assert [stillness.holds(room) for _ in range(7)] == [False] * 5 + [True] * 2
    assert not stillness.holds(cv2.circle(room.copy(), (900, 500), 1080 // 16, (40, 40, 40), -1))


def test_frames_of_another_size_are_refused(door):
    frame = sample("member")[0]
    with pytest.raises(SourceError, match=r"320×240.*640×480"):
        door.authenticate([sf.StereoFrame(frame.first[::2, ::2], frame.second[::2, ::2])])


def crowd():
    member, stranger = sample("member")[0], sample("stranger")[0]
    both = np.hstack([member.first[:, 230:550], stranger.first[:, 200:520]])
    return [replace(member, first=both)]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (lambda: sample("print"), "picture and not a live face"),
        (lambda: sample("member"), "already enrolled as Ada"),
        (crowd, "2 faces"),
        (lambda: sample("stranger") + sample("member")[:1], "more than one person"),
        (lambda: sample("board")[:2], "no face"),
        (lambda: video(sample("stranger")[:2]), "need 3"),
    ],
)
def test_enrolment_refuses(door, frames, message):
    with pytest.raises(sf.RefusedError, match=message):
        door.enroll("Eve", frames())
    assert [person.name for person in door.gallery.people()] == ["Ada"]


def test_enrolment_takes_varied_frames_and_drops_poor_ones():
    axes = np.eye(512)
    varied, poor = 0.9 * axes[0] + 0.436 * axes[1:5], 0.72 * axes[0] + 0.694 * axes[9]
    chosen = _varied(np.vstack([axes[[0] * 8], poor, varied]))
    assert np.array_equal(chosen, np.vstack([axes[0], varied])[:TEMPLATES])


def test_photos_enrol_without_a_rig(home, sample_rig, tmp_path):
    write_image(tmp_path / "two.png", crowd()[0].first)
    door = sf.Authenticator()
    for photo, message in ((tmp_path / "two.png", "2 faces"), (SAMPLE / "board/left/00.jpg", "no upright face")):
        with pytest.raises(sf.RefusedError, match=message):
            door.enroll_photos("Ada", photo)
    assert door.enroll_photos("Ada", SAMPLE / "enrol/left") == 3
    sample_rig.save(home.rig_path)
    assert door.authenticate(sample("member")).identity == "Ada"
