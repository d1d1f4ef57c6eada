"""What the liveness methods share: measure the face, refuse what cannot be judged, and ask a small CNN."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from stereoface.home import Home
from stereoface.inference import Network
from stereoface.liveness import Liveness, MethodName, Verdict
from stereoface.reading import Reading

if TYPE_CHECKING:
    from stereoface.calibration.rig import Rig
    from stereoface.capture.frame import StereoFrame
    from stereoface.recognition.detector import Detector
    from stereoface.recognition.face import Face

THRESHOLD = 0.61  # the stereo paper's; training shifts each network's output so that this is its operating point


class Reader(Protocol):
    def check(self, frame: "StereoFrame") -> None:
        """Raise SourceError if the method cannot use frames like this one."""

    def read(self, frame: "StereoFrame", face: "Face") -> Reading:
        """Measure `face`, which was found in `frame.first`."""


@dataclass(frozen=True)
class Architecture:
    """Each convolution is (filters, kernel side, pool side). A flat sheet has the grey level `flat_grey`."""

    map_px: int
    flat_grey: float
    convolutions: tuple[tuple[int, int, int], ...]
    dense_units: tuple[int, ...]


@dataclass(frozen=True)
class Method:
    """`reader` is given a rig if `needs_rig`. `verdict_without_network` takes a `reading`, and may leave it open."""

    name: MethodName
    reading: type[Reading]
    reader: Callable[[Any, "Detector"], Reader]
    verdict_without_network: Callable[[Any], Liveness | None]
    architecture: Architecture
    shipped_weights: Path
    needs_rig: bool = False

    def retuned_weights(self, home: Home) -> Path:
        return home.folder / self.shipped_weights.name

    def weights_in_use(self, home: Home) -> Path:
        return self.retuned_weights(home) if self.retuned_weights(home).exists() else self.shipped_weights


class Gate:
    def __init__(self, method: Method, weights: Path | bytes | None = None) -> None:
        self.method = method
        self._network = Network(weights or method.shipped_weights)
        self._network.expect_input((1, *(method.architecture.map_px,) * 2))

    def judge(self, reading: Reading) -> Liveness:
        if settled := self.method.verdict_without_network(reading):
            return settled
        confidence = float(self._network(reading.evidence[None, None].astype(np.float32))[0].item())
        live = confidence >= THRESHOLD
        verdict, reason = (Verdict.LIVE, "shaped like a face") if live else (Verdict.SPOOF, "not shaped like a face")
        return Liveness(verdict, reason, confidence, getattr(reading, "distance_mm", None), reading.evidence)

    def on(self, rig: "Rig | None", detector: "Detector") -> "Judge":
        return Judge(self.method.reader(rig, detector), self)


@dataclass(frozen=True)
class Judge:
    """A gate on one set of cameras, as a LivenessMethod."""

    reader: Reader
    gate: Gate

    def check(self, frame: "StereoFrame") -> None:
        self.reader.check(frame)

    def judge(self, frame: "StereoFrame", face: "Face") -> Liveness:
        return self.gate.judge(self.reader.read(frame, face))
