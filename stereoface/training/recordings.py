"""Labelled clips from the user's own rig. These are face images, kept only because the user asked."""

import json
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from stereoface.auth.attempt import AGREEING_FRAMES
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.capture.images import images_in, write_image
from stereoface.capture.lights import MAX_FLASHES_PER_S
from stereoface.capture.sources import read_frames
from stereoface.errors import RefusedError, SourceError, StereofaceError, explain_invalid
from stereoface.files import make_private_folder, write_private
from stereoface.gate import Method
from stereoface.liveness import MethodName
from stereoface.names import clean_name, name_key
from stereoface.recognition.detector import Detector
from stereoface.recognition.tracker import Tracker
from stereoface.simulation.assets import Split
from stereoface.training.samples import empty_samples, sample_from_reading

MAX_FRAMES = 1000
_LABEL_FILE = "clip.json"
_SIDES = "cam0", "cam1"
_FPS = 10  # closer frames add little that is new
# People take these in turn as they are first recorded, so that three people fill every split.
_SPLIT_TURNS: tuple[Split, ...] = ("train", "test", "validation", "train", "train")


class Label(BaseModel):
    """`person` is whose face is shown, live or not. `kind` is "live" or the user's word for the attack.

    `liveness` is the method that it was recorded for, and only `depth` has a `rig`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    person: str
    kind: str
    split: Split
    liveness: MethodName
    rig: Rig | None

    def suits(self, method: Method) -> bool:
        """Da3D can use a rig's clips too."""
        return self.liveness is method.name or (self.liveness, method.name) == (MethodName.DEPTH, MethodName.DA3D)


@dataclass(frozen=True)
class Recording:
    folder: Path
    label: Label

    def frames(self) -> Iterable[StereoFrame]:
        fps = MAX_FLASHES_PER_S if self.label.liveness is MethodName.FLASH else _FPS
        # As a video, a pair or two could never be granted, and so would pass for an attack that was stopped.
        origin = Origin.STILL if len(images_in(self.folder / _SIDES[0])) < AGREEING_FRAMES else Origin.VIDEO
        for index, still in enumerate(read_frames(self.folder)):
            yield StereoFrame(still.first, still.second, still.name, origin, index / fps)

    def upright(self, detector: Detector) -> Detector:
        return replace(detector, turn_deg=self.label.rig.rotate_deg) if self.label.rig else detector

    def samples(self, method: Method, detector: Detector) -> np.ndarray:
        detector = self.upright(detector)
        tracker, reader, rows = Tracker(detector), method.reader(self.label.rig, detector), []
        for frame in self.frames():
            reader.check(frame)
            face = tracker.update(frame.first)
            rows.append(sample_from_reading(method, self.label.kind, reader.read(frame, face) if face else None))
        return np.concatenate(rows)


def read_recordings(folder: Path) -> list[Recording]:
    recordings = []
    for path in sorted(folder.glob(f"[!.]*/{_LABEL_FILE}")):
        try:
            recordings.append(Recording(path.parent, Label.model_validate(json.loads(path.read_bytes()))))
        except ValueError as error:
            raise StereofaceError(f"{path} cannot be used ({explain_invalid(error)}). Delete that clip.") from error
    return recordings


def samples_from_recordings(method: Method, recordings: Iterable[Recording], detector: Detector) -> np.ndarray:
    return np.concatenate([empty_samples(method), *(each.samples(method, detector) for each in recordings)])


def new_label(folder: Path, person: str, kind: str, liveness: MethodName, rig: Rig | None) -> Label:
    """A person keeps their split for good, so that later recordings never move anyone out of the test."""
    kind = "-".join(kind.casefold().split())
    if not re.fullmatch(r"[\w-]{1,24}", kind):
        raise StereofaceError(f"Expected `live` or a short word for the attack, such as `print`, got {kind!r}.")
    splits = {name_key(each.label.person): each.label.split for each in read_recordings(folder)}
    split = splits.get(name_key(person)) or _SPLIT_TURNS[len(splits) % len(_SPLIT_TURNS)]
    rig = rig.model_copy(update={"sources": ()}) if rig else None
    return Label(person=clean_name(person), kind=kind, split=split, liveness=liveness, rig=rig)


def record_clip(
    folder: Path, label: Label, frames: Iterable[StereoFrame], limit_s: float, coach: Callable[[str], None]
) -> tuple[Recording, int]:
    """Save a clip whole or not at all, and return it with its number of frames."""
    make_private_folder(folder)
    draft = Path(tempfile.mkdtemp(dir=folder, prefix="."))
    try:
        count, start_s = 0, None
        for frame in frames:
            if label.rig:
                label.rig.check_fits(frame)
            if frame.origin is not Origin.STILL:
                now_s = frame.now_s()
                start_s = now_s if start_s is None else start_s
                if now_s - start_s >= limit_s:
                    break
                unflashed = frame.second is frame.first
                if unflashed or now_s - start_s < count / _FPS - 1e-6:
                    continue
            if count == MAX_FRAMES:
                raise SourceError(f"A clip holds at most {MAX_FRAMES} frames. Record it in parts.")
            for side, image in zip(_SIDES, (frame.first, frame.second), strict=True):
                write_image(draft / side / f"{count:04}.jpg", image, jpeg_quality=98)
            count += 1
            coach(f"recording: {count} frames")
        if not count:
            raise RefusedError("No face came before the camera, so nothing was saved. Record again.")
        write_private(draft / _LABEL_FILE, label.model_dump_json(indent=2).encode())
        clip = draft.rename(folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}")
        return Recording(clip, label), count
    finally:
        shutil.rmtree(draft, ignore_errors=True)
