import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest

import stereoface as sf
from stereoface.capture.images import read_image
from stereoface.recognition.checkpoints import models_folder
from tests.support import ROOT, SAMPLE, sample, side_by_side, unavailable, write_video


def process(*arguments, before=(), **environment):
    command = [*before, sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=120)


def test_the_three_launchers_from_nothing_to_a_grant(home):
    calibrated = process(ROOT / "tools/calibrate.py", SAMPLE / "board", "--board", "9x6", "--square-mm", "25", "--json")
    assert {"verdict", "baseline_mm", "epipolar_error_px", "pairs_used", "swapped"} <= json.loads(
        calibrated.stdout
    ).keys()
    assert process(ROOT / "tools/enroll.py", "Zoë [red]", SAMPLE / "enrol").stdout.startswith("Enrolled Zoë [red]")
    granted = process(ROOT / "tools/authenticate.py", SAMPLE / "member/left", SAMPLE / "member/right", "--json")
    assert (granted.returncode, granted.stderr) == (0, "")
    assert json.loads(granted.stdout).items() >= {"outcome": "granted", "identity": "Zoë [red]", "frames": 3}.items()
    assert sorted(path.name for path in home.folder.iterdir()) == [
        "calibration.html",
        "gallery.db",
        "gallery.key",
        "rig.json",
    ]


def test_the_demo_leaves_only_its_picture(cli, home, tmp_path):
    result = cli("demo", "--save", tmp_path / "demo.png")
    assert result.status == 0
    assert re.findall(r"Granted|Denied, \w+", result.out) == ["Granted", *["Denied, spoof"] * 2, "Denied, unknown"]
    assert read_image(tmp_path / "demo.png").std() > 30
    assert not home.folder.exists()
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*")) < 5e6


def test_inspect_reports_and_draws_each_frame_and_records_nothing(cli, enrolled, tmp_path):
    before = enrolled.database_path.read_bytes()
    lines = cli("inspect", SAMPLE / "member", "--json", "--save", tmp_path / "out").lines
    assert [(line["frame"], line["verdict"], line["identity"]) for line in lines] == [
        (f"0{index}.jpg", "live", "Ada") for index in range(3)
    ]
    assert lines[0]["distance_mm"] == pytest.approx(540, abs=15)
    assert (
        cli("inspect", SAMPLE / "board/left/00.jpg", SAMPLE / "board/right/00.jpg", "--save", tmp_path / "out2").status
        == 0
    )
    assert [len(list((tmp_path / name).glob("*.png"))) for name in ("out", "out2")] == [3, 1]
    assert enrolled.database_path.read_bytes() == before


def test_watch_prints_a_line_for_each_visit(cli, enrolled, tmp_path):
    empty = sample("board")[:1] * 25
    frames = sample("member") + empty + sample("print") + empty
    result = cli(
        "authenticate", write_video(tmp_path / "door.avi", list(map(side_by_side, frames))), "--watch", "--json"
    )
    assert [line["outcome"] for line in result.lines] == ["granted", "spoof"]


def test_people_and_audit_with_the_home_before_or_after_the_command(cli, enrolled, monkeypatch, tmp_path):
    monkeypatch.setenv("STEREOFACE_HOME", str(tmp_path / "elsewhere"))
    home = "--home", enrolled.folder
    assert cli(*home, "people", "rename", "ada", "Ada L.").status == 0
    assert [line["name"] for line in cli("people", *home, "--json").lines] == ["Ada L."]
    assert cli("people", "remove", "ADA L.", *home).status == 0
    assert cli("people", *home, "list", "--json").lines == []
    assert cli("authenticate", SAMPLE / "member", *home).status == 1
    events = [line["event"] for line in cli("audit", *home, "--json").lines]
    assert events == ["enrolled", "renamed", "removed", "unknown"]


def assert_one_clear_message(result, text):
    assert (result.returncode, result.stdout) == (2, "")
    assert text in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["authenticate", "{tmp}/text.jpg", "{tmp}/text.jpg"], "text.jpg is damaged"),
        (["authenticate", "{tmp}/cut.jpg", "{tmp}/cut.jpg"], "cut.jpg is damaged"),
        (["authenticate", "{tmp}/cut.png"], "cut.png is damaged"),
        (["authenticate", "{tmp}/text.mp4"], "text.mp4 is damaged"),
        (["enroll", "Eve", "{tmp}/empty"], "holds no images"),
        (["inspect", "{tmp}/absent.mp4"], "no file"),
        (["authenticate", "97", "/dev/video98"], "Cannot open camera 97"),
        (["authenticate"], "Name the sources"),
        (["authenticate", SAMPLE / "member", "--home", "{tmp}/empty"], "stereoface calibrate"),
        (["calibrate", SAMPLE / "board", "--board", "7x5"], "Pass `--board 9x6`"),
        (["calibrate", SAMPLE / "member"], "Found no board"),
        (["people", "--home", "{tmp}/text.jpg"], "text.jpg"),
    ],
)
def test_bad_input(enrolled, tmp_path, arguments, text):
    (tmp_path / "empty").mkdir()
    for name in ("text.jpg", "text.mp4"):
        (tmp_path / name).write_text("not a picture")
    (tmp_path / "cut.jpg").write_bytes((SAMPLE / "member/left/00.jpg").read_bytes()[:9000])
    (tmp_path / "cut.png").write_bytes(cv2.imencode(".png", cv2.imread(SAMPLE / "member/left/00.jpg"))[1][:90000])
    assert_one_clear_message(process("-m", "stereoface", *(str(each).format(tmp=tmp_path) for each in arguments)), text)


def test_missing_and_truncated_models(enrolled, tmp_path):
    folder = tmp_path / "models"
    arguments = "-m", "stereoface", "authenticate", SAMPLE / "member"
    missing = process(*arguments, STEREOFACE_MODELS=str(folder))
    assert (missing.returncode, missing.stderr.count("https://github.com/timesler")) == (2, 4)
    assert str(folder) in missing.stderr
    folder.mkdir()
    (folder / "pnet.pt").write_bytes((models_folder() / "pnet.pt").read_bytes()[:20000])
    assert_one_clear_message(process(*arguments, STEREOFACE_MODELS=str(folder)), "pnet.pt is cut short")


@pytest.mark.parametrize(
    ("content", "named"),
    [("attempt_limt_s = 5", "attempt_limt_s"), ("attempt_limit_s = 0", "attempt_limit_s"), ("=", "line 1")],
)
def test_a_mistake_in_the_settings_stops_the_door(cli, enrolled, content, named):
    enrolled.settings_path.write_text(content)
    result = cli("authenticate", SAMPLE / "member")
    assert (result.status, named in result.err) == (2, True)


def test_settings_as_notepad_saves_them(enrolled):
    enrolled.settings_path.write_bytes("\ufeff# Zoë's door\r\n\r\nattempt_limit_s = 4\r\n".encode())
    assert sf.Authenticator().settings.attempt_limit_s == 4


def test_a_run_opens_no_connection(enrolled, tmp_path):
    if not shutil.which("strace"):
        unavailable("strace is not installed")
    trace = ["strace", "--follow-forks", "--trace=socket,connect,execve", f"--output={tmp_path / 'calls'}"]
    result = process("-m", "stereoface", "authenticate", SAMPLE / "member", before=trace, ORT_DISABLE_TELEMETRY="0")
    calls = (tmp_path / "calls").read_text()
    assert (result.returncode, "execve" in calls) == (0, True)
    assert "AF_INET" not in calls


def imported_by(*arguments):
    script = "import sys, stereoface.cli; stereoface.cli.run(sys.argv[1:]); print(*sys.modules)"
    return set(process("-c", script, *arguments).stdout.splitlines()[-1].split())


def test_help_is_light_and_the_door_needs_no_extra(enrolled):
    assert imported_by("--help") & {"typer", "cv2", "onnxruntime", "numpy"} == {"typer"}
    heavy = {"torch", "tensorflow", "keras", "open3d", "scipy", "matplotlib", "onnxruntime"}
    assert imported_by("authenticate", SAMPLE / "member") & heavy == {"onnxruntime"}


def test_every_public_name_resolves():
    assert [getattr(sf, name).__name__ for name in sf.__all__] == sf.__all__
