import hashlib
import json
import os
import pickle

import cv2
import numpy as np
import pytest

from stereoface.capture.images import read_image
from stereoface.errors import ModelError
from stereoface.inference import Network
from stereoface.recognition import build, checkpoints, facenet_graph
from stereoface.recognition.checkpoints import Checkpoint
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.models import graph_path
from stereoface.recognition.torchfile import read_checkpoint
from stereoface.recognition.tracker import FRAMES_BETWEEN_SEARCHES, Tracker
from tests.support import sample, serving
from tools.test_models import checkpoint_bytes

CROP = read_image(build.INT8_FOLDER / "member.jpg")
MEMBER, STRANGER = sample("member")[0].first, sample("stranger")[0].first


@pytest.fixture(scope="module")
def weights():
    return read_checkpoint(checkpoints.models_folder() / checkpoints.FACENETS["casia-webface"].file_name)


def embed(graph):
    return Embedder(Network(graph), "").embed_crop(CROP)


def test_batch_norm_is_folded_as_its_formula_says(weights):
    """Move each unit's scale and shift into a random batch norm. The function must stay the same."""
    rng, unfolded = np.random.default_rng(0), dict(weights)
    for unit in (name.removesuffix(".conv.weight") for name in weights if name.endswith(".conv.weight")):
        bias = weights[f"{unit}.bn.bias"]
        gamma, variance, mean = rng.uniform(0.01, 2, (3, len(bias))).astype(np.float32)
        gain = gamma / np.sqrt(variance + np.float32(0.001))
        unfolded[f"{unit}.conv.weight"] = weights[f"{unit}.conv.weight"] / gain[:, None, None, None]
        norm = {"weight": gamma, "bias": bias + mean * gain, "running_mean": mean, "running_var": variance}
        unfolded |= {f"{unit}.bn.{part}": value for part, value in norm.items()}
    assert embed(facenet_graph.float_graph(unfolded)) @ embed(facenet_graph.float_graph(weights)) > 0.9999


def test_int8_agrees_with_float(weights):
    ranges = json.loads((build.INT8_FOLDER / "casia-webface.json").read_bytes())
    assert embed(facenet_graph.int8_graph(weights, ranges, 7)) @ embed(facenet_graph.float_graph(weights)) > 0.99


@pytest.mark.parametrize(
    ("trials", "chosen"),
    [
        ({b"8": (1.0, 1), b"7": (1.0, 1)}, b"8"),
        ({b"8": (0.9, 1), b"7": (1.0, 1)}, b"7"),
        ({b"8": (0.9, 1), b"7": (0.9, 1)}, b"float"),
        ({b"8": (1.0, 4), b"7": (1.0, 4)}, b"float"),
    ],
)
def test_int8_is_kept_only_if_accurate_and_faster(monkeypatch, trials, chosen):
    results = {graph: (np.array([[cosine]]), time_s) for graph, (cosine, time_s) in trials.items()}
    monkeypatch.setattr(facenet_graph, "float_graph", lambda _: b"float")
    monkeypatch.setattr(facenet_graph, "int8_graph", lambda _, __, bits: str(bits).encode())
    monkeypatch.setattr(build, "_trial", lambda graph, _: results.get(graph, (np.ones((1, 1)), 4)))
    assert build._best_facenet("casia-webface", {}) == chosen


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (tmp_path / "trap.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelError, match="not a tensor"):
        read_checkpoint(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_a_checkpoint_reads_back_whole_or_not_at_all(tmp_path):
    array, path = np.arange(24, dtype=np.float32).reshape(2, 3, 4), tmp_path / "small.pt"
    content = checkpoint_bytes({"layer.weight": array})
    path.write_bytes(content)
    assert np.array_equal(read_checkpoint(path)["layer.weight"], array)
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(ModelError, match="cut short"):
            read_checkpoint(path)


def test_a_graph_is_built_once_and_again_when_its_checkpoint_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "pnet.pt").write_bytes((checkpoints.models_folder() / "pnet.pt").read_bytes())
    built = graph_path("pnet", tmp_path).stat()
    assert graph_path("pnet", tmp_path).stat().st_ino == built.st_ino
    (tmp_path / "pnet.pt").write_bytes(checkpoint_bytes({"other": np.ones(1)}))
    with pytest.raises(ModelError, match="another network"):
        graph_path("pnet", tmp_path)


@pytest.mark.parametrize(("served", "status"), [(b"weights", 200), (b"tampered", 200), (b"", 404)])
def test_downloads_are_checked(tmp_path, monkeypatch, served, status):
    def respond(handler):
        handler.send_response(status)
        handler.send_header("Content-Length", len(served))
        handler.end_headers()
        handler.wfile.write(served)

    with serving(respond) as url:
        monkeypatch.setattr(checkpoints, "MTCNN", {})
        wanted = Checkpoint(f"{url}/net.pt", hashlib.sha256(b"weights").hexdigest())
        monkeypatch.setitem(checkpoints.FACENETS, "casia-webface", wanted)
        if served == b"weights":
            checkpoints.download_models(tmp_path)
        else:
            with pytest.raises(ModelError, match=rf"(?s){tmp_path}.*{url}/net\.pt"):
                checkpoints.download_models(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"weights"] * (served == b"weights")


def test_the_detector_finds_each_face_largest_first(detector):
    small = cv2.copyMakeBorder(cv2.resize(STRANGER, (320, 240)), 0, 240, 0, 0, cv2.BORDER_CONSTANT)
    faces = detector.detect(np.hstack([small, MEMBER]))
    assert [face.box_px[0] > 320 for face in faces] == [True, False]
    assert detector.detect(np.zeros((480, 640, 3), np.uint8)) == detector.detect(np.zeros((3, 3, 3), np.uint8)) == []


def test_embeddings_follow_the_person_and_not_the_resolution(detector, embedder):
    def of(image):
        return embedder.embed(image, Tracker(detector).update(image))

    assert of(MEMBER) @ of(cv2.resize(MEMBER, None, fx=4, fy=4)) > 0.95
    assert of(MEMBER) @ of(STRANGER) < 0.6


def test_a_face_is_followed_without_searching_and_is_new_after_a_gap(detector):
    class Counting:
        refind, searches = detector.refind, 0

        def detect(self, image):
            self.searches += 1
            return detector.detect(image)

    counting = Counting()
    tracker = Tracker(counting)
    faces = [tracker.update(np.roll(MEMBER, -4 * step, axis=1)) for step in range(FRAMES_BETWEEN_SEARCHES + 2)]
    assert (counting.searches, {face.track for face in faces}) == (2, {1})
    assert faces[20].landmarks_px - faces[0].landmarks_px == pytest.approx(np.tile([-80, 0], (5, 1)), abs=6)
    assert tracker.update(np.zeros_like(MEMBER)) is None
    assert tracker.update(MEMBER).track == 2
