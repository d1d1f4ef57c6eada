"""The one place that imports and configures onnxruntime."""

import os
import tempfile
from pathlib import Path

import numpy as np

from stereoface.errors import ModelError

# onnxruntime reports to its vendor unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the host program imported it first


RUNTIME_VERSION: str = onnxruntime.__version__
_MAX_THREADS = 4  # the layers are too small to share among more


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def optimised(graph: bytes) -> bytes:
    """The graph as this onnxruntime runs it on this processor, which loads faster and in less memory."""
    with tempfile.TemporaryDirectory() as folder:
        options, path = _options(threads=1), Path(folder) / "optimised.onnx"
        options.optimized_model_filepath = str(path)
        try:
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ModelError(f"Cannot prepare a face model in {folder} ({error}). Check the disk.") from error
        return path.read_bytes()


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # A thread that spun between layers would hold the core that liveness is being judged on.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


class Network:
    """An ONNX graph with one input, run on the CPU. `threads=0` takes one for each core, up to a few."""

    def __init__(self, graph: Path | bytes, threads: int = 1, *, is_optimised: bool = False) -> None:
        options = _options(threads or min(usable_cores(), _MAX_THREADS))
        if is_optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            if isinstance(graph, bytes):
                raise
            raise ModelError(f"{graph} is not a whole ONNX graph. Delete it and try again.") from error
        self._input_name = self._session.get_inputs()[0].name
        self._name = graph if isinstance(graph, Path) else "The graph"

    def expect_input(self, shape: tuple[int, ...]) -> None:
        """`shape` leaves out the batch."""
        if tuple(self._session.get_inputs()[0].shape[1:]) != shape:
            raise ModelError(f"{self._name} holds another method's network. Delete it, or choose that method.")

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {self._input_name: batch})
