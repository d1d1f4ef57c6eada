"""The two ways to train: from scratch on renders, and retuning the shipped weights to a rig."""

import io
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stereoface.errors import StereofaceError
from stereoface.files import write_private
from stereoface.gate import Gate, Method
from stereoface.home import Home
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import SPLITS, Split, read_assets
from stereoface.simulation.kinds import LIVE
from stereoface.training.fit import Fitted, fit_gate
from stereoface.training.mix import COURSES
from stereoface.training.network import weights_from_graph
from stereoface.training.recordings import read_recordings, samples_from_recordings
from stereoface.training.samples import in_working_range, render_samples
from stereoface.training.scoring import error_rates
from stereoface.training.workers import Progress, Workers

_VALIDATION_TAKES = 2
_VALIDATION_SHARE = 8


@dataclass(frozen=True)
class Retuned:
    """`before` and `after` are (attacks passed, live refused) on the held-out people's frames."""

    before: tuple[float, float]
    after: tuple[float, float]
    replaced: bool
    reason: str


def rehearsal_path(method: Method) -> Path:
    """Rendered validation maps. Retuning rehearses half, and must not get worse on the attacks in the rest."""
    return Path(__file__).parent / "rehearsal" / f"{method.name}.npz"


@dataclass(frozen=True)
class Training:
    """`out` gets the weights, the loss curves and the renders. Without `epochs`, the method's course decides."""

    method: Method
    out: Path
    progress: Progress
    epochs: int | None = None
    seed: int = 0

    def rendered(self, assets: Path, split: Split, shots: int | None = None) -> np.ndarray:
        course = COURSES[self.method.name]
        shots = shots or course.shots
        shots, takes = (shots, course.takes) if split == "train" else (shots // _VALIDATION_SHARE, _VALIDATION_TAKES)
        workers = Workers(read_assets(assets, split, load_detector()), self.out / "renders", self.progress)
        return render_samples(workers, self.method, course.mix(shots), self.seed, takes)

    def on_renders(self, assets: Path, shots: int | None = None, without: Collection[str] = ()) -> Fitted:
        """Kinds named in `without` are kept out of both training and tuning."""
        attacks = [kind for kind in COURSES[self.method.name].percentages if kind != LIVE]
        if unknown := ", ".join(sorted(set(without) - set(attacks))):
            raise StereofaceError(f"Cannot leave out {unknown}. The attacks in training are: {', '.join(attacks)}.")
        tables = [self.rendered(assets, split, shots) for split in SPLITS[:2]]
        if COURSES[self.method.name].hard_negatives:
            tables = [table[(table["kind"] != LIVE) | in_working_range(self.method, table)] for table in tables]
        train, validation = (table[~np.isin(table["kind"], list(without))] for table in tables)
        return self._fit(train, validation)

    def retune(self, home: Home, recordings: Path) -> Retuned:
        """Fine-tune the shipped weights, and make them the home's only if they do better on held-out people."""
        method, detector = self.method, load_detector()
        clips = [clip for clip in read_recordings(recordings) if clip.label.suits(method)]
        for split in SPLITS:
            if {clip.label.kind == LIVE for clip in clips if clip.label.split == split} != {True, False}:
                raise StereofaceError(
                    f"{recordings} lacks live or attack {method.name} clips for the {split} split. Record both for "
                    "each of at least three people with `stereoface record`, or train on renders with --assets."
                )
        train, validation, test = (
            samples_from_recordings(method, (clip for clip in clips if clip.label.split == split), detector)
            for split in SPLITS
        )
        with np.load(rehearsal_path(method)) as arrays:
            rehearsed, guard = np.array_split(arrays["rows"], 2)
        start = weights_from_graph(method.shipped_weights.read_bytes())
        fitted = self._fit(np.concatenate([train, rehearsed]), np.concatenate([validation, rehearsed]), start)

        old, new = Gate(method, method.weights_in_use(home)), Gate(method, fitted.graph)
        before, after = error_rates(old, test), error_rates(new, test)
        if after[0] > before[0] or sum(after) >= sum(before):
            return Retuned(before, after, False, "it does no better on the held-out clips")
        if error_rates(new, guard)[0] > error_rates(Gate(method), guard)[0]:
            return Retuned(before, after, False, "it passes more of the rendered attacks than the shipped weights do")
        write_private(method.retuned_weights(home), fitted.graph)
        return Retuned(before, after, True, "it does better on the held-out clips")

    def _fit(self, train: np.ndarray, validation: np.ndarray, start: list[np.ndarray] | None = None) -> Fitted:
        epochs = self.epochs or COURSES[self.method.name].epochs
        fitted = fit_gate(self.method, train, validation, epochs, self.progress, start, self.seed)
        write_private(self.out / self.method.shipped_weights.name, fitted.graph)
        _save_curves(fitted, self.out)
        return fitted


def _save_curves(fitted: Fitted, out: Path) -> None:
    from matplotlib.figure import Figure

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
