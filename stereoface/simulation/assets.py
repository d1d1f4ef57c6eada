"""Heads, portraits and backgrounds from the user's folder, divided so that no split sees another's."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from stereoface.capture.images import images_in, read_image
from stereoface.errors import StereofaceError
from stereoface.recognition.detector import Detector
from stereoface.recognition.face import Face, face_axis, similarity_from_points
from stereoface.simulation.heads import HeadSet, read_head_set

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")

FACE_SIZE_MM = 70.0  # eyes to mouth, in a life-size portrait
TEXEL_MM = 0.9
_PORTRAIT_PX = (320, 400)
_TRAINING_HEADS = "ict"
_MAX_TURN = 0.13  # a portrait is projected from the front, so it must have been taken from there


@dataclass(frozen=True)
class Portrait:
    """A life-size upright face in the middle of `image`. `landmarks_mm` is (5, 2) from there, +y up."""

    image: np.ndarray
    landmarks_mm: np.ndarray
    person: str


@dataclass(frozen=True)
class Assets:
    split: Split
    head_sets: dict[str, HeadSet]
    portraits: list[Portrait]
    backgrounds: list[np.ndarray]


def read_assets(folder: Path, split: Split, detector: Detector) -> Assets:
    """Head sets other than `heads/ict` are kept for the test split, and people are divided by their name."""
    for part in (f"heads/{_TRAINING_HEADS}", "portraits", "backgrounds"):
        if not (folder / part).is_dir():
            raise StereofaceError(f"{folder} has no {part} folder. docs/model-card.md says what goes there.")
    head_folders = [path for path in sorted((folder / "heads").iterdir()) if path.is_dir()]
    head_sets = {
        path.name: read_head_set(path) for path in head_folders if split == "test" or path.name == _TRAINING_HEADS
    }
    portraits = []
    for path in _images_under(folder / "portraits"):
        # Shots of one person start with the same number, as in 001_03.jpg and 001_08.jpg.
        person = re.sub(r"^(\d+)_.*", r"\1", path.stem)
        if split_of(person) == split:
            image = read_image(path)
            faces = detector.detect(image, min(image.shape[:2]) / 4)
            if faces and abs(faces[0].turn[0]) <= _MAX_TURN:
                portraits.append(portrait_from_face(image, faces[0], person))
    backgrounds = [read_image(path) for path in _images_under(folder / "backgrounds")]
    if len({portrait.person for portrait in portraits}) < 2 or not backgrounds:
        raise StereofaceError(
            f"{folder} needs a background, and frontal portraits of two people in the {split} split. Add more."
        )
    return Assets(split, head_sets, portraits, backgrounds)


def split_of(person: str) -> Split:
    share = zlib.crc32(person.encode()) % 100
    return "train" if share < 60 else "validation" if share < 75 else "test"


def portrait_from_face(image: np.ndarray, face: Face, person: str) -> Portrait:
    centre_px, down_px = face_axis(face.landmarks_px)
    middle_px = (np.array(_PORTRAIT_PX) - 1) / 2
    transform = similarity_from_points(
        np.array([centre_px, centre_px + down_px]), middle_px + np.array([[0, 0], [0, FACE_SIZE_MM / TEXEL_MM]])
    )
    step_px = face.size_px * TEXEL_MM / FACE_SIZE_MM
    smooth = cv2.GaussianBlur(image, None, 0.4 * step_px) if step_px > 1 else image
    upright = cv2.warpAffine(smooth, transform, _PORTRAIT_PX, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    landmarks_px = face.landmarks_px @ transform[:, :2].T + transform[:, 2]
    return Portrait(upright, (landmarks_px - middle_px) * [TEXEL_MM, -TEXEL_MM], person)


def _images_under(folder: Path) -> list[Path]:
    folders = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    return [path for each in folders for path in images_in(each)]
