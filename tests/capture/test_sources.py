import itertools
import shutil
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

import stereoface as sf
from stereoface.capture import images, live
from stereoface.capture.images import read_image, write_image
from stereoface.errors import CameraLostError, SourceError
from tests.support import SAMPLE, sample, serving, side_by_side, streaming, write_video

MEMBER = sample("member")


def alike(image, other):
    return image.shape == other.shape and cv2.absdiff(image, other).mean() < 4


def assert_is_member(frames, origin):
    frames = list(frames)
    assert [frame.origin for frame in frames] == [origin] * len(MEMBER)
    for frame, expected in zip(frames, MEMBER, strict=True):
        assert alike(frame.first, expected.first)
        assert alike(frame.second, expected.second)


def test_folders_and_globs():
    assert_is_member(sf.read_frames(SAMPLE / "member/left", SAMPLE / "member/right/*.jpg"), sf.Origin.STILL)


def test_side_by_side_images_come_in_natural_order(tmp_path):
    for number, frame in zip((2, 9, 10), MEMBER, strict=True):
        write_image(tmp_path / "Zoë [1]" / f"shot {number}.png", side_by_side(frame))
    assert_is_member(sf.read_frames(tmp_path / "Zoë [1]"), sf.Origin.STILL)


@pytest.mark.parametrize("name", ["20260501120000", "~door", "./0"])
def test_folders_that_could_be_taken_for_something_else(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE / "member", name)
    assert_is_member(sf.read_frames(name), sf.Origin.STILL)


def test_videos(tmp_path):
    both = write_video(tmp_path / "both.avi", [side_by_side(frame) for frame in MEMBER])
    first = write_video(tmp_path / "first.avi", [frame.first for frame in MEMBER])
    second = write_video(tmp_path / "second.avi", [frame.second for frame in MEMBER * 2])
    assert_is_member(sf.read_frames(both), sf.Origin.VIDEO)
    assert_is_member(sf.read_frames(first, second), sf.Origin.VIDEO)
    assert [frame.time_s for frame in sf.read_frames(both)] == [0, 0.1, 0.2]


def test_videos_that_would_drift_apart_are_refused(tmp_path):
    videos = [write_video(tmp_path / f"{fps}.avi", [MEMBER[0].first], fps) for fps in (10, 30)]
    with pytest.raises(SourceError, match="same rate"):
        list(sf.read_frames(*videos))


def test_two_streams():
    with (
        streaming([MEMBER[0].first]) as first,
        streaming([MEMBER[0].second]) as second,
        closing(sf.read_frames(first, second)) as frames,
    ):
        for frame in itertools.islice(frames, 3):
            assert frame.origin is sf.Origin.LIVE
            assert alike(frame.first, MEMBER[0].first)
            assert alike(frame.second, MEMBER[0].second)


def test_a_stream_that_ends_is_a_fault():
    with streaming([side_by_side(MEMBER[0])], count=3) as url, pytest.raises(CameraLostError):
        list(sf.read_frames(url))


def test_errors_keep_a_streams_password_to_themselves():
    with serving(lambda handler: handler.send_error(404)) as url, pytest.raises(SourceError) as caught:
        next(sf.read_frames(url.replace("//", "//door:hunter2@") + "/password=hunter2?token=hunter2"))
    assert url in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_side_by_side_camera_is_asked_for_the_rigs_mode(monkeypatch):
    asked = []

    def refuse(source, size_px):
        asked.append((source, size_px))
        raise SourceError

    monkeypatch.setattr(live, "open_capture", refuse)
    with pytest.raises(SourceError):
        next(sf.read_frames(0, sizes_px=[(640, 480)] * 2))
    assert asked == [("0", (1280, 480))]


def test_images_read_the_same_however_they_were_saved(tmp_path):
    image = MEMBER[0].first
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    cv2.imwrite(str(tmp_path / "deep.png"), image.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "alpha.png"), cv2.cvtColor(image, cv2.COLOR_BGR2BGRA))
    cv2.imwrite(str(tmp_path / "grey.png"), grey)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(image[..., ::-1])).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    assert np.array_equal(read_image(tmp_path / "deep.png"), image)
    assert np.array_equal(read_image(tmp_path / "alpha.png"), image)
    assert np.array_equal(read_image(tmp_path / "grey.png")[..., 1], grey)
    assert alike(read_image(tmp_path / "turned.jpg"), image)


@pytest.mark.parametrize("limit", ["MAX_IMAGE_BYTES", "MAX_IMAGE_PIXELS"])
def test_images_over_the_limits_are_refused(monkeypatch, limit):
    monkeypatch.setattr(images, limit, 1000)
    with pytest.raises(SourceError, match="over the limit"):
        read_image(SAMPLE / "member/left/00.jpg")


@pytest.mark.parametrize(
    ("sources", "message"),
    [((), "one or two"), (("a", "b", "c"), "one or two"), ((0, SAMPLE / "member/left"), "different kinds")],
)
def test_sources_that_make_no_pair(sources, message):
    with pytest.raises(SourceError, match=message):
        sf.read_frames(*sources)


def test_a_frame_cannot_hold_other_arrays():
    with pytest.raises(SourceError, match="uint8 BGR"):
        sf.StereoFrame(MEMBER[0].first / 255, MEMBER[0].second)
