"""Everything that can be wrong with an installation, each with its fix."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, takewhile
from statistics import median
from typing import Literal

import cv2

from stereoface.auth.authenticator import Authenticator
from stereoface.capture import devices
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.sources import read_frames
from stereoface.capture.turning import turned
from stereoface.depthnet.working_range import RANGE_BRIGHTNESS, distance_range_mm
from stereoface.errors import StereofaceError
from stereoface.reading import MAX_GLARE
from stereoface.recognition.models import load_detector, load_embedder

_FRAMES, _LOOK_S = 30, 3.0
_MAX_SKEW_S = 0.033  # as far as the error rates were measured
_MIN_FPS, _MAX_FRAME_S = 10, 0.1


@dataclass(frozen=True)
class Check:
    """A `note` does not stop the door, and a `fault` does. `fix` is empty if all is well, or is in `detail`."""

    name: str
    status: Literal["ok", "note", "fault"]
    detail: str
    fix: str = ""


def checkup(door: Authenticator, sources: Sequence[str] = ()) -> Iterator[Check]:
    """Without `sources`, the rig's own cameras are tried. Nothing is recorded."""
    yield from _attached_cameras()
    model_id = cache(lambda: load_embedder(facenet=door.settings.facenet).model_id)
    yield _tried("models", lambda: _models(model_id))
    if door.method.needs_rig:
        yield (rig := _tried("rig", lambda: _rig(door)))
        if rig.status != "fault":
            yield _tried("drift", lambda: _drift(door.drift))
    yield _tried("gallery", lambda: _gallery(door, model_id))
    frames: list[StereoFrame] = []
    yield _tried("feed", lambda: _feed(door, sources, frames))
    if frames:
        yield _light(frames[-1])
        if skews_s := [frame.skew_s for frame in frames if frame.skew_s is not None]:
            detail = f"frames arrive {1000 * median(skews_s):.0f} ms apart, not counting a network's delay"
            fix = "Add light, which raises the frame rate, or use a side-by-side camera."
            yield _judged("skew", median(skews_s) <= _MAX_SKEW_S, detail, fix, "note")
        yield (speed := _tried("speed", lambda: _speed(door, frames[-1])))
        if speed.status != "fault":  # so the models and the rig can be read
            yield from _mounting(door, frames[-1])


def _judged(name: str, well: bool, detail: str, fix: str = "", otherwise: Literal["note", "fault"] = "fault") -> Check:
    return Check(name, "ok", detail) if well else Check(name, otherwise, detail, fix)


def _tried(name: str, check: Callable[[], Check]) -> Check:
    try:
        return check()
    except (StereofaceError, OSError) as error:
        return Check(name, "fault", str(error))


def _attached_cameras() -> Iterator[Check]:
    found, errors = False, []
    for source in devices.attached_cameras():
        try:
            modes, found = devices.modes_of(source), True
        except StereofaceError as error:
            errors.append(str(error))  # most are metadata nodes, so they matter only if nothing opens
        else:
            yield Check("camera", "ok", f"{source}, or {devices.stable_name(source)}: {', '.join(modes)}")
    if not found:
        yield Check("camera", "note", errors[0] if errors else "none is attached", "Plug one in, or use streams.")


def _models(model_id: Callable[[], str]) -> Check:
    load_detector()
    return Check("models", "ok", model_id())


def _drift(drift: str | None) -> Check:
    return _judged("drift", not drift, drift or "none seen")


def _rig(door: Authenticator) -> Check:
    near_mm, far_mm = distance_range_mm(door.rig)
    reach = f"faces from {near_mm / 1000:.2f} to {far_mm / 1000:.2f} m" if near_mm < far_mm else "no distance suits it"
    fix = "Use a higher resolution or move the cameras further apart, and calibrate again."
    return _judged("rig", near_mm < far_mm, f"baseline {door.rig.baseline_mm:.1f} mm; {reach}", fix)


def _gallery(door: Authenticator, model_id: Callable[[], str]) -> Check:
    count = len(door.gallery.people()) if door.home.database_path.exists() or door.settings.database else 0
    if count:
        door.gallery.matcher(model_id())  # opens every template
    if door.settings.database and door.gallery.sharing and (fault := door.gallery.sharing.fault):
        return Check("gallery", "fault", fault)
    return _judged("gallery", count > 0, f"{count} enrolled", "Run `stereoface enroll NAME`.", "note")


def _feed(door: Authenticator, sources: Sequence[str], frames: list[StereoFrame]) -> Check:
    uncalibrated = door.method.needs_rig and not door.home.rig_path.exists()
    with closing(read_frames(*sources) if uncalibrated and sources else door.frames(*sources)) as stream:
        first, start_s = next(stream), time.monotonic()
        frames += [first, *islice(takewhile(lambda _: time.monotonic() - start_s < _LOOK_S, stream), _FRAMES)]
        fps = (len(frames) - 1) / (time.monotonic() - start_s)
    if door.method.needs_rig and not uncalibrated:
        door.rig.check_fits(first)
    sizes = " and ".join(f"{width}x{height}" for width, height in dict.fromkeys(first.sizes_px))
    if first.origin is not Origin.LIVE:
        return Check("feed", "ok", f"{sizes}, from files")
    if any(all((getattr(each, side) == getattr(first, side)).all() for each in frames) for side in ("first", "second")):
        return Check("feed", "fault", "a camera repeats one picture", "Uncover it, or plug it in again.")
    return _judged("feed", fps >= _MIN_FPS, f"{sizes} at {fps:.0f} fps", "Add light, or use a smaller mode.", "note")


def _light(frame: StereoFrame) -> Check:
    """In the middle of each view, where a face would be."""
    middles = [
        cv2.cvtColor(
            image[len(image) // 4 : -len(image) // 4, image.shape[1] // 3 : -image.shape[1] // 3], cv2.COLOR_BGR2GRAY
        )
        for image in (frame.first, frame.second)
    ]
    detail = f"grey levels of {middles[0].mean():.0f} and {middles[1].mean():.0f}, out of 255"
    if max((each > 250).mean() for each in middles) > MAX_GLARE:
        return Check("light", "note", f"{detail}, with glare", "Turn the cameras away from the window or lamp.")
    lit = min(each.mean() for each in middles) >= RANGE_BRIGHTNESS
    return _judged("light", lit, detail, "Add light, and uncover the cameras.", "note")


def _speed(door: Authenticator, frame: StereoFrame) -> Check:
    findings, times_s = door.inspect([replace(frame, origin=Origin.VIDEO, time_s=None)] * 8), []
    for _ in range(8):
        start_s = time.perf_counter()
        finding = next(findings)
        times_s.append(time.perf_counter() - start_s)
    detail = f"{1000 * median(times_s):.0f} ms a frame"
    if finding.face:
        fix = "Close other programs, or use a smaller mode."
        return _judged("speed", median(times_s) <= _MAX_FRAME_S, f"{detail} ({finding.reason})", fix, "note")
    return Check("speed", "note", f"{detail} with no face in view", "Stand before the cameras to time a whole frame.")


def _mounting(door: Authenticator, frame: StereoFrame) -> Iterator[Check]:
    detector = load_detector()
    scores = {
        turn_deg: max((face.score for face in detector.detect(turned(frame.first, turn_deg))), default=0.0)
        for turn_deg in (0, 90, 180, 270)
    }
    best_deg = max(scores, key=scores.__getitem__)
    if scores[best_deg] > 0.99 and best_deg != door.turn_deg:
        fix = f"Calibrate again with --rotate {best_deg}." if door.method.needs_rig else "Turn the cameras upright."
        yield Check("mounting", "fault", "faces are not upright", fix)
