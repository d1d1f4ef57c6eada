import json

import numpy as np
import pytest

import stereoface as sf
from stereoface.capture.images import read_image
from stereoface.depthnet.method import DEPTH
from stereoface.gate import Gate
from stereoface.training import runs
from stereoface.training.fit import Fitted, operating_logit
from stereoface.training.network import graph_from_weights, weights_from_graph
from stereoface.training.recordings import read_recordings
from tests.support import SAMPLE, sample, side_by_side, write_video


def shifted(logit_shift):
    return graph_from_weights(DEPTH.architecture, weights_from_graph(DEPTH.shipped_weights.read_bytes()), logit_shift)


@pytest.fixture
def recorded(cli, enrolled):
    for person, live in (("One", "enrol"), ("Two", "member"), ("Three", "stranger")):
        for kind, folder in (("live", live), ("print", "print")):
            assert cli("record", SAMPLE / folder, "--person", person, "--kind", kind).status == 0
    return enrolled


def test_training_on_renders_learns_saves_and_resumes(cli, simple_assets, tmp_path):
    arguments = "train", "--assets", simple_assets, "--out", tmp_path, "--shots", 100, "--without", "worn", "--epochs"
    assert cli(*arguments, 6).status == 0
    losses = json.loads((tmp_path / "history.json").read_text())["loss"]
    assert losses[-1] < 0.8 * losses[0]
    assert read_image(tmp_path / "loss.png").std() > 5
    Gate(DEPTH, tmp_path / "depthnet.onnx")
    again = cli(*arguments, 1)
    assert (again.status, "Rendering" in again.err) == (0, False)


def test_the_operating_point():
    live = np.arange(200) < 100
    assert operating_logit(np.r_[np.full(100, 8.0), np.full(100, -4.0)], live, 0.005) == 2
    overlapping = np.r_[np.arange(100.0), np.arange(100.0) - 50]
    assert (overlapping[live] < operating_logit(overlapping, live, 0.005)).sum() == 1


def test_people_keep_their_split(cli, recorded):
    (line,) = cli("record", SAMPLE / "screen", "--person", " TWO", "--kind", "Tablet Screen", "--json").lines
    assert (line["split"], line["kind"], line["frames"]) == ("test", "tablet-screen", 3)
    labels = {(each.label.person.casefold(), each.label.split) for each in read_recordings(recorded.recordings_folder)}
    assert labels == {("one", "train"), ("two", "test"), ("three", "validation")}


def test_a_video_is_recorded_at_ten_frames_a_second_and_a_failed_clip_leaves_nothing(cli, enrolled, tmp_path):
    label = "--person", "One", "--kind", "live"
    video = write_video(tmp_path / "clip.avi", [side_by_side(sample("member")[0])] * 45, fps=30)
    assert cli("record", video, *label, "--seconds", 1, "--json").lines[0]["frames"] == 10
    assert cli("record", SAMPLE / "member/left", *label).status == 2
    assert len(list(enrolled.recordings_folder.iterdir())) == 1


def test_retuning_needs_three_people(cli, enrolled):
    result = cli("train")
    assert (result.status, "three people" in result.err) == (2, True)


def test_retuning_replaces_a_model_that_refuses_everyone(cli, recorded):
    DEPTH.retuned_weights(recorded).write_bytes(shifted(-100))
    assert not sf.Authenticator().authenticate(sample("member"))
    sf.unlock(sf.Gallery())
    result = cli("train", "--epochs", 1, "--json")
    assert result.lines[0].items() >= {"before": [0, 1], "after": [0, 0], "replaced": True}.items()
    assert sf.Authenticator().authenticate(sample("member"))


def test_retuning_keeps_a_model_that_is_as_good(cli, recorded, monkeypatch):
    monkeypatch.setattr(runs, "fit_gate", lambda *_: fitted(0))
    assert cli("train").status == 1
    assert not DEPTH.retuned_weights(recorded).exists()


def test_retuning_never_trades_away_attacks_that_were_not_recorded(cli, recorded, monkeypatch):
    DEPTH.retuned_weights(recorded).write_bytes(shifted(-100))
    monkeypatch.setattr(runs, "fit_gate", lambda *_: fitted(6))
    result = cli("train", "--json").lines[0]
    assert (result["after"], result["replaced"], "rendered attacks" in result["reason"]) == ([0, 0], False, True)


def fitted(logit_shift):
    return Fitted(shifted(logit_shift), {key: [1.0] for key in ("loss", "val_loss", "accuracy", "val_accuracy")})


def test_recordings_are_evaluated_on_held_out_people_once_the_model_is_the_homes_own(cli, recorded):
    def live_frames():
        assert cli("evaluate").status == 0
        study = json.loads((recorded.folder / "evaluation/report.json").read_text())["liveness"]["recordings"]
        assert (study["by_frame"]["apcer"]["count"], study["by_attempt"]["bpcer"]["count"]) == (0, 0)
        return study["by_frame"]["bpcer"]["total"]

    assert live_frames() == 9
    DEPTH.retuned_weights(recorded).write_bytes(shifted(0))
    assert live_frames() == 3


def test_a_recording_of_one_pair_is_an_attempt_that_can_pass(cli, enrolled):
    pair = [SAMPLE / "member" / side / "00.jpg" for side in ("left", "right")]
    assert cli("record", *pair, "--person", "Ada", "--kind", "live").status == 0
    assert "Live refused, by attempt, on recordings: 0.00%" in cli("evaluate").out
