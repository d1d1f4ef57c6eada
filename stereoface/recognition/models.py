"""The detector and the embedder, from graphs that are built once and cached."""

import hashlib
from pathlib import Path

import cv2
import platformdirs

from stereoface import __version__
from stereoface.errors import ModelError
from stereoface.files import write_private
from stereoface.inference import RUNTIME_VERSION, Network, optimised
from stereoface.recognition import checkpoints
from stereoface.recognition.checkpoints import DEFAULT_FACENET, FACENETS, MTCNN
from stereoface.recognition.detector import Detector
from stereoface.recognition.embedder import Embedder

_CPU_FEATURE_COUNT = 512  # OpenCV's CV_HARDWARE_MAX_FEATURE


def load_detector(folder: Path | None = None, turn_deg: int = 0, threads: int = 0) -> Detector:
    each = {"pnet": 1, "rnet": threads, "onet": threads}  # only the later two get batches
    networks = {name: Network(graph_path(name, folder), each[name], is_optimised=True) for name in MTCNN}
    return Detector(**networks, turn_deg=turn_deg)


def load_embedder(folder: Path | None = None, facenet: str = DEFAULT_FACENET, threads: int = 0) -> Embedder:
    return Embedder(Network(graph_path(facenet, folder), threads, is_optimised=True), f"facenet-{facenet}/arcface-160")


def graph_path(name: str, folder: Path | None = None) -> Path:
    """The cached graph of one network, built now if its checkpoint, the runtime or the processor is new."""
    folder = folder or checkpoints.models_folder()
    checkpoint = folder / (MTCNN | FACENETS)[name].file_name
    if not checkpoint.is_file():
        missing = checkpoints.missing_checkpoints(folder, name if name in FACENETS else DEFAULT_FACENET)
        advice = checkpoints.how_to_supply(missing, folder)
        raise ModelError(f"The face models are missing, and `stereoface models` downloads them. {advice}")
    status = checkpoint.stat()
    # The layout, and whether int8 is accurate, depend on the processor, so a cache moved to another one is not used.
    cpu = [cv2.checkHardwareSupport(feature) for feature in range(_CPU_FEATURE_COUNT)]
    key = repr((__version__, RUNTIME_VERSION, checkpoint.resolve(), status.st_size, status.st_mtime_ns, cpu))
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    path = platformdirs.user_cache_path("stereoface") / "graphs" / f"{name}-{digest}.onnx"
    if not path.is_file():
        from stereoface.recognition.build import build_graph  # onnx is slow to import

        write_private(path, optimised(build_graph(name, checkpoint)))
    return path
