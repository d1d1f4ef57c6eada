"""A liveness method on held-out renders, or on the user's recordings."""

import math
from dataclasses import dataclass, field

import numpy as np

from stereoface.auth.attempt import decisions
from stereoface.auth.inspector import Inspector
from stereoface.evaluation.clips import run_attempts
from stereoface.evaluation.liveness import Confusion, Curve, ErrorRates, confusion, curve, error_rates, passes
from stereoface.evaluation.rates import Rate
from stereoface.evaluation.subject import Subject
from stereoface.gate import Gate, Method
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.matcher import Member
from stereoface.settings import Settings
from stereoface.simulation.kinds import KINDS, LIVE, Group
from stereoface.training.recordings import Recording
from stereoface.training.samples import in_working_range, render_samples
from stereoface.training.scoring import confidences
from stereoface.training.workers import Workers

# At full scale, all inside the working range
_LIVE_PAIRS, _PAIRS_PER_KIND = 3000, 500
_MEMBER_CLIPS, _ATTACK_CLIPS, _STRANGER_CLIPS = 300, 600, 100
_TOP_UP = 25


@dataclass(frozen=True)
class LivenessStudy:
    """`data` says whether it was rendered or photographed. The last four exist for renders only."""

    data: str
    by_frame: ErrorRates
    curve: Curve
    by_attempt: ErrorRates | None = None
    confusion: Confusion | None = None
    live_in_range: Rate | None = None
    outside_range: dict[str, Rate] = field(default_factory=dict)
    attacks_recognised: Rate | None = None


def study_renders(workers: Workers, subject: Subject, scale: float, attempts: bool = True) -> LivenessStudy:
    wanted = {kind: math.ceil(scale * (_LIVE_PAIRS if kind == LIVE else _PAIRS_PER_KIND)) for kind in KINDS}
    samples = _render_until_in_range(workers, subject.method, wanted, subject.seed)
    scores, inside = confidences(subject.gate, samples), in_working_range(subject.method, samples)
    live = samples["kind"] == LIVE
    everywhere = error_rates(samples[~inside], passes(scores[~inside])) if (live & ~inside).any() else None
    trials = _run_clips(workers, subject, scale) if attempts else None
    members = None if trials is None else trials[trials["enrolled"]]
    return LivenessStudy(
        data="rendered",
        by_frame=error_rates(samples[inside], passes(scores[inside])),
        curve=curve(samples[inside], scores[inside]),
        by_attempt=None if members is None else error_rates(members, members["outcome"] == "granted"),
        confusion=None if trials is None else confusion(trials["kind"], trials["enrolled"], trials["outcome"]),
        live_in_range=Rate.among(inside[live]),
        outside_range={"apcer": everywhere.apcer, "bpcer": everywhere.bpcer} if everywhere else {},
        attacks_recognised=None if members is None else Rate.among(members["recognised"][members["kind"] != LIVE]),
    )


def study_recordings(clips: list[Recording], gate: Gate, detector: Detector, embedder: Embedder) -> LivenessStudy:
    """Every frame counts, in range or not. Attempts take each face to be a member's, so liveness alone decides."""
    anyone = Member("0", "anyone")
    tables = [clip.samples(gate.method, detector) for clip in clips]
    granted = []
    for clip in clips:
        inspector = Inspector(clip.upright(detector), embedder, gate.on(clip.label.rig, clip.upright(detector)))
        findings = inspector.findings(clip.frames(), lambda _: (anyone, None))
        granted.append(any(decisions(findings, Settings().attempt_limit_s, watch=True)))
    samples, middles = np.concatenate(tables), np.array([table[len(table) // 2] for table in tables])
    scores = confidences(gate, samples)
    return LivenessStudy(
        "photographed",
        error_rates(samples, passes(scores)),
        curve(samples, scores),
        error_rates(middles, np.array(granted)),
    )


def _render_until_in_range(workers: Workers, method: Method, wanted: dict[str, int], seed: int) -> np.ndarray:
    counts = dict(wanted)
    while True:
        samples = render_samples(workers, method, counts, seed)
        kinds = samples["kind"][in_working_range(method, samples)]
        lacking = {kind: count - int((kinds == kind).sum()) for kind, count in wanted.items()}
        if max(lacking.values()) <= 0:
            return samples
        for kind, count in lacking.items():
            if count > 0:  # whole tasks, so that the next round finds these already rendered
                counts[kind] += count if counts[kind] < _TOP_UP else math.ceil(count / _TOP_UP) * _TOP_UP


def _run_clips(workers: Workers, subject: Subject, scale: float) -> np.ndarray:
    visible = [name for name, kind in KINDS.items() if kind.group not in (Group.LIVE, Group.UNSEEN)]
    counts = dict.fromkeys(KINDS, math.ceil(scale * _ATTACK_CLIPS / len(visible)))
    counts[LIVE] = math.ceil(scale * _MEMBER_CLIPS)
    return run_attempts(workers, subject, counts, math.ceil(scale * _STRANGER_CLIPS))
