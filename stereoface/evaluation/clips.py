"""Rendered clips put through the whole product: tracking, liveness, identity and the rules for deciding."""

from contextlib import suppress
from functools import cache, partial

import cv2
import numpy as np

from stereoface.auth.attempt import decisions
from stereoface.auth.enrolment import templates_from_findings
from stereoface.auth.inspector import Inspector
from stereoface.calibration.rig import Rig
from stereoface.depthnet.gate import DepthGate, DepthLiveness
from stereoface.errors import RefusedError
from stereoface.recognition.matcher import Matcher, Member, mean_template
from stereoface.recognition.models import load_embedder
from stereoface.settings import Settings
from stereoface.simulation.assets import Assets
from stereoface.simulation.kinds import KINDS, LIVE, Group
from stereoface.simulation.people import Person
from stereoface.simulation.staging import stage
from stereoface.simulation.surface import GAMMA
from stereoface.training.samples import SAMPLE, in_working_range, samples_from_shot, worker_detector
from stereoface.training.workers import Workers

CLIP_FRAMES = 20  # two seconds
_ENROLMENT_FRAMES, _ENROLMENT_FPS, _ENROLMENT_TRIES = 8, 2.0, 3
_CLIPS_PER_TASK = 5
_CONDITIONS = ["kind", "light", "heads", "true_distance_mm", "skin_lightness"]
ATTEMPT = np.dtype(
    [*((name, SAMPLE[name]) for name in _CONDITIONS), ("enrolled", "?"), ("outcome", "U12"), ("recognised", "?")]
)

_worker_embedder = cache(lambda facenet: load_embedder(facenet=facenet, threads=1))
_worker_gate = cache(DepthGate)


def run_attempts(
    workers: Workers, counts: dict[str, int], strangers: int, seed: int, weights: bytes, facenet: str, threshold: float
) -> np.ndarray:
    """One row for each clip inside the working range. `strangers` more show a live person who is not enrolled."""
    groups = [(kind, True, count) for kind, count in counts.items()] + [(LIVE, False, strangers)]
    tasks = [
        (kind, enrolled, start, min(_CLIPS_PER_TASK, count - start), seed, weights, facenet, threshold)
        for kind, enrolled, count in groups
        for start in range(0, count, _CLIPS_PER_TASK)
    ]
    return workers.run("Running attempts", _attempts, tasks)


def _attempts(
    assets: Assets,
    kind: str,
    enrolled: bool,
    start: int,
    count: int,
    seed: int,
    weights: bytes,
    facenet: str,
    threshold: float,
) -> np.ndarray:
    def inspector(rig: Rig) -> Inspector:
        return Inspector(worker_detector(), _worker_embedder(facenet), DepthLiveness(rig, _worker_gate(weights)))

    def enrol_live(number: int) -> np.ndarray | None:
        for turn in range(1, _ENROLMENT_TRIES + 1):
            visit = stage(assets, kind, number, seed, enrolling=turn)
            frames = visit.shot.clip(_ENROLMENT_FRAMES, visit.rng, _ENROLMENT_FPS)
            with suppress(RefusedError):
                return mean_template(templates_from_findings(inspector(visit.rig).findings(frames, search=True)))
        return None

    rows = []
    # Each task has its own run of shot numbers, apart from the other tasks' and from the single frames'.
    first = 10**6 * (1 + enrolled) + 100 * start
    for number in range(first, first + 100 * count):
        staged = stage(assets, kind, number, seed)
        sample = samples_from_shot(kind, staged)
        if not in_working_range(sample)[0]:
            continue
        if not enrolled:
            others = (stage(assets, LIVE, number + 10**7 * turn, seed).member for turn in range(1, 100))
            template = _from_photo(
                next(each for each in others if each.portrait.person != staged.member.portrait.person), facenet
            )
        else:
            # The worst case for a picture is that it is the very photo that was enrolled.
            solid = KINDS[kind].group in (Group.LIVE, Group.UNSEEN)
            template = enrol_live(number) if solid else _from_photo(staged.member, facenet)
        members = [] if template is None else [Member("0", "member")]  # a failed enrolment counts as a refusal
        identify = partial(Matcher(members, np.array([template])).identify, threshold=threshold)
        findings = inspector(staged.rig).findings(staged.shot.clip(CLIP_FRAMES, staged.rng), identify)
        decision = next(decisions(findings, Settings().attempt_limit_s))
        rows.append((*sample[_CONDITIONS][0].item(), enrolled, decision.outcome.value, bool(decision.members)))
        if len(rows) == count:
            break
    return np.array(rows, ATTEMPT)


def _from_photo(person: Person, facenet: str) -> np.ndarray | None:
    photo = cv2.convertScaleAbs(person.photo ** (1 / GAMMA), alpha=255)
    faces = worker_detector().detect(photo, min_face_px=100)
    return _worker_embedder(facenet).embed(photo, faces[0]) if faces else None
