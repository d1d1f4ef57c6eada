"""The two ways to train: from scratch on renders, and retuning the shipped weights to a rig."""

import io
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stereoface.depthnet.gate import SHIPPED_WEIGHTS, DepthGate, weights_in_use
from stereoface.depthnet.network import weights_from_graph
from stereoface.errors import StereofaceError
from stereoface.files import write_private
from stereoface.home import Home
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import SPLITS, Split, read_assets
from stereoface.simulation.kinds import LIVE
from stereoface.training.fit import Fitted, fit_gate
from stereoface.training.mix import training_mix
from stereoface.training.recordings import read_recordings, samples_from_recordings
from stereoface.training.samples import render_samples
from stereoface.training.scoring import error_rates
from stereoface.training.workers import Progress, Workers

# Rendered validation maps. Retuning rehearses half, and must not get worse on the attacks in the rest.
REHEARSAL = Path(__file__).parent / "rehearsal.npz"
_TAKES = {"train": 3, "validation": 2}
_VALIDATION_SHARE = 8


@dataclass(frozen=True)
class Retuned:
    """`before` and `after` are (attacks passed, live refused) on the held-out people's frames."""

    before: tuple[float, float]
    after: tuple[float, float]
    replaced: bool
    reason: str


def rendered_samples(assets: Path, split: Split, shots: int, cache: Path, seed: int, progress: Progress) -> np.ndarray:
    workers = Workers(read_assets(assets, split, load_detector()), cache, progress)
    count = shots if split == "train" else shots // _VALIDATION_SHARE
    return render_samples(workers, training_mix(count), seed, _TAKES[split])


def train_on_renders(
    assets: Path, out: Path, shots: int, epochs: int, seed: int, without: Collection[str], progress: Progress
) -> Fitted:
    """Kinds named in `without` are kept out of both training and tuning."""
    if unknown := set(without) - (training_mix(shots).keys() - {LIVE}):
        kinds = ", ".join(kind for kind in training_mix(shots) if kind != LIVE)
        raise StereofaceError(f"Cannot leave out {', '.join(sorted(unknown))}. The attacks in training are: {kinds}.")
    tables = (rendered_samples(assets, split, shots, out / "renders", seed, progress) for split in SPLITS[:2])
    train, validation = (table[~np.isin(table["kind"], list(without))] for table in tables)
    fitted = fit_gate(train, validation, epochs, progress, seed=seed)
    _save(fitted, out)
    return fitted


def retune(home: Home, recordings: Path, out: Path, epochs: int, seed: int, progress: Progress) -> Retuned:
    """Fine-tune the shipped weights, and make them the home's only if they do better on held-out people."""
    clips, detector = read_recordings(recordings), load_detector()
    for split in SPLITS:
        if {clip.label.kind == LIVE for clip in clips if clip.label.split == split} != {True, False}:
            raise StereofaceError(
                f"{recordings} lacks live or attack clips for the {split} split. Record both for each of at least "
                "three people with `stereoface record`, or train on renders with --assets."
            )
    train, validation, test = (
        samples_from_recordings((clip for clip in clips if clip.label.split == split), detector) for split in SPLITS
    )
    with np.load(REHEARSAL) as arrays:
        rehearsed, guard = np.array_split(arrays["rows"], 2)
    start = weights_from_graph(SHIPPED_WEIGHTS.read_bytes())
    fitted = fit_gate(
        np.concatenate([train, rehearsed]), np.concatenate([validation, rehearsed]), epochs, progress, start, seed
    )
    _save(fitted, out)

    old, new = DepthGate(weights_in_use(home.depthnet_path)), DepthGate(fitted.graph)
    before, after = error_rates(old, test), error_rates(new, test)
    if after[0] > before[0] or sum(after) >= sum(before):
        return Retuned(before, after, False, "it does no better on the held-out clips")
    if error_rates(new, guard)[0] > error_rates(DepthGate(), guard)[0]:
        return Retuned(before, after, False, "it passes more of the rendered attacks than the shipped weights do")
    write_private(home.depthnet_path, fitted.graph)
    return Retuned(before, after, True, "it does better on the held-out clips")


def _save(fitted: Fitted, out: Path) -> None:
    from matplotlib.figure import Figure

    write_private(out / "depthnet.onnx", fitted.graph)
    write_private(out / "history.json", json.dumps(fitted.history, indent=2).encode())
    figure = Figure((9, 3.4), layout="constrained")
    for axes, (key, title) in zip(
        figure.subplots(1, 2), (("loss", "Binary cross-entropy"), ("accuracy", "Accuracy")), strict=True
    ):
        epochs = np.arange(len(fitted.history[key])) + 1
        axes.plot(epochs, fitted.history[key], ".-", label="training")
        axes.plot(epochs, fitted.history[f"val_{key}"], ".-", label="validation")
        axes.set(title=title, xlabel="epoch", yscale="log" if key == "loss" else "linear")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, dpi=100)
    write_private(out / "loss.png", picture.getvalue())
