"""The gate's answers on a table of samples."""

import numpy as np

from stereoface.depthnet.gate import THRESHOLD, DepthGate
from stereoface.simulation.kinds import LIVE
from stereoface.training.samples import depth_from_sample


def confidences(gate: DepthGate, samples: np.ndarray) -> np.ndarray:
    """The network's confidence for each row, or -1 where the frame was refused before it got there."""
    answers = (gate.judge(depth_from_sample(row)).confidence if row["found"] else None for row in samples)
    return np.array([-1.0 if each is None else each for each in answers])


def error_rates(gate: DepthGate, samples: np.ndarray) -> tuple[float, float]:
    """The share of attack frames passed, and of live frames refused for any reason."""
    passed, live = confidences(gate, samples) >= THRESHOLD, samples["kind"] == LIVE
    return float(passed[~live].mean()), float(1 - passed[live].mean())
