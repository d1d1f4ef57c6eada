"""Half an hour of visits with five consoles open in Chromium, between two spells with none."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tools.benchmark.doors import Cameras, Service, serving, streaming
from tools.benchmark.inputs import Inputs
from tools.benchmark.timing import cpu_s, heading, memory_mb, row

CONSOLES = 5
_THERE_S, _GONE_S = 12.0, 3.0
_VISITS_A_MINUTE = round(60 / (_THERE_S + _GONE_S))


def soak(inputs: Inputs, minutes: int = 30) -> None:
    with tempfile.TemporaryDirectory() as folder, streaming(inputs) as cameras:
        home = shutil.copytree(inputs.home, Path(folder) / "home")
        (home / "settings.toml").write_text("command.run = ['true']")
        with serving(home, 2, *cameras.urls) as service:
            time.sleep(5)
            heading(
                "Soak", "Minutes", "Consoles", "Frames a second with a face", "Least", "% of a core", "MB", "Grants"
            )
            _spell("2", service, cameras, 2)
            os.nice(19)  # inherited by the browser, which is really on other machines, and not by the cameras' threads
            with sync_playwright() as playwright:
                flags = ["--disable-gpu", "--disable-quic"]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
                for _ in range(CONSOLES):
                    browser.new_page().goto(f"{service.url}/#view=live&token={service.token}")
                for start in range(0, minutes, 5):
                    _spell(f"{start} to {start + 5}", service, cameras, 5)
            _spell("2", service, cameras, 2)


def _spell(name: str, service: Service, cameras: Cameras, minutes: int) -> None:
    granted = 'stereoface_decisions_total{outcome="granted"}'
    rates_fps, consoles, grants, used_s = [], [], service.metric(granted), cpu_s(service.pid)
    for _ in range(minutes * _VISITS_A_MINUTE):
        cameras.show("visit")
        frames, start_s = service.metric("stereoface_frames_total"), time.monotonic()
        time.sleep(_THERE_S)
        rates_fps.append((service.metric("stereoface_frames_total") - frames) / (time.monotonic() - start_s))
        consoles.append(service.metric("stereoface_consoles"))
        cameras.show("nobody")
        time.sleep(_GONE_S)
    row(
        name,
        f"{np.mean(consoles):.1f}",
        f"{np.mean(rates_fps):.1f}",
        f"{min(rates_fps):.1f}",
        f"{100 * (cpu_s(service.pid) - used_s) / (60 * minutes):.0f}",
        f"{memory_mb(service.pid, 'VmRSS'):.1f}",
        f"{service.metric(granted) - grants:.0f} of {len(rates_fps)}",
    )
