from dataclasses import replace

import numpy as np
import pytest

from stereoface.depthnet.method import DEPTH
from stereoface.depthnet.working_range import distance_range_mm
from stereoface.gate import THRESHOLD, Gate
from stereoface.inference import Network
from stereoface.recognition.tracker import Tracker
from stereoface.stereo.depth import measure_depth
from stereoface.stereo.relief import FACE_MASK
from stereoface.training.network import build_network, graph_from_weights, weights_from_graph
from tests.support import sample


@pytest.fixture(scope="module")
def live(detector, sample_rig):
    frame = sample("member")[0]
    return measure_depth(sample_rig, frame, Tracker(detector).update(frame.first))


def test_a_face_passes(live):
    liveness = Gate(DEPTH).judge(live)
    assert liveness.verdict == "live"
    assert liveness.confidence >= THRESHOLD == 0.61


@pytest.mark.parametrize(
    ("change", "verdict", "reason"),
    [
        ({"step_mm": 11}, "unsure", "too far"),
        ({"size_px": 20}, "unsure", "too far"),
        ({"roughness": 0.2}, "unsure", "too far"),
        ({"distance_mm": 200}, "unsure", "too near"),
        ({"brightness": 20}, "unsure", "too dark"),
        ({"glare": 0.5}, "unsure", "too bright"),
        ({"turn_sideways": -0.4}, "unsure", "turned away"),
        ({"turn_down": 0.4}, "unsure", "turned away"),
        ({"vertical_offset_px": -5}, "unsure", "moving"),
        ({"visible": 0.8}, "unsure", "partly hidden"),
        ({"matched": 0.6}, "unsure", "partly hidden"),
        ({"agreement": 0.5}, "unsure", "views disagree"),
        ({"size_mm": 30}, "spoof", "life-size"),
        ({"size_mm": 130}, "spoof", "life-size"),
        ({"size_mm": float("nan")}, "spoof", "life-size"),
    ],
)
def test_each_limit_stops_a_face_that_would_pass(live, change, verdict, reason):
    liveness = Gate(DEPTH).judge(replace(live, **change))
    assert liveness.verdict == verdict
    assert reason in liveness.reason


@pytest.mark.parametrize("seed", range(12))
def test_the_network_itself_refuses_junk(live, seed):
    cell_px = (1, 4, 8, 16)[seed % 4]
    junk = np.random.default_rng(seed).integers(0, 256, (96 // cell_px,) * 2).repeat(cell_px, 0).repeat(cell_px, 1)
    assert Gate(DEPTH).judge(replace(live, evidence=(junk * FACE_MASK).astype(np.uint8))).verdict == "spoof"


def test_a_hollow_face_is_refused(live):
    hollow = np.where(live.evidence, (160 - live.evidence.astype(int)).clip(16), 0).astype(np.uint8)
    assert Gate(DEPTH).judge(replace(live, evidence=hollow)).verdict == "spoof"


def test_the_range_reaches_eight_millimetres_a_pixel(sample_rig):
    near_mm, far_mm = distance_range_mm(sample_rig)
    assert near_mm < 400
    assert 8 <= far_mm**2 / (sample_rig.first.focal_px[0] * sample_rig.baseline_mm) <= 10


def test_the_shipped_graph_is_the_papers_network_and_agrees_with_keras(live):
    model, weights = build_network(DEPTH.architecture), weights_from_graph(DEPTH.shipped_weights.read_bytes())
    kernels = [(5, 5, 1, 8), (3, 3, 8, 16), (3, 3, 16, 32), (8 * 8 * 32, 128), (128, 32), (32, 1)]
    assert [kernel.shape for kernel in weights[::2]] == kernels
    assert graph_from_weights(DEPTH.architecture, weights) == DEPTH.shipped_weights.read_bytes()
    model.set_weights(weights)
    logit = float(model(live.evidence[None, ..., None].astype(np.float32))[0, 0])
    centred = Network(graph_from_weights(DEPTH.architecture, weights, logit_shift=-logit))
    assert centred(live.evidence[None, None].astype(np.float32))[0].item() == pytest.approx(0.5, abs=1e-3)
