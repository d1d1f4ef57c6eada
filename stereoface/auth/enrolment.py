"""Choosing the templates to enrol: one person's best frames, as varied as they come."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from stereoface.auth.attempt import AGREEING_FRAMES
from stereoface.auth.inspector import Finding
from stereoface.capture.frame import Origin
from stereoface.capture.images import Encoded, read_image
from stereoface.errors import RefusedError
from stereoface.liveness import Verdict
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.thresholds import MIN_COSINE
from stereoface.recognition.tracker import Tracker

TEMPLATES = 5
MAX_CANDIDATES = 40
MAX_PHOTOS = 200
LIVE_LIMIT_S = 30.0
_MIN_LIVE_PER_SPOOF = 4
# Similarity to the most typical frame: below the first is surely someone else, and one that would not
# match it is left out, or a lookalike in one frame could be blended into the member's template.
_OTHER_PERSON, _POOR_FRAME = 0.45, MIN_COSINE
_LIVE_INTERVAL_S = 0.1  # spreads a camera's candidates over long enough to turn one's head
_MIN_PHOTO_FACE_PX = 24


def enrolment_advice(finding: Finding) -> str:
    return "good: keep looking, and turn your head a little" if finding.verdict is Verdict.LIVE else finding.reason


def templates_from_findings(findings: Iterable[Finding], progress: Callable[[float], None] | None = None) -> np.ndarray:
    """(N, 512) embeddings of the one live person in view, or RefusedError. `progress` goes from 0 to 1."""
    embeddings: list[np.ndarray] = []
    problems: Counter[str] = Counter()
    spoofs, needed, start_s, next_s = 0, 1, None, -np.inf
    for finding in findings:
        if finding.faces_in_view > 1:
            raise RefusedError(_crowded(f"Frame {finding.frame.name}", finding.faces_in_view))
        if finding.frame.origin is Origin.LIVE and finding.time_s < next_s and len(embeddings) >= needed:
            continue
        next_s = finding.time_s + _LIVE_INTERVAL_S
        needed = needed if finding.frame.origin is Origin.STILL else AGREEING_FRAMES
        spoofs += finding.verdict is Verdict.SPOOF
        if finding.verdict is Verdict.LIVE and finding.embedding is not None:
            embeddings.append(finding.embedding)
        else:
            problems[finding.reason] += 1
        if progress:
            progress((len(embeddings) + spoofs) / MAX_CANDIDATES)
        start_s = finding.time_s if start_s is None else start_s
        timed_out = finding.frame.origin is Origin.LIVE and finding.time_s - start_s > LIVE_LIMIT_S
        if timed_out or len(embeddings) + spoofs >= MAX_CANDIDATES:
            break
    if spoofs * _MIN_LIVE_PER_SPOOF > len(embeddings):
        raise RefusedError(
            f"{spoofs} of {spoofs + len(embeddings)} frames show a picture and not a live face. "
            "Have the person stand before the cameras, or enrol from a picture with --photo."
        )
    if len(embeddings) < needed:
        problem = problems.most_common(1)[0][0] if problems else "too short: look at the cameras for longer"
        raise RefusedError(f"Found a live face in {len(embeddings)} frames and need {needed} ({problem}).")
    return _varied(np.array(embeddings))


def templates_from_photos(photos: Sequence[Path | Encoded], detector: Detector, embedder: Embedder) -> np.ndarray:
    """(N, 512) embeddings from ordinary pictures of one person, whom the operator vouches for."""
    if not 1 <= len(photos) <= MAX_PHOTOS:
        raise RefusedError(f"Expected 1 to {MAX_PHOTOS} photos, got {len(photos)}. Choose a few good ones.")
    embeddings = []
    for photo in photos:
        image, tracker = read_image(photo), Tracker(detector)
        face = tracker.update(image)
        if tracker.face_count > 1:
            raise RefusedError(_crowded(str(photo), tracker.face_count))
        if face is None or face.size_px < _MIN_PHOTO_FACE_PX:
            raise RefusedError(f"{photo} shows no upright face that is large enough. Crop it closer, or leave it out.")
        embeddings.append(embedder.embed(image, face))
    return _varied(np.array(embeddings))


def _crowded(place: str, count: int) -> str:
    return f"{place} shows {count} faces. Enrol with only that person in view."


def _varied(embeddings: np.ndarray) -> np.ndarray:
    """The most typical embedding, and then each time the good one least like those already chosen."""
    similarities = embeddings @ embeddings.T
    chosen = [int(similarities.sum(axis=1).argmax())]
    typicality = similarities[chosen[0]]
    if typicality.min() < _OTHER_PERSON:
        raise RefusedError("These frames seem to show more than one person. Enrol one at a time.")
    candidates = set(np.flatnonzero(typicality >= _POOR_FRAME).tolist()) - set(chosen)
    while candidates and len(chosen) < TEMPLATES:
        chosen.append(min(sorted(candidates), key=lambda index: similarities[index, chosen].max()))
        candidates.remove(chosen[-1])
    return embeddings[chosen]
