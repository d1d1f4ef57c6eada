"""The console in Chromium. Screenshots at desk and phone width are left in build/screenshots."""

import re
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

import stereoface as sf
from tests.servers import HOSTILE_NAME, events_in, wait_until
from tests.support import ROOT, unavailable

DESK, PHONE = {"width": 1280, "height": 740}, {"width": 360, "height": 740}
expect.set_options(timeout=40_000)


@pytest.fixture
def page():
    if not (program := shutil.which("chromium")):
        unavailable("needs Debian's chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"]).new_page()
        page.set_viewport_size(DESK)
        errors, urls = [], []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: errors.extend([message.text] * ("Security Policy" in message.text)))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else errors.append(dialog.message))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:", "blob:")) for url in urls)


def look(page, name):
    for label, size in (("phone", PHONE), ("desk", DESK)):
        page.set_viewport_size(size)
        page.screenshot(path=ROOT / "build" / "screenshots" / f"{name}-{label}.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_from_a_bare_home_to_a_grant_and_back(page, home, camera, mosquitto, serve, tmp_path):
    def walks_up(scene, greeting):
        camera.scene = "nobody"
        expect(page.locator("#verdict")).to_have_text("No face")
        expect(page.locator("#greeting")).to_be_hidden()
        time.sleep(2.2)  # the visit ends
        camera.scene = scene
        expect(page.locator("#greeting")).to_have_text(greeting)

    home.folder.mkdir()
    home.settings_path.write_text(
        f"""door = "Front <b>#1"
        command.run = ['sh', '-c', 'printf "%s\\n" "$STEREOFACE_NAME" >> "$0"', '{tmp_path / "names"}']
        mqtt = {{host = "127.0.0.1", port = {mosquitto.port}}}"""
    )
    with mosquitto.listener() as messages:
        service = serve(home, camera.url)
        page.goto(service.url)
        for token in ("wrong", service.tokens["admin"]):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Open the console").click()
            expect(page.locator("#sign-in-error" if token == "wrong" else "#fault")).to_be_visible()
        expect(page.locator("#fault")).to_contain_text("not calibrated yet")

        camera.scene = "board"
        page.get_by_role("link", name="Calibrate").click()
        page.get_by_label("Inner corners").fill("9x6")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#pairs")).to_have_text("10")
        look(page, "calibrate")
        page.get_by_role("button", name="Finish now").click()
        expect(page.locator("#calibrate .result")).to_contain_text("Good: baseline")
        assert sf.Rig.load(home.rig_path).baseline_mm == pytest.approx(80, rel=0.005)
        expect(page.locator("#state")).to_have_text("Watching")

        page.get_by_role("link", name="Enrol").click()
        page.locator("#enrol").get_by_label("Name", exact=True).fill(HOSTILE_NAME)
        camera.scene = "enrol"
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#enrol .result")).to_have_text(f"Enrolled {HOSTILE_NAME}.")

        page.get_by_role("link", name="Live").click()
        walks_up("member", f"Welcome, {HOSTILE_NAME}")
        expect(page.locator("#verdict")).to_have_text("Live")
        look(page, "granted")
        walks_up("print", "Not recognised")
        expect(page.locator("#verdict")).to_have_text("Spoof")
        look(page, "print")
        camera.scene = "nobody"

        page.get_by_role("link", name="People").click()
        expect(page.locator("#people bdi")).to_have_text(HOSTILE_NAME)
        look(page, "people")
        page.get_by_role("button", name="Edit").click()
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#people-note")).to_have_text("Nobody is enrolled yet.")
        page.get_by_role("link", name="Live").click()
        walks_up("member", "Not recognised")
        expect(page.locator("#verdict")).to_have_text("Live")

        page.get_by_role("link", name="History").click()
        expect(page.locator("#history .pill").first).to_have_text("unknown")
        expect(page.locator("#history bdi").first).to_have_text(HOSTILE_NAME)
        look(page, "history")
        assert page.locator("main img").count() == 0
        wait_until(lambda: events_in(messages)[-1]["event_type"] == "unknown")

    grants = [event["name"] for event in events_in(messages) if event["event_type"] == "granted"]
    assert grants == (tmp_path / "names").read_text().splitlines() == [HOSTILE_NAME] * len(service.audit("granted"))
    assert all(re.fullmatch(r"[\w/-]+", message.topic) for message in messages)


def test_the_view_token_gets_only_the_kiosk(page, enrolled, camera, serve):
    service = serve(enrolled, camera.url)
    page.goto(f"{service.url}/#view=people&token={service.tokens['view']}")
    expect(page.locator("#advice")).to_have_text("look at the cameras")
    camera.scene = "member"
    expect(page.locator("#greeting")).to_have_text("Welcome, Ada")
    look(page, "kiosk")
    assert "token" not in page.url
    assert not any(page.locator(part).is_visible() for part in ("#tabs", "#reading", "#people", "#leave-kiosk"))
    service.process.terminate()
    expect(page.locator("#blank")).to_have_text("The door does not answer")


@pytest.mark.parametrize(
    ("command", "scene", "part", "text"),
    [
        (["authenticate"], "member", "#greeting", "Welcome, Ada"),
        (["enroll", "Eve"], "member", "#enrol .result", re.compile("already enrolled as Ada")),
        (["calibrate", "--board", "9x6"], "board", "#pairs", re.compile("[2-9]")),
    ],
)
def test_show_opens_the_matching_view(page, enrolled, camera, tmp_path, monkeypatch, command, scene, part, text):
    camera.scene, opened = scene, tmp_path / "opened"
    monkeypatch.setenv("BROWSER", f"sh -c 'echo $0 > {opened}' %s")
    arguments = [sys.executable, "-m", "stereoface", *command, camera.url, "--show"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            link = wait_until(lambda: opened.exists() and opened.read_text().strip())
            assert "token" not in link
            page.goto(link)
            expect(page.locator(part)).to_have_text(text)
            assert not page.get_by_role("button").count()
        finally:
            process.terminate()
