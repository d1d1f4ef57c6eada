"""The light challenge on renders: people, replays of another sequence, and pictures under the real lamps."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from stereoface.evaluation.rates import Rate
from stereoface.evaluation.subject import Subject
from stereoface.implicit.challenge import Challenge, sequence_length
from stereoface.settings import Place, Settings
from stereoface.simulation.assets import Assets
from stereoface.simulation.booth import PLACES, Booth
from stereoface.simulation.kinds import LIVE
from stereoface.simulation.staging import stage
from stereoface.training.samples import in_working_range, presented_face, samples_from_shot, worker_detector
from stereoface.training.workers import Workers

REPLAY = "replay"
_COUNTS = {LIVE: 200, REPLAY: 100, "monitor": 25, "curved": 25}  # at full scale
_TRIALS_PER_TASK = 5
_FIRST_NUMBER = 3 * 10**6  # apart from the single frames' and the clips'
_TRIAL = np.dtype([("kind", "U24"), ("failure", "U100")])


@dataclass(frozen=True)
class ChallengeStudy:
    passed: dict[str, Rate]
    failures: dict[str, dict[str, int]]


def study_challenges(workers: Workers, subject: Subject, scale: float) -> ChallengeStudy:
    counts = {kind: math.ceil(scale * count) for kind, count in _COUNTS.items()}
    tasks = [
        (subject, kind, start, min(_TRIALS_PER_TASK, count - start))
        for kind, count in counts.items()
        for start in range(0, count, _TRIALS_PER_TASK)
    ]
    trials = workers.run("Running challenges", _trials, tasks)
    failures = {kind: trials["failure"][trials["kind"] == kind] for kind in counts}
    return ChallengeStudy(
        {kind: Rate.among(reasons == "") for kind, reasons in failures.items()},
        {kind: dict(Counter(filter(None, reasons.tolist()))) for kind, reasons in failures.items()},
    )


def _trials(assets: Assets, subject: Subject, kind: str, start: int, count: int) -> np.ndarray:
    shown, odds, rows = LIVE if kind == REPLAY else kind, Settings().challenge_odds, []
    first = _FIRST_NUMBER + 100 * start
    for number in range(first, first + 100 * count):
        staged = stage(assets, shown, number, subject.seed, method=subject.liveness)
        if not in_working_range(subject.method, samples_from_shot(subject.method, shown, staged))[0]:
            continue
        sequence = _seeded_sequence(odds, staged.rng)
        booth = Booth(staged.shot, staged.rng, _other_than(sequence, odds, staged.rng) if kind == REPLAY else None)
        frames = booth.frames()
        frame = next(frames)
        if not (face := presented_face(staged, frame)):
            continue  # nobody is challenged before their face is found
        challenge = Challenge(booth.lights, odds, worker_detector(), subject.embedder, subject.gate)
        # The opening flashes come in a known order, so a replay is taken to have passed them.
        failure = None if kind == REPLAY else challenge.why_unready(frames)
        failure = failure or challenge.failure(frames, subject.embedder.embed(frame.first, face), sequence)
        rows.append((kind, failure or ""))
        if len(rows) == count:
            break
    return np.array(rows, _TRIAL)


def _seeded_sequence(odds: int, rng: Generator) -> list[Place]:
    picks = rng.integers(len(PLACES), size=sequence_length(len(PLACES), odds))
    return [PLACES[pick] for pick in picks] if np.ptp(picks) else _seeded_sequence(odds, rng)


def _other_than(sequence: list[Place], odds: int, rng: Generator) -> list[Place]:
    """Half are as near as a wrong guess can be."""
    guess = _seeded_sequence(odds, rng)
    if rng.random() < 0.5:
        step = rng.integers(len(sequence))
        guess = [*sequence[:step], guess[step], *sequence[step + 1 :]]
    return _other_than(sequence, odds, rng) if guess == sequence else guess
