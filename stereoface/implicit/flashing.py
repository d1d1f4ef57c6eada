"""One live camera and a lamp, as the pairs that the flash method reads."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stereoface.capture.frame import StereoFrame
from stereoface.capture.lights import Lights
from stereoface.recognition.detector import Detector
from stereoface.recognition.tracker import Tracker

# A poster, or someone who stays, must not be strobed at all night.
_BURST_S, _REST_S = 30.0, 2.5


def flashed(frames: Iterable[StereoFrame], lights: Lights, detector: Detector) -> Iterator[StereoFrame]:
    """The lamp stays dark while nobody is there. A frame that was not flashed is paired with itself."""
    place = "front" if "front" in lights.switches else next(iter(lights.switches))
    stream, tracker = iter(frames), Tracker(detector)
    track, arrived_s, flashed_s = None, 0.0, 0.0
    for frame in stream:
        face, now_s, pair = tracker.update(frame.first), frame.now_s(), None
        if face and face.track != track:
            track, arrived_s = face.track, now_s
        if face and (now_s - arrived_s < _BURST_S or now_s - flashed_s > _REST_S):
            pair, flashed_s = lights.flash(place, stream), now_s
        yield pair or replace(frame, second=frame.first)
