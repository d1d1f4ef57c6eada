"""Half an hour of visits with five consoles open in Chromium, between two spells with none."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Playwright, sync_playwright

from tools.benchmark.doors import Cameras, Service, serving, streaming
from tools.benchmark.inputs import Inputs
from tools.benchmark.timing import cpu_s, heading, memory_mb, row

CONSOLES = 5
_THERE_S, _GONE_S = 5.0, 7.0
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
            _spell("1", service, cameras, 1)
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # this thread, and the browser after it
            with sync_playwright() as playwright:
                browser = _browser_in_spare_time(playwright)
                for _ in range(CONSOLES):
                    browser.new_page().goto(f"{service.url}/#view=live&token={service.token}")
                for start in range(0, minutes, 5):
                    _spell(f"{start} to {start + 5}", service, cameras, 5)
            _spell("1", service, cameras, 1)


def _browser_in_spare_time(playwright: Playwright) -> Browser:
    """Consoles are really on other machines, so theirs gets only the time that the door leaves."""
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
    # It has a session of its own, and Linux shares time among sessions first.
    process = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"][0]
    if (group := Path(f"/proc/{process['id']}/autogroup")).exists():
        group.write_text("19")
    return browser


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
