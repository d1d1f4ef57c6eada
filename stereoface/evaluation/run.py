"""Everything that `stereoface evaluate` measures, on whichever data it is given."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from stereoface.depthnet.gate import SHIPPED_WEIGHTS, DepthGate, weights_in_use
from stereoface.errors import RefusedError, StereofaceError
from stereoface.evaluation.faces import FaceReader
from stereoface.evaluation.recognition import evaluate_lfw, evaluate_london
from stereoface.evaluation.report import Report
from stereoface.evaluation.studies import study_recordings, study_renders
from stereoface.files import write_private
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
    assets: Path | None = None
    recordings: Path | None = None
    lfw: Path | None = None
    london: Path | None = None
    weights: Path | None = None
    split: Split = "test"
    scale: float = 1.0
    seed: int = 0
    attempts: bool = True


def evaluate(home: Home, plan: Plan, progress: Progress) -> Report:
    weights_path = plan.weights or weights_in_use(home.depthnet_path)
    weights, facenet = weights_path.read_bytes(), Settings.load(home.settings_path).facenet
    DepthGate(weights_path)  # a damaged file is named now, and not inside a worker
    detector, embedder = load_detector(), load_embedder(facenet=facenet)
    report = Report(hashlib.sha256(weights).hexdigest(), embedder.model_id)

    def threshold() -> float:
        table = report.lfw.thresholds if report.lfw else Thresholds.load(embedder.model_id, home.thresholds_path)
        return table.for_gallery(1)

    if plan.recordings:
        # Weights that were retuned here have seen everyone but the test split.
        clips = [
            each
            for each in read_recordings(plan.recordings)
            if weights_path == SHIPPED_WEIGHTS or each.label.split == "test"
        ]
        if not clips:
            raise StereofaceError(
                f"{plan.recordings} has no held-out clips. Make some with `stereoface record`, "
                "or give --assets, --lfw or --london."
            )
        report.liveness["recordings"] = study_recordings(clips, weights, detector, embedder)
    faces = FaceReader(detector, embedder, plan.cache, progress)
    if plan.lfw:
        report.lfw = evaluate_lfw(faces.lfw(plan.lfw), embedder.model_id)
    if plan.london:
        report.london = evaluate_london(faces.london(plan.london), threshold())
    if plan.assets:
        workers = Workers(read_assets(plan.assets, plan.split, detector), plan.cache, progress)
        study = study_renders(workers, weights, facenet, threshold(), plan.scale, plan.seed, plan.attempts)
        report.liveness["renders"] = study
    return report


def adopt_thresholds(home: Home, report: Report) -> None:
    """Make the measured thresholds the home's, unless they let any two people of the London set match."""
    if not (report.lfw and report.london):
        raise StereofaceError("Setting thresholds needs both --lfw and --london.")
    if count := report.london.false_matches["everyone"].count:
        raise RefusedError(f"These thresholds give {count} false matches on the London set, so they were not set.")
    write_private(home.thresholds_path, report.lfw.thresholds.model_dump_json(indent=2).encode() + b"\n")
