"""Commands that write are killed, or run out of disk. The home must be as it was before, or as it would be after."""

import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress

import numpy as np
import pytest

import stereoface as sf
from stereoface.recognition.thresholds import Thresholds
from tests.servers import wait_until
from tests.support import SAMPLE, unavailable

PASSPHRASE = "a few plain words"
WRITES = "write,pwrite64,fsync,fdatasync,rename,renameat,renameat2,link,linkat,unlink,unlinkat"


@pytest.fixture(params=["enrolment", "calibration", "import"])
def command(request, enrolled, tmp_path, embedder, monkeypatch):
    if request.param == "import":
        other, thresholds = sf.Gallery(sf.Home(tmp_path / "other")), Thresholds.load(embedder.model_id)
        for number, face in enumerate(np.eye(20, 512, dtype=np.float32)):
            other.add(f"Person {number}", np.tile(face, (5, 1)), thresholds)
        sf.export_gallery(other, tmp_path / "people", PASSPHRASE)
        monkeypatch.setenv("STEREOFACE_PASSPHRASE", PASSPHRASE)
    return {
        "enrolment": ["enroll", "Grace", str(SAMPLE / "stranger")],
        "calibration": ["calibrate", str(SAMPLE / "board"), "--board", "9x6", "--square-mm", "26"],
        "import": ["people", "import", str(tmp_path / "people")],
    }[request.param]


def state_of(home, embedder):
    """Opens the rig and every template."""
    gallery = sf.Gallery(home)
    with closing(sqlite3.connect(home.database_path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    people = [(person.name, person.templates) for person in gallery.people()]
    assert len(gallery.matcher(embedder.model_id).members) == len(people)
    return round(sf.Rig.load(home.rig_path).baseline_mm), people, [each.event for each in gallery.audit.latest(9)]


def test_a_kill_leaves_the_home_whole(command, enrolled, embedder, tmp_path, effort):
    if not shutil.which("strace"):
        unavailable("needs strace")
    home, trace, chance = sf.Home(tmp_path / "trial"), tmp_path / "trace", random.Random(0)
    strace = ["strace", "-y", "-o", trace, "-e", f"trace={WRITES}"]

    def run(before=(), limit_s=None):
        shutil.rmtree(home.folder, ignore_errors=True)
        shutil.copytree(enrolled.folder, home.folder)
        arguments = [*before, sys.executable, "-B", "-m", "stereoface", *command, "--home", home.folder]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(limit_s)
            process.kill()
            return process.wait() != 0, bool(process.stdout.read()), state_of(home, embedder)

    before, start_s = state_of(enrolled, embedder), time.monotonic()
    after, length_s = run(strace)[2], time.monotonic() - start_s
    assert after != before
    # A random moment hardly ever falls inside a write, so most kills come at a random one of the home's system calls.
    calls, points = Counter(), []
    for line in trace.read_text().splitlines():
        calls[name := re.match(r"\w*", line)[0]] += 1
        points += [f"inject={name}:signal=KILL:when={calls[name]}"] * (str(home.folder) in line)
    tally = Counter()
    while tally.total() < effort(quick=2, full=67):
        timed = tally.total() % 3 == 2
        killed, acknowledged, state = (
            run(limit_s=chance.uniform(0, length_s)) if timed else run([*strace, "-e", chance.choice(points)])
        )
        assert state in ([after] if acknowledged else [before, after])
        assert killed or timed
        tally["after" if state == after else "before"] += killed
    print(command[0], dict(tally))


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if not shutil.which("mount") or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder]):
        pytest.skip("only root may mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_told_and_leaves_the_home_whole(command, enrolled, embedder, small_disk, cli, effort):
    home, before = sf.Home(small_disk / "home"), state_of(enrolled, embedder)
    shutil.copytree(enrolled.folder, home.folder)
    for free_kb in [*effort(quick=[16], full=range(0, 400, 8)), 1200]:
        (small_disk / "filler").unlink(missing_ok=True)
        (small_disk / "filler").write_bytes(os.urandom(shutil.disk_usage(small_disk).free - 1024 * free_kb))
        result = cli(*command, "--home", home.folder)
        (small_disk / "filler").unlink()
        if result.status == 0:
            break
        assert (result.status, "disk" in result.err, state_of(home, embedder)) == (2, True, before)
    assert (result.status, free_kb > 16, state_of(home, embedder) != before) == (0, True, True)


def test_a_grant_that_cannot_be_recorded_is_not_made(enrolled, small_disk, cli, camera, serve):
    shutil.copytree(enrolled.folder, small_disk / "home")
    service = serve(sf.Home(small_disk / "home"), camera.url).ready()
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    result = cli("authenticate", SAMPLE / "member", "--home", small_disk / "home")
    assert (result.status, result.out, "disk is full" in result.err) == (2, "", True)
    camera.scene = "member"
    wait_until(lambda: "disk is full" in service.log)
    time.sleep(1.5)
    assert ("is ready" in service.log, service.nobody.get("/health").json()) == (False, {"ready": False})
    (small_disk / "filler").unlink()
    assert len(wait_until(lambda: service.audit("granted"))) == 1
