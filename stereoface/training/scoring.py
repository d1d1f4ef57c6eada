"""A gate's answers on a table of samples."""

import numpy as np

from stereoface.gate import THRESHOLD, Gate
from stereoface.simulation.kinds import LIVE
from stereoface.training.samples import reading_from_sample


def confidences(gate: Gate, samples: np.ndarray) -> np.ndarray:
    """The network's confidence for each row, or -1 where the frame was refused before it got there."""
    readings = (reading_from_sample(gate.method, row) if row["found"] else None for row in samples)
    answers = (gate.judge(reading).confidence if reading else None for reading in readings)
    return np.array([-1.0 if each is None else each for each in answers])


def error_rates(gate: Gate, samples: np.ndarray) -> tuple[float, float]:
    """The share of attack frames passed, and of live frames refused for any reason."""
    passed, live = confidences(gate, samples) >= THRESHOLD, samples["kind"] == LIVE
    return float(passed[~live].mean()), float(1 - passed[live].mean())
