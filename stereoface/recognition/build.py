"""A checkpoint to the best graph for this processor."""

import json
import time
from pathlib import Path

import cv2
import numpy as np

from stereoface.errors import ModelError
from stereoface.inference import Network
from stereoface.recognition import facenet_graph, mtcnn_graphs
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.torchfile import Weights, read_checkpoint

INT8_FOLDER = Path(__file__).parent / "int8"
MIN_INT8_COSINE = 0.99
_MIN_INT8_SPEED_UP = 1.1  # less is timing noise, and not worth any accuracy
_MTCNN_BUILDERS = {"pnet": mtcnn_graphs.pnet_graph, "rnet": mtcnn_graphs.rnet_graph, "onet": mtcnn_graphs.onet_graph}


def build_graph(name: str, checkpoint: Path) -> bytes:
    weights = read_checkpoint(checkpoint)
    try:
        return _MTCNN_BUILDERS[name](weights) if name in _MTCNN_BUILDERS else _best_facenet(name, weights)
    except KeyError as error:
        raise ModelError(
            f"{checkpoint} holds another network: it has no {error}. "
            "Delete it, then run `stereoface models` or copy it in again."
        ) from error


def _best_facenet(name: str, weights: Weights) -> bytes:
    """Int8 where it agrees with float and is faster; float otherwise."""
    exact = facenet_graph.float_graph(weights)
    ranges_path = INT8_FOLDER / f"{name}.json"
    if not ranges_path.is_file():
        return exact
    ranges = json.loads(ranges_path.read_bytes())
    crops = [cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) for path in INT8_FOLDER.glob("*.jpg")]
    expected, exact_s = _trial(exact, crops)
    for weight_bits in (8, 7):
        graph = facenet_graph.int8_graph(weights, ranges, weight_bits)
        embeddings, int8_s = _trial(graph, crops)
        if (embeddings * expected).sum(axis=1).min() >= MIN_INT8_COSINE:
            return graph if int8_s * _MIN_INT8_SPEED_UP < exact_s else exact
    return exact


def _trial(graph: bytes, crops: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The crops' embeddings, and the shortest time that one took."""
    embedder = Embedder(Network(graph), "")
    embeddings, times_s = [], []
    for crop in crops * 3:
        start_s = time.perf_counter()
        embeddings.append(embedder.embed_crop(crop))
        times_s.append(time.perf_counter() - start_s)
    return np.array(embeddings), min(times_s)
