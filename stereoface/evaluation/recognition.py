"""False matches and false non-matches, and the thresholds that follow from them.

Thresholds are set on one half of LFW's people and tested on the other.
"""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from stereoface.errors import StereofaceError
from stereoface.evaluation.faces import Lfw, London
from stereoface.evaluation.rates import Rate
from stereoface.recognition.matcher import mean_template
from stereoface.recognition.thresholds import MIN_COSINE, Thresholds

MAX_FALSE_MATCH_RATE = 1e-5  # for each comparison
MAX_STRANGER_RATE = 1e-3  # against the whole gallery
_GALLERY_SIZES = (1, 100, 300, 1000, 2000, 5000, 10_000, 100_000)
_MIN_FALSE_MATCHES = 3  # a rate is measured only where the data can show this many
_TEMPLATE_IMAGES = 5
_MARGIN_RATE = 1e-4  # the lowest that LFW's few five-image templates can measure
_FOLDS = 10
_COSINES = np.arange(-100, 101) / 100


@dataclass(frozen=True)
class LfwResult:
    """All but `accuracy` is on the test half. `curve` has the cosines, and the two error rates at each."""

    accuracy: float
    thresholds: Thresholds
    false_matches: dict[str, Rate]
    matches: dict[str, Rate]
    stranger_gallery: int
    strangers: Rate
    curve: dict[str, list[float]]


@dataclass(frozen=True)
class LondonResult:
    threshold: float
    false_matches: dict[str, Rate]
    closest_strangers: float
    matches: Rate


def evaluate_lfw(lfw: Lfw, model_id: str) -> LfwResult:
    tuning = np.array([zlib.crc32(person.encode()) % 2 == 0 for person in lfw.people.tolist()])
    thresholds = _thresholds(lfw.embeddings[tuning], lfw.people[tuning], model_id)
    embeddings, people = lfw.embeddings[~tuning], lfw.people[~tuning]
    scores = {"one image": _image_scores(embeddings, people), "five images": _template_scores(embeddings, people)}
    genuine, impostor = (np.sort(each) for each in scores["one image"])

    names = np.unique(people)
    size = min(1000, len(names) // 2)
    enrolled = np.random.default_rng(0).permutation(names)[:size]
    gallery = np.array([mean_template(embeddings[people == name][:_TEMPLATE_IMAGES]) for name in enrolled])
    nearest = (embeddings[~np.isin(people, enrolled)] @ gallery.T).max(axis=1)
    return LfwResult(
        accuracy=pair_accuracy(lfw),
        thresholds=thresholds,
        false_matches={label: Rate.among(each[1] >= thresholds.for_gallery(1)) for label, each in scores.items()},
        matches={label: Rate.among(each[0] >= thresholds.for_gallery(1)) for label, each in scores.items()},
        stranger_gallery=size,
        strangers=Rate.among(nearest >= thresholds.for_gallery(size)),
        curve={
            "cosines": _COSINES.tolist(),
            "false_match": (1 - np.searchsorted(impostor, _COSINES) / len(impostor)).tolist(),
            "false_non_match": (np.searchsorted(genuine, _COSINES) / len(genuine)).tolist(),
        },
    )


def evaluate_london(london: London, threshold: float) -> LondonResult:
    """False matches are between the frontal shots of different people, within each group and over all."""
    embeddings, people = (np.vstack([london.neutral, london.smiling]), np.tile(np.arange(len(london.groups)), 2))
    masks = {group: np.tile(london.groups == group, 2) for group in sorted(set(london.groups.tolist()))}
    impostors = {group: _image_scores(embeddings[mask], people[mask])[1] for group, mask in masks.items()}
    genuine, impostors["everyone"] = _image_scores(embeddings, people)
    return LondonResult(
        threshold=threshold,
        false_matches={group: Rate.among(scores >= threshold) for group, scores in impostors.items() if scores.size},
        closest_strangers=float(impostors["everyone"].max()),
        matches=Rate.among(genuine >= threshold),
    )


def pair_accuracy(lfw: Lfw) -> float:
    """LFW's own protocol: each fold is judged at the threshold that is best on the other nine."""
    first, second = lfw.pairs.T
    similarities = (lfw.embeddings[first] * lfw.embeddings[second]).sum(axis=1)
    correct = (similarities >= np.arange(0, 1, 0.0025)[:, None]) == (lfw.people[first] == lfw.people[second])
    by_fold = np.array([fold.sum(axis=1) for fold in np.array_split(correct, _FOLDS, axis=1)])
    best = (by_fold.sum(axis=0) - by_fold).argmax(axis=1)
    return float(by_fold[np.arange(_FOLDS), best].sum() / len(similarities))


def _thresholds(embeddings: np.ndarray, people: np.ndarray, model_id: str) -> Thresholds:
    impostor, against_templates = (_image_scores(embeddings, people)[1], _template_scores(embeddings, people)[1])
    rates = {size: min(MAX_FALSE_MATCH_RATE, MAX_STRANGER_RATE / size) for size in _GALLERY_SIZES}
    rates = {size: rate for size, rate in rates.items() if rate * impostor.size >= _MIN_FALSE_MATCHES}
    if not rates or not against_templates.size:
        raise StereofaceError(f"{len(people)} images are too few to set a threshold on. Use the whole of LFW.")
    # A mean of five is less noisy than one image, and so more like everyone, strangers included.
    margin = max(0.0, float(np.quantile(against_templates, 1 - _MARGIN_RATE) - np.quantile(impostor, 1 - _MARGIN_RATE)))
    cosines = np.quantile(impostor, [1 - rate for rate in rates.values()]) + margin
    table = {
        size: max(MIN_COSINE, math.ceil(cosine * 1000) / 1000) for size, cosine in zip(rates, cosines, strict=True)
    }
    return Thresholds(model_id=model_id, cosines=table)


def _image_scores(embeddings: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The similarities of all pairs of images of one person, and of two people."""
    ids = np.unique(people, return_inverse=True)[1]
    similarities, same = embeddings @ embeddings.T, ids[:, None] == ids
    return similarities[np.triu(same, 1)], similarities[np.triu(~same, 1)]


def _template_scores(embeddings: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each five-image template's similarities to its owner's other images, and to everyone else's."""
    genuine, impostor = [np.zeros(0)], [np.zeros(0)]
    names, counts = np.unique(people, return_counts=True)
    for name in names[counts >= _TEMPLATE_IMAGES]:
        own = people == name
        similarities = embeddings @ mean_template(embeddings[own][:_TEMPLATE_IMAGES])
        genuine.append(similarities[own][_TEMPLATE_IMAGES:])
        impostor.append(similarities[~own])
    return np.concatenate(genuine), np.concatenate(impostor)
