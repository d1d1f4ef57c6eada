"""Debian's PostgreSQL and Mosquitto, a camera whose scene can be changed, and the service: all on loopback."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import cv2
import httpx
import numpy as np
import psycopg
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import mjpeg, noisy, sample, side_by_side, unavailable

HOSTILE_NAME = '<img src=x onerror=alert(1)> "Zoë" O\'Neil $(touch x) `id`; a/b/# +%s {{7*7}} \\'


def wait_until(condition, limit_s=30):
    """Returns what `condition` gave."""
    end_s = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < end_s, f"still not so after {limit_s} s"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        if not programs:
            unavailable("needs Debian's postgresql")
        self._programs, self._names, self.port = programs[-1], itertools.count(), free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
        self._folder = tempfile.mkdtemp(prefix="stereoface-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=door", "--encoding=UTF8", "--locale=C")
        self.start()

    def new_database(self):
        name, server = f"gallery{next(self._names)}", f"postgresql://door:hunter2@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


class Mosquitto:
    """Keeps its clients' sessions over a restart, as a broker that would deliver late does."""

    def __init__(self, folder, more_settings="allow_anonymous true"):
        if not (program := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
            unavailable("needs Debian's mosquitto")
        self.port, settings = free_port(), folder / "mosquitto.conf"
        lines = ["user root", "persistence true", f"persistence_location {folder}/", f"listener {self.port} 127.0.0.1"]
        settings.write_text("\n".join([*lines, more_settings, ""]))
        self._command = [program, "-c", settings]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def close(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait()

    @contextmanager
    def listener(self, prepare=lambda client: None):
        """Yields the list that every message is added to."""
        messages, subscribed = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, f"listener{time.monotonic_ns()}", clean_session=False)
        client.on_connect = lambda client, *_: client.subscribe("#", qos=2)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: messages.append(message)
        client.reconnect_delay_set(0.1, 0.1)
        prepare(client)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            assert subscribed.wait(10)
            yield messages
        finally:
            client.disconnect()
            client.loop_stop()


def events_in(messages):
    return [json.loads(message.payload) for message in list(messages) if message.topic.endswith("/event")]


@cache
def _takes(scene):
    """JPEGs of a sample, side by side, with more kinds of noise than a frozen camera has."""
    if scene == "nobody":
        wall = cv2.resize(sample("member")[0].first[:, :120], (1280, 480), interpolation=cv2.INTER_CUBIC)
        stills = [wall] * 12
    elif scene == "board":
        stills = [side_by_side(frame) for frame in sample(scene) for _ in range(8)]
    else:
        stills = [side_by_side(sample(scene)[0])] * 12
    return [cv2.imencode(".jpg", noisy(np.array(image), seed))[1].tobytes() for seed, image in enumerate(stills)]


class Camera:
    """A side-by-side MJPEG camera. Set `scene` to a sample's name or "nobody", or to an iterator of JPEGs."""

    def __init__(self, fps=10):
        self.scene, self._stack = "nobody", ExitStack()
        self.url = self._stack.enter_context(mjpeg(self._jpegs, fps))

    def close(self):
        self.scene = None
        self._stack.close()

    def _jpegs(self):
        for index in itertools.count():
            if (scene := self.scene) is None:
                return
            yield _takes(scene)[index % len(_takes(scene))] if isinstance(scene, str) else next(scene)


class Service:
    """`stereoface serve` as a process of its own. `admin`, `door` and `view` are clients with those tokens."""

    def __init__(self, home, *arguments, verify=True):
        self.home, self._stack = home, ExitStack()
        self._log = self._stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        command = [
            sys.executable,
            "-m",
            "stereoface",
            "serve",
            *arguments,
            "--port",
            "0",
            "--home",
            home.folder,
            "--json",
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._log)
        self._stack.enter_context(self.process)
        self._stack.callback(self.process.terminate)
        line = self.process.stdout.readline()
        assert line, self.log
        self.told = json.loads(line)
        self.url, self.tokens = self.told["url"], json.loads(home.tokens_path.read_text())
        self.admin, self.door, self.view, self.nobody = (
            self._stack.enter_context(httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=verify))
            for headers in (*(self.headers(role) for role in ("admin", "door", "view")), {})
        )

    @property
    def log(self):
        return os.pread(self._log.fileno(), 2**20, 0).decode()

    def headers(self, role):
        return {"Authorization": f"Bearer {self.tokens[role]}"}

    def ready(self):
        wait_until(lambda: self.nobody.get("/health").json()["ready"])
        return self

    def audit(self, *events):
        records = self.admin.get("/api/audit", params={"last": 10_000}).json()
        return [record for record in records if not events or record["event"] in events]

    def close(self):
        log = self.log
        self._stack.close()
        assert "Traceback" not in log, log


def first_event(response):
    return next(json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
