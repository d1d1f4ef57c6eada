import json
import re

import numpy as np
import pytest

import stereoface as sf
from stereoface.capture.images import read_image, write_image
from stereoface.depthnet.method import DEPTH
from stereoface.evaluation.faces import FaceReader, Lfw, London
from stereoface.evaluation.liveness import confusion, curve, error_rates
from stereoface.evaluation.rates import Rate
from stereoface.evaluation.recognition import evaluate_lfw, evaluate_london, pair_accuracy
from stereoface.evaluation.report import Report
from stereoface.evaluation.run import adopt_thresholds
from stereoface.evaluation.studies import LivenessStudy
from stereoface.recognition.build import INT8_FOLDER
from stereoface.recognition.thresholds import Thresholds
from stereoface.simulation.kinds import KINDS
from stereoface.training.samples import empty_samples, in_working_range


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def table(kinds):
    rows = empty_samples(DEPTH, len(kinds))
    rows["kind"] = kinds
    return rows


def test_intervals_are_exact():
    assert Rate.of(0, 500).high == pytest.approx(1 - 0.025 ** (1 / 500))
    assert Rate.of(0, 0).rate is None


def test_iso_rates_take_the_worst_kind_and_keep_the_unseen_apart():
    trials = table(["live"] * 4 + ["flat"] * 4 + ["worn"] * 2 + ["replica"])
    rates = error_rates(trials, np.array([1, 1, 1, 0, 0, 0, 0, 0, 1, 0, 1], bool))
    assert (rates.bpcer.rate, rates.apcer_sheets.rate, rates.apcer.rate, rates.acer) == (0.25, 0, 1 / 6, 0.375)
    assert (rates.unseen["replica"].rate, rates.accuracy.rate) == (1, 0.8)


def test_an_unsure_frame_is_a_refusal_at_every_threshold():
    result = curve(table(["live", "live", "flat"]), np.array([0.9, -1, 0.5]))
    assert min(result.bpcer) == 0.5
    assert [result.precision[result.thresholds.index(each)] for each in (0.4, 0.61)] == [0.5, 1]


def test_the_working_range_ignores_what_the_gate_thought_and_spares_no_attack():
    rows = table(["live", "live", "live", "tilted"])
    rows["true_distance_mm"], rows["farthest_mm"], rows["yaw_deg"] = [500, 900, 500, 500], 700, [0, 0, 40, 40]
    assert in_working_range(DEPTH, rows).tolist() == [True, False, False, True]


def test_confusion():
    kinds, enrolled = np.array(["live", "live", "live", "flat"]), np.array([1, 1, 0, 1], bool)
    result = confusion(kinds, enrolled, np.array(["granted", "unsure", "unknown", "spoof"]))
    assert result.counts == [[1, 0, 1], [0, 1, 0], [0, 0, 1]]
    assert result.macro_f1 == pytest.approx((2 / 3 + 1 + 2 / 3) / 3)


@pytest.fixture(scope="module")
def crowd():
    """600 people with six images each, in so few dimensions that some strangers look alike."""
    rng = np.random.default_rng(0)
    embeddings = unit(rng.normal(size=(600, 1, 16)) + rng.normal(0, 0.15, (600, 6, 16))).reshape(-1, 16)
    pairs = np.column_stack([np.arange(100) * 6, np.arange(100) * 6 + np.tile([1, 6], 50)])
    return Lfw(embeddings, np.repeat([f"p{index}" for index in range(600)], 6), pairs)


def test_thresholds_hold_on_people_that_did_not_set_them(crowd):
    result = evaluate_lfw(crowd, "model")
    assert result.thresholds.for_gallery(1) > 0.77
    assert result.thresholds.max_people == 300  # 1.6 million comparisons cannot measure 1e-6
    assert result.false_matches["one image"].rate < 1e-4
    assert result.matches["five images"].rate >= result.matches["one image"].rate > 0.95


def test_pair_accuracy(crowd):
    assert pair_accuracy(crowd) >= 0.98
    assert pair_accuracy(Lfw(crowd.embeddings[:1].repeat(3600, axis=0), crowd.people, crowd.pairs)) == 0.5


def test_thresholds_are_adopted_only_if_no_group_has_a_false_match(crowd, home):
    faces, groups = np.eye(4, dtype=np.float32), np.array(["a", "a", "b", "b"])
    twins = evaluate_london(London(faces[[0, 1, 2, 2]], faces, groups), 0.77)
    assert [twins.false_matches[group].count for group in "ab"] == [0, 2]
    report = Report("depth", "", "model", lfw=evaluate_lfw(crowd, "model"), london=twins)
    with pytest.raises(sf.RefusedError):
        adopt_thresholds(home, report)
    report.london = evaluate_london(London(faces, faces, groups), 0.77)
    adopt_thresholds(home, report)
    assert Thresholds.load("model", home.thresholds_path) == report.lfw.thresholds
    assert "Recognition by group" in report.save(home.folder).read_text()


def test_lfw_is_read_with_its_pairs(tmp_path, detector, embedder):
    for name, crop in (("A_B_0001", "member"), ("A_B_0012", "print"), ("C_0001", "stranger")):
        image = read_image(INT8_FOLDER / f"{crop}.jpg")[24:136, 24:136]
        write_image(tmp_path / "lfw" / name[:-5] / f"{name}.jpg", image)
    (tmp_path / "pairs.txt").write_bytes(b"1\t1\r\nA_B\t1\t12\r\n\r\nA_B 12 C 1\r\n")
    lfw = FaceReader(detector, embedder, tmp_path / "cache", lambda *_: None).lfw(tmp_path)
    assert (lfw.people.tolist(), lfw.pairs.tolist(), lfw.embeddings.shape) == (
        ["A_B", "A_B", "C"],
        [[0, 1], [1, 2]],
        (3, 512),
    )


def test_a_users_words_stay_text_in_the_report(tmp_path):
    trials, scores = table(["live", "<script>"]), np.array([0.9, 0.1])
    study = LivenessStudy("photographed", error_rates(trials, scores > 0.5), curve(trials, scores))
    assert "&lt;script&gt;" in Report("depth", "", "", {"recordings": study}).save(tmp_path).read_text()


def test_evaluate_on_renders_writes_one_self_contained_page(cli, simple_assets, tmp_path):
    assert cli("evaluate", "--assets", simple_assets, "--scale", 0.002, "--out", tmp_path).status == 0
    study = json.loads((tmp_path / "report.json").read_text())["liveness"]["renders"]
    for level in (study["by_frame"], study["by_attempt"]):
        assert {"live", *level["apcer_by_kind"], *level["unseen"]} == set(KINDS)
        assert level["apcer_sheets"]["count"] == 0
    assert study["by_frame"]["bpcer"]["total"] >= 6
    assert set(re.findall(r'(?:src|href)="(\w+)', (tmp_path / "report.html").read_text())) == {"data"}
