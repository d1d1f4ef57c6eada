"""Repeat the experiments of Di Martino et al. on renders, beside their figures: `make paper`.

It prints Markdown, and saves the sample-count curve in the output folder.
"""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import typer
from matplotlib.figure import Figure
from paper_features import FEATURES, rendered_features
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from stereoface.cli.common import progress_bars
from stereoface.implicit.patches import NETWORK
from stereoface.liveness import MethodName
from stereoface.recognition.models import load_detector
from stereoface.simulation.assets import Split, read_assets
from stereoface.training.network import build_network, import_keras
from stereoface.training.workers import Workers

Classifier = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Training features, their labels and test features, to the test's labels."""

# The published accuracy in percent, and the milliseconds of extraction
TABLE_1 = {
    ("SVM", "Calibration-Face"): ("96.7 ± 3.9", "2,228"),
    ("SVM", "Chan et al."): ("96.8 ± 0.5", "29"),
    ("SVM", "I3D-Face"): ("99.4 ± 0.3", "4"),
    ("SVM", "I3D-Nose"): ("96.9 ± 0.7", "4"),
    ("SVM", "Da3D-Face"): ("95.7 ± 1.1", "0"),
    ("SVM", "Da3D-Nose"): ("78.9 ± 1.1", "0"),
    ("CNN", "I3D-Face"): ("99.8 ± 0.0", "4"),
    ("CNN", "Da3D-Face"): ("97.8 ± 0.0", "0"),
    ("CNN", "our I3D"): ("", ""),
    ("CNN", "our Da3D"): ("", ""),
}
# The published accuracy and HTER
TABLE_3 = {
    "Chan et al., 1080p": ("97.9 ± 0.9", "2.1 ± 0.9"),
    "Chan et al.": ("94.9 ± 0.8", "5.1 ± 0.8"),
    "I3D-Face, 1080p": ("99.5 ± 0.2", "0.6 ± 0.3"),
    "I3D-Face": ("99.4 ± 0.3", "0.5 ± 0.4"),
}
_CURVES = ("I3D-Face", "I3D-Nose", "Da3D-Face", "Da3D-Nose", "Chan et al.")
_PAIRS_PER_TASK, _EPOCHS, _BATCH = 50, 10, 32


def svm(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), SVC(C=10)).fit(train.reshape(len(train), -1), labels)
    return model.predict(test.reshape(len(test), -1))


@cache
def _compiled_network() -> Any:
    keras, model = import_keras(), build_network(NETWORK)
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True), jit_compile=False)
    model.optimizer.build(model.trainable_variables)
    return model, [(each, each.numpy()) for each in (*model.weights, *model.optimizer.variables)]


def cnn(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    model, untrained = _compiled_network()  # compiling takes longer than training does
    for variable, value in untrained:
        variable.assign(value)
    model.fit(train[..., None].astype(np.float32), labels[:, None].astype(np.float32), _BATCH, _EPOCHS, verbose=0)
    return model(test[..., None].astype(np.float32)).numpy().ravel() > 0


def scores(classifier: Classifier, features: np.ndarray, labels: np.ndarray, splits: Iterable[Any]) -> np.ndarray:
    """Accuracy and half the total error rate for each split, in percent."""
    results = []
    for train, test in splits:
        right = classifier(features[train], labels[train], features[test]) == labels[test]
        results.append((right.mean(), 1 - (right[labels[test]].mean() + right[~labels[test]].mean()) / 2))
    return 100 * np.array(results).T


def spread(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {values.std():.1f}"


def print_table(title: str, header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    print(f"\n{title}\n")
    for cells in (header, ("---",) * len(header), *rows):
        print(f"| {' | '.join(cells)} |", flush=True)


def main(assets: Path, out: Path = Path("build/paper"), pairs: int = 1000, repeats: int = 5) -> None:
    import_keras().utils.set_random_seed(0)

    def rendered(split: Split, method: MethodName, count: int, other_devices: bool = False) -> np.ndarray:
        starts = range(0, count, _PAIRS_PER_TASK)
        tasks = [(method, start, min(start + _PAIRS_PER_TASK, count), other_devices) for start in starts]
        with progress_bars() as progress:
            workers = Workers(read_assets(assets, split, load_detector()), out / "renders", progress)
            return workers.run(f"Rendering for {method}", rendered_features, tasks)

    tables = {method: rendered("train", method, pairs) for method in FEATURES}
    flash, elsewhere = tables[MethodName.FLASH], rendered("validation", MethodName.FLASH, pairs // 5, True)
    table_of = {name: table for table in tables.values() for name in table.dtype.names or ()}

    def random_splits(table: np.ndarray, share: float = 0.8) -> Any:
        return ShuffleSplit(repeats, train_size=share, test_size=0.2, random_state=0).split(table)

    def on_random_splits(classifier: Classifier, name: str, share: float = 0.8) -> np.ndarray:
        return scores(classifier, table_of[name][name], table_of[name]["live"], random_splits(table_of[name], share))

    print(f"Rendered: {len(tables[MethodName.DEPTH])} stereo and {len(flash)} flash pairs; {repeats} splits of 80/20.")
    print_table(
        "Table 1, at 270×480",
        ("Method", "Accuracy, %", "Published", "Extraction, ms", "Published"),
        (
            (
                f"{kind} + {name}",
                spread(on_random_splits(svm if kind == "SVM" else cnn, name)[0]),
                accuracy,
                f"{np.median(table_of[name][f'{name} ms']):.1f}",
                time_ms,
            )
            for (kind, name), (accuracy, time_ms) in TABLE_1.items()
        ),
    )
    measured = {name: on_random_splits(svm, name) for name in TABLE_3}
    print_table(
        "Table 3, by SVM",
        ("Feature", "Accuracy, %", "Published", "HTER, %", "Published"),
        (
            (name, spread(measured[name][0]), accuracy, spread(measured[name][1]), hter)
            for name, (accuracy, hter) in TABLE_3.items()
        ),
    )

    sided = flash[flash["live"] & (np.abs(flash["lamp_x_mm"]) > 100)]
    by_person = GroupKFold(5).split(flash, groups=flash["person"])
    moved = svm(flash["I3D-Face"], flash["live"], elsewhere["I3D-Face"]) == elsewhere["live"]
    others = [
        (
            "People left out, CNN + I3D-Face",
            spread(scores(cnn, flash["I3D-Face"], flash["live"], by_person)[0]),
            "97.8",
        ),
        (f"Other devices, SVM + I3D-Face, {len(moved)} pairs", f"{100 * moved.mean():.1f}", "98.9"),
    ]
    for name, published in (("I3D-Face", "99.5 ± 0.4"), ("I3D-Nose", "99.4 ± 0.5")):
        accuracies = scores(svm, sided[name], sided["lamp_x_mm"] < 0, random_splits(sided))[0]
        others.append((f"Left or right, SVM + {name}, {len(sided)} pairs", spread(accuracies), published))
    print_table("Sections 3.2.3 to 3.4", ("Experiment", "Accuracy, %", "Published"), others)

    figure, shares = Figure((6, 3.8), layout="constrained"), np.array([0.05, 0.1, 0.2, 0.4, 0.8])
    axes = figure.subplots()
    for name in _CURVES:
        accuracies = np.array([on_random_splits(svm, name, share)[0] for share in shares])
        axes.errorbar(shares * len(table_of[name]), accuracies.mean(1), accuracies.std(1), marker=".", label=name)
    axes.set(title="Figure 6, on renders", xlabel="training pairs", ylabel="accuracy of the SVM, %")
    axes.legend()
    figure.savefig(out / "sample-count.png", dpi=100)


if __name__ == "__main__":
    typer.run(main)
