"""Presentation-attack error rates in the terms of ISO/IEC 30107-3, by frame and by attempt.

APCER is the share of attacks passed, and BPCER the share of live people refused, `unsure` included.
ACER is the mean of BPCER and the worst kind's APCER.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score

from stereoface.evaluation.rates import Rate
from stereoface.gate import THRESHOLD
from stereoface.simulation.kinds import KINDS, LIVE, Group

CLASSES = ("ID", "Unknown", "None")
_THRESHOLDS = np.r_[1e-6, 1e-5, 1e-4, 1e-3, np.arange(1, 100) / 100, 0.995, 0.999, 0.9999, 0.99999]
_DISTANCE_EDGES_MM = (450, 650)


@dataclass(frozen=True)
class ErrorRates:
    """`apcer` and `acer` leave out the kinds that shape cannot give away, which `unseen` reports."""

    apcer_by_kind: dict[str, Rate]
    apcer_sheets: Rate
    apcer: Rate
    unseen: dict[str, Rate]
    bpcer: Rate
    acer: float | None
    acer_interval: tuple[float, float]
    accuracy: Rate
    by_condition: dict[str, dict[str, dict[str, Rate]]]


@dataclass(frozen=True)
class Curve:
    """Rates at each threshold. Precision is the share of passed frames that were live."""

    thresholds: list[float]
    apcer: list[float]
    bpcer: list[float]
    accuracy: list[float]
    precision: list[float]


@dataclass(frozen=True)
class Confusion:
    """The paper's Table VI: `counts[i][j]` attempts of class i were called class j."""

    classes: tuple[str, ...]
    counts: list[list[int]]
    macro_f1: float


def error_rates(trials: np.ndarray, passed: np.ndarray) -> ErrorRates:
    """`trials` has a row of conditions for each frame or attempt, as samples do."""
    kinds = trials["kind"]
    live, unseen = kinds == LIVE, _in_group(kinds, Group.UNSEEN)
    attacks = ~live & ~unseen
    by_kind = {kind: Rate.among(passed[kinds == kind]) for kind in dict.fromkeys(kinds[attacks].tolist())}
    bpcer = Rate.among(~passed[live])
    worst = max(by_kind.values(), key=lambda rate: rate.rate or 0, default=Rate.of(0, 0))
    return ErrorRates(
        apcer_by_kind=by_kind,
        apcer_sheets=Rate.among(passed[_in_group(kinds, Group.SHEET)]),
        apcer=Rate.among(passed[attacks]),
        unseen={kind: Rate.among(passed[kinds == kind]) for kind in dict.fromkeys(kinds[unseen].tolist())},
        bpcer=bpcer,
        acer=None if worst.rate is None or bpcer.rate is None else (worst.rate + bpcer.rate) / 2,
        acer_interval=((worst.low + bpcer.low) / 2, (worst.high + bpcer.high) / 2),
        accuracy=Rate.among((passed == live)[~unseen]),
        by_condition={
            condition: {
                label: {"apcer": Rate.among(passed[attacks & mask]), "bpcer": Rate.among(~passed[live & mask])}
                for label, mask in masks.items()
            }
            for condition, masks in _conditions(trials).items()
        },
    )


def curve(samples: np.ndarray, confidences: np.ndarray) -> Curve:
    seen = ~_in_group(samples["kind"], Group.UNSEEN)
    live, passed = samples["kind"][seen] == LIVE, confidences[seen] >= _THRESHOLDS[:, None]
    true_passes, false_passes = (passed & live).sum(axis=1), (passed & ~live).sum(axis=1)
    return Curve(
        thresholds=_THRESHOLDS.tolist(),
        apcer=(false_passes / max((~live).sum(), 1)).tolist(),
        bpcer=(1 - true_passes / max(live.sum(), 1)).tolist(),
        accuracy=(passed == live).mean(axis=1).tolist(),
        precision=(1 - false_passes / passed.sum(axis=1).clip(1)).tolist(),
    )


def passes(confidences: np.ndarray) -> np.ndarray:
    return confidences >= THRESHOLD


def confusion(kinds: np.ndarray, enrolled: np.ndarray, outcomes: np.ndarray) -> Confusion:
    seen = ~_in_group(kinds, Group.UNSEEN)
    # A live stranger with a photo is rightly either Unknown or None, so has no one true class.
    seen &= ~_in_group(kinds, Group.STRANGER)
    truth = np.select([kinds != LIVE, enrolled], ["None", "ID"], "Unknown")[seen]
    called = np.select([outcomes == "granted", outcomes == "unknown"], ["ID", "Unknown"], "None")[seen]
    counts = confusion_matrix(truth, called, labels=CLASSES).tolist()
    return Confusion(CLASSES, counts, float(f1_score(truth, called, average="macro", zero_division=0)))


def _in_group(kinds: np.ndarray, group: Group) -> np.ndarray:
    return np.isin(kinds, [name for name, kind in KINDS.items() if kind.group is group])


def _conditions(trials: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """Recordings have no true conditions, so they are split by the distance and brightness measured."""
    rendered = bool(trials["light"].any())
    distance = "true_distance_mm" if rendered else "distance_mm"
    known = distance in (trials.dtype.names or ())
    conditions = {"distance": _bands(trials[distance], _DISTANCE_EDGES_MM, "{:.0f} mm")} if known else {}
    if not rendered:
        return conditions | {"light": _bands(trials["brightness"], (70, 120), "grey level {:.0f}")}
    thirds = np.quantile(trials["skin_lightness"][trials["kind"] == LIVE], [1 / 3, 2 / 3])
    conditions["skin lightness"] = _bands(trials["skin_lightness"], tuple(thirds), "L* {:.0f}")
    for column in ("light", "heads"):
        conditions[column] = {value: trials[column] == value for value in sorted(set(trials[column].tolist()))}
    return conditions


def _bands(values: np.ndarray, edges: tuple[float, ...], form: str) -> dict[str, np.ndarray]:
    low, high = (form.format(edge) for edge in edges)
    bands = np.digitize(values, edges)
    return {label: bands == index for index, label in enumerate((f"under {low}", f"{low} to {high}", f"over {high}"))}
