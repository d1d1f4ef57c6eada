"""Everything that `stereoface evaluate` measures, on whichever data it is given."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from stereoface.errors import RefusedError, StereofaceError
from stereoface.evaluation.challenges import study_challenges
from stereoface.evaluation.faces import FaceReader
from stereoface.evaluation.recognition import evaluate_lfw, evaluate_london
from stereoface.evaluation.report import Report
from stereoface.evaluation.studies import study_recordings, study_renders
from stereoface.evaluation.subject import Subject
from stereoface.files import write_private
from stereoface.gate import Gate, Method
from stereoface.home import Home
from stereoface.recognition.models import load_detector, load_embedder
from stereoface.recognition.thresholds import Thresholds
from stereoface.settings import Settings
from stereoface.simulation.assets import Split, read_assets
from stereoface.training.recordings import read_recordings
from stereoface.training.workers import Progress, Workers


@dataclass(frozen=True)
class Plan:
    """The data to use. `scale` is the share of the full number of renders; `cache` lets a stopped run resume."""

    cache: Path
    method: Method
    assets: Path | None = None
    recordings: Path | None = None
    lfw: Path | None = None
    london: Path | None = None
    weights: Path | None = None
    split: Split = "test"
    scale: float = 1.0
    seed: int = 0
    attempts: bool = True
    challenge: bool = False


def evaluate(home: Home, plan: Plan, progress: Progress) -> Report:
    weights_path = plan.weights or plan.method.weights_in_use(home)
    weights, facenet = weights_path.read_bytes(), Settings.load(home.settings_path).facenet
    gate = Gate(plan.method, weights_path)  # a damaged file is named now, and not inside a worker
    detector, embedder = load_detector(), load_embedder(facenet=facenet)
    report = Report(plan.method.name, hashlib.sha256(weights).hexdigest(), embedder.model_id)

    def threshold() -> float:
        table = report.lfw.thresholds if report.lfw else Thresholds.load(embedder.model_id, home.thresholds_path)
        return table.for_gallery(1)

    if plan.recordings:
        # Weights that were retuned here have seen everyone but the test split.
        clips = [
            each
            for each in read_recordings(plan.recordings)
            if each.label.suits(plan.method)
            and (weights_path == plan.method.shipped_weights or each.label.split == "test")
        ]
        if not clips:
            raise StereofaceError(
                f"{plan.recordings} has no held-out {plan.method.name} clips. Make some with `stereoface record`, "
                "or give --assets, --lfw or --london."
            )
        report.liveness["recordings"] = study_recordings(clips, gate, detector, embedder)
    faces = FaceReader(detector, embedder, plan.cache, progress)
    if plan.lfw:
        report.lfw = evaluate_lfw(faces.lfw(plan.lfw), embedder.model_id)
    if plan.london:
        report.london = evaluate_london(faces.london(plan.london), threshold())
    if plan.assets:
        workers = Workers(read_assets(plan.assets, plan.split, detector), plan.cache, progress)
        subject = Subject(plan.method.name, weights, facenet, threshold(), plan.seed)
        if plan.challenge:
            report.challenge = study_challenges(workers, subject, plan.scale)
        else:
            report.liveness["renders"] = study_renders(workers, subject, plan.scale, plan.attempts)
    return report


def adopt_thresholds(home: Home, report: Report) -> None:
    """Make the measured thresholds the home's, unless they let any two people of the London set match."""
    if not (report.lfw and report.london):
        raise StereofaceError("Setting thresholds needs both --lfw and --london.")
    if count := report.london.false_matches["everyone"].count:
        raise RefusedError(f"These thresholds give {count} false matches on the London set, so they were not set.")
    write_private(home.thresholds_path, report.lfw.thresholds.model_dump_json(indent=2).encode() + b"\n")
