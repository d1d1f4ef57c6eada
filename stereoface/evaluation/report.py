"""One self-contained HTML page, and the same figures as JSON."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic_core import to_json

from stereoface import __version__
from stereoface.evaluation.challenges import ChallengeStudy
from stereoface.evaluation.liveness import Curve
from stereoface.evaluation.rates import share
from stereoface.evaluation.recognition import LfwResult, LondonResult
from stereoface.evaluation.studies import LivenessStudy
from stereoface.files import write_private
from stereoface.gate import THRESHOLD
from stereoface.pages import load_page

_DET_TICKS = [1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5]


@dataclass
class Report:
    """`liveness` is keyed by its source: "renders" or "recordings"."""

    method: str
    weights_sha256: str
    model_id: str
    liveness: dict[str, LivenessStudy] = field(default_factory=dict)
    challenge: ChallengeStudy | None = None
    lfw: LfwResult | None = None
    london: LondonResult | None = None
    version: str = __version__
    format_version: int = 1

    def save(self, folder: Path) -> Path:
        """Write report.html and report.json, and return the page's path."""
        template = load_page(
            Path(__file__).with_suffix(".html"),
            share=share,
            liveness_det=_liveness_det,
            by_threshold=_by_threshold,
            match_det=_match_det,
        )
        write_private(folder / "report.json", to_json(self, indent=1))
        write_private(folder / "report.html", template.render(report=self, gate=THRESHOLD).encode())
        return folder / "report.html"


def _liveness_det(curve: Curve) -> str:
    at_gate = curve.thresholds.index(THRESHOLD)
    return _plot(lambda axes: _det(axes, curve.apcer, curve.bpcer, at_gate, "APCER", "BPCER"))


def _match_det(lfw: LfwResult) -> str:
    in_use = int(np.searchsorted(lfw.curve["cosines"], lfw.thresholds.for_gallery(1) - 1e-9))
    rates = lfw.curve["false_match"], lfw.curve["false_non_match"]
    return _plot(lambda axes: _det(axes, *rates, in_use, "false matches", "false non-matches"))


def _by_threshold(curve: Curve) -> str:
    def draw(axes: Axes) -> None:
        axes.plot(curve.thresholds, curve.accuracy, label="accuracy")
        axes.plot(curve.thresholds, curve.precision, label="precision")
        axes.axvline(THRESHOLD, color="grey", linestyle=":", label=f"gate, {THRESHOLD}")
        lowest = min(np.quantile(values, 0.1) for values in (curve.accuracy, curve.precision))
        axes.set(
            title="Accuracy and precision by threshold", xlabel="threshold", xlim=(0, 1), ylim=(lowest - 0.02, 1.002)
        )

    return _plot(draw)


def _det(
    axes: Axes, wrongly_passed: list[float], wrongly_refused: list[float], in_use: int, x_name: str, y_name: str
) -> None:
    """On normal-deviate axes. A rate of zero is drawn on the edge."""
    from scipy.stats import norm

    x, y = (norm.ppf(np.clip(rates, _DET_TICKS[0], 1 - _DET_TICKS[0])) for rates in (wrongly_passed, wrongly_refused))
    axes.plot(x, y)
    axes.plot(x[in_use], y[in_use], "o", color="crimson", label="in use", clip_on=False)
    ticks, limits = norm.ppf(_DET_TICKS), (norm.ppf(_DET_TICKS[0]), norm.ppf(0.9))
    labels = [f"{tick:.0%}" if tick >= 0.01 else f"1e{round(np.log10(tick))}" for tick in _DET_TICKS]
    axes.set(title="DET curve", xlabel=x_name, ylabel=y_name, xlim=limits, ylim=limits)
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)


def _plot(draw: Callable[[Axes], None]) -> str:
    """The plot as a data URL."""
    figure = Figure((5.2, 3.9), layout="constrained")
    axes = figure.subplots()
    draw(axes)
    axes.grid(alpha=0.3)
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
