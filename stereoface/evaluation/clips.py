"""Rendered clips put through the whole product: tracking, liveness, identity and the rules for deciding."""

from contextlib import suppress
from functools import partial

import cv2
import numpy as np

from stereoface.auth.attempt import decisions
from stereoface.auth.enrolment import templates_from_findings
from stereoface.auth.inspector import Inspector
from stereoface.calibration.rig import Rig
from stereoface.errors import RefusedError
from stereoface.evaluation.subject import Subject
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.matcher import Matcher, Member, mean_template
from stereoface.settings import Settings
from stereoface.simulation.assets import Assets
from stereoface.simulation.kinds import KINDS, LIVE, Group
from stereoface.simulation.people import Person
from stereoface.simulation.staging import stage
from stereoface.simulation.surface import GAMMA
from stereoface.training.samples import CONDITIONS, in_working_range, samples_from_shot, worker_detector
from stereoface.training.workers import Workers

CLIP_FRAMES = 20
_CLIP_FPS, _FLASH_FPS = 10.0, 2.5
_ENROLMENT_FRAMES, _ENROLMENT_FPS, _ENROLMENT_TRIES = 8, 2.0, 3
_CLIPS_PER_TASK = 5
ATTEMPT = np.dtype([*CONDITIONS.descr, ("enrolled", "?"), ("outcome", "U12"), ("recognised", "?")])


def run_attempts(workers: Workers, subject: Subject, counts: dict[str, int], strangers: int) -> np.ndarray:
    """One row for each clip inside the working range. `strangers` more show a live person who is not enrolled."""
    groups = [(kind, True, count) for kind, count in counts.items()] + [(LIVE, False, strangers)]
    tasks = [
        (subject, kind, enrolled, start, min(_CLIPS_PER_TASK, count - start))
        for kind, enrolled, count in groups
        for start in range(0, count, _CLIPS_PER_TASK)
    ]
    return workers.run("Running attempts", _attempts, tasks)


def _attempts(assets: Assets, subject: Subject, kind: str, enrolled: bool, start: int, count: int) -> np.ndarray:
    staging = partial(stage, assets, seed=subject.seed, method=subject.liveness)

    def inspector(rig: Rig) -> Inspector:
        return Inspector(worker_detector(), subject.embedder, subject.gate.on(rig, worker_detector()))

    def enrol_live(number: int) -> np.ndarray | None:
        for turn in range(1, _ENROLMENT_TRIES + 1):
            visit = staging(kind, number, enrolling=turn)
            frames = visit.shot.clip(_ENROLMENT_FRAMES, visit.rng, _ENROLMENT_FPS)
            with suppress(RefusedError):
                return mean_template(templates_from_findings(inspector(visit.rig).findings(frames, search=True)))
        return None

    rows = []
    # Each task has its own run of shot numbers, apart from the other tasks' and from the single frames'.
    first = 10**6 * (1 + enrolled) + 100 * start
    for number in range(first, first + 100 * count):
        staged = staging(kind, number)
        sample = samples_from_shot(subject.method, kind, staged)
        if not in_working_range(subject.method, sample)[0]:
            continue
        if not enrolled:
            others = (staging(LIVE, number + 10**7 * turn).member for turn in range(1, 100))
            other = next(each for each in others if each.portrait.person != staged.member.portrait.person)
            template = _from_photo(other, subject.embedder)
        else:
            # The worst case for a picture is that it is the very photo that was enrolled.
            solid = KINDS[kind].group in (Group.LIVE, Group.UNSEEN)
            template = enrol_live(number) if solid else _from_photo(staged.member, subject.embedder)
        members = [] if template is None else [Member("0", "member")]  # a failed enrolment counts as a refusal
        identify = partial(Matcher(members, np.array([template])).identify, threshold=subject.threshold)
        frames = staged.shot.clip(CLIP_FRAMES, staged.rng, _FLASH_FPS if staged.shot.lamp else _CLIP_FPS)
        decision = next(decisions(inspector(staged.rig).findings(frames, identify), Settings().attempt_limit_s))
        conditions = sample[list(CONDITIONS.names or ())][0].item()
        rows.append((*conditions, enrolled, decision.outcome.value, bool(decision.members)))
        if len(rows) == count:
            break
    return np.array(rows, ATTEMPT)


def _from_photo(person: Person, embedder: Embedder) -> np.ndarray | None:
    photo = cv2.convertScaleAbs(person.photo ** (1 / GAMMA), alpha=255)
    faces = worker_detector().detect(photo, min_face_px=100)
    return embedder.embed(photo, faces[0]) if faces else None
