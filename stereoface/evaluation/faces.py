"""Embeddings of the two photographed face sets, LFW and the Face Research Lab's London set."""

import csv
import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stereoface.capture.images import find_images, read_image
from stereoface.errors import StereofaceError
from stereoface.files import write_private
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.tracker import Tracker
from stereoface.training.workers import Progress

_ALIGNED_PX = 112
_BATCH = 250


@dataclass(frozen=True)
class Lfw:
    """A row of `embeddings` and a name in `people` for each image. `pairs` is (N, 2) rows, in ten folds."""

    embeddings: np.ndarray
    people: np.ndarray
    pairs: np.ndarray


@dataclass(frozen=True)
class London:
    """A row for each person."""

    neutral: np.ndarray
    smiling: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True)
class FaceReader:
    """Embeddings are kept in `cache`, under a hash of the images and of how the model answers."""

    detector: Detector
    embedder: Embedder
    cache: Path
    progress: Progress

    def lfw(self, folder: Path) -> Lfw:
        """`pairs.txt`, and a folder for each person with 112×112 crops aligned to the ArcFace template."""
        listing = _existing(folder / "pairs.txt")
        names = []
        for line in listing.read_text(encoding="utf-8-sig", errors="replace").strip().splitlines()[1:]:
            match line.split():
                case [person, first, second]:
                    names += [f"{person}_{first:0>4}", f"{person}_{second:0>4}"]
                case [person, first, other, second]:
                    names += [f"{person}_{first:0>4}", f"{other}_{second:0>4}"]
                case [_, *_]:
                    raise StereofaceError(f"{listing} has a line that is not an LFW pair: {line!r}.")
        paths = sorted(folder.rglob("*_[0-9][0-9][0-9][0-9].*"))
        rows = {path.stem: row for row, path in enumerate(paths)}
        if missing := next((name for name in names if name not in rows), None) or (not names and "any pair"):
            raise StereofaceError(f"{folder} lacks {missing}. docs/evaluation.md says what it should hold.")
        pairs = np.array([rows[name] for name in names]).reshape(-1, 2)
        people = np.array([path.stem.rpartition("_")[0] for path in paths])
        return Lfw(self._embed("Embedding LFW", paths, self._aligned), people, pairs)

    def london(self, folder: Path) -> London:
        with _existing(folder / "london_info.csv").open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = list(csv.DictReader(file))
        if not rows or not {"face_id", "face_eth"} <= rows[0].keys():
            raise StereofaceError(f"{folder}/london_info.csv lacks face_id or face_eth. Use the file as published.")
        groups = {row["face_id"].lstrip("0"): row["face_eth"] for row in rows}
        neutral, smiling = (
            {path.stem.partition("_")[0].lstrip("0"): path for path in find_images(str(folder / shot))}
            for shot in ("neutral_front", "smiling_front")
        )
        ids = sorted(groups.keys() & neutral.keys() & smiling.keys())
        paths = [shots[each] for shots in (neutral, smiling) for each in ids]
        embeddings = self._embed("Embedding London", paths, self._found)
        return London(embeddings[: len(ids)], embeddings[len(ids) :], np.array([groups[each] for each in ids]))

    def _aligned(self, path: Path) -> np.ndarray:
        image = read_image(path)
        if image.shape[:2] != (_ALIGNED_PX, _ALIGNED_PX):
            raise StereofaceError(f"{path} is not a 112×112 crop. Use LFW aligned to the ArcFace template.")
        return self.embedder.embed_crop(image)

    def _found(self, path: Path) -> np.ndarray:
        image = read_image(path)
        if face := Tracker(self.detector).update(image):
            return self.embedder.embed(image, face)
        raise StereofaceError(f"{path} shows no face. Replace it, or move it out of the folder.")

    def _embed(self, label: str, paths: list[Path], embed: Callable[[Path], np.ndarray]) -> np.ndarray:
        noise = np.random.default_rng(0).integers(0, 256, (_ALIGNED_PX, _ALIGNED_PX, 3), np.uint8)
        fingerprint = self.embedder.embed_crop(noise).round(3).tobytes()
        batches = []
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            digest = hashlib.sha256(b"".join([fingerprint, *(path.read_bytes() for path in batch)])).hexdigest()
            kept = self.cache / f"{digest[:24]}.npy"
            if not kept.is_file():
                content = io.BytesIO()
                np.save(content, np.array([embed(path) for path in batch]))
                write_private(kept, content.getvalue())
            batches.append(np.load(kept))
            self.progress(label, start + len(batch), len(paths))
        return np.concatenate(batches)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise StereofaceError(f"{path} is missing. docs/evaluation.md says what that folder should hold.")
    return path
