"""The one place that imports and configures onnxruntime."""

import os
from pathlib import Path

import numpy as np

from stereoface.errors import ModelError

# onnxruntime reports to its vendor unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the host program imported it first


class Network:
    """An ONNX graph with one input, run on the CPU. `threads=0` takes one for each core."""

    def __init__(self, graph: Path | bytes, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Spin between a run's layers, but leave the cores to OpenCV between runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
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
