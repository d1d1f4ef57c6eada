import json
import re
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import httpx
import pytest

from stereoface.service.guard import MAX_REQUESTS_PER_S
from stereoface.service.listening import MAX_CONNECTIONS_A_HOST
from tests.servers import HOSTILE_NAME, first_event, wait_until
from tests.support import SAMPLE, sample, side_by_side

ALSO_ALLOWED = {"/api/attempts": "door", "/api/events": "door", "/api/preview": "view", "/metrics": "view"}


def pair(name):
    return {
        key: (SAMPLE / name / side / "00.jpg").read_bytes() for key, side in (("first", "left"), ("second", "right"))
    }


def status_of(client, method, path, **options):
    with client.stream(method, path, **options) as response:
        return response.status_code


def test_the_guard(enrolled, serve, cli):
    service = serve(enrolled)
    assert service.url.startswith("http://127.0.0.1:")
    paths = service.nobody.get("/openapi.json").json()["paths"]
    assert ALSO_ALLOWED.keys() < paths.keys()
    for template, methods in paths.items():
        for method in methods if template != "/health" else ():
            path = template.replace("{id}", "0" * 32)
            assert status_of(service.nobody, method, path, content="{") == 401
            assert status_of(service.nobody, method, path, headers={"Authorization": "Bearer é".encode()}) == 401
            for role in ("door", "view"):
                forbidden = status_of(getattr(service, role), method, path) == 403
                assert forbidden == (ALSO_ALLOWED.get(template) != role), (role, method, path)
            time.sleep(0.02)

    port = httpx.URL(service.url).port
    for headers, status in (
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": f"rebound.example:{port}"}, 400),
        ({"Host": "["}, 400),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Origin": "null"}, 403),
    ):
        assert service.admin.get("/api/people", headers=headers).status_code == status
    assert service.admin.post("/api/enrolments", json={"name": "x" * 2**19}).status_code == 413
    assert service.admin.post("/api/inspections", files={"first": bytes(65 * 2**20)}).status_code == 413
    assert service.view.post("/api/inspections", files={"first": bytes(2**20)}).json()["detail"].startswith("Uploads")
    assert ["spoof" in each.get("/metrics").text for each in (service.admin, service.view)] == [True, False]
    assert "default-src 'self'" in service.nobody.get("/").headers["content-security-policy"]
    assert any(service.nobody.get("/api").status_code == 429 for _ in range(50 * MAX_REQUESTS_PER_S))
    assert service.admin.get("/api/people").status_code == 200

    with service.view.stream("GET", "/api/preview") as preview:
        assert cli("tokens", "--renew", "view", "--json").lines[0]["admin"] == service.tokens["admin"]
        preview.read()  # ends
    time.sleep(1)
    assert service.view.get("/metrics").status_code == 401
    assert not any(token in service.log + str(service.told) for token in map(service.tokens.get, ("admin", "door")))


def test_silent_connections_are_limited_and_a_damaged_token_file_signs_nobody_out(enrolled, serve):
    service = serve(enrolled)
    address = "127.0.0.1", httpx.URL(service.url).port
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(address, 10)) for _ in range(MAX_CONNECTIONS_A_HOST + 1)]
        assert silent[-1].recv(1) == b""
    time.sleep(0.5)
    enrolled.tokens_path.write_text("{")
    assert service.admin.get("/api/people").status_code == 503


def test_uploads_are_inspected_and_open_nothing(enrolled, serve, tmp_path):
    enrolled.settings_path.write_text(f"command.run = ['touch', '{tmp_path / 'opened'}']")
    service = serve(enrolled)
    both = cv2.imencode(".png", side_by_side(sample("member")[0]))[1].tobytes()
    uploads = pair("member"), {"first": both}, pair("print")
    found = [service.admin.post("/api/inspections", files=files).json() for files in uploads]
    assert [(each["verdict"], each["identity"]) for each in found] == [("live", "Ada")] * 2 + [("spoof", None)]
    for files, cause in (({"first": b"text"}, "not an image"), ({"first": pair("member")["first"]}, "calibrated at")):
        reply = service.admin.post("/api/inspections", files=files)
        assert (reply.status_code, cause in reply.json()["detail"]) == (400, True)
    assert "No cameras" in service.door.post("/api/attempts").json()["detail"]
    assert [record["event"] for record in service.audit()] == ["enrolled"]
    assert not (tmp_path / "opened").exists()


def test_people(enrolled, serve):
    admin = serve(enrolled).admin
    made = admin.post("/api/people", data={"name": HOSTILE_NAME}, files={"photos": pair("stranger")["first"]})
    path = f"/api/people/{made.json()['id']}"
    assert [each["name"] for each in admin.get("/api/people", params={"search": "+%S"}).json()] == [HOSTILE_NAME]
    assert admin.patch(path, json={"until": "2030-01-31", "doors": ["lab"]}).status_code == 200
    person = admin.patch(path, json={"suspended": True, "doors": None}).json()
    assert (person["suspended"], person["until"], person["doors"]) == (True, "2030-01-31", None)
    for change, status in (
        ({"name": "ADA"}, 409), ({"name": "Eve", "doors": [" "]}, 400), ({"suspended": None}, 422), ({"until": 0}, 422),
        ({"suspend": True}, 422),
    ):  # fmt: skip
        assert admin.patch(path, json=change).status_code == status
    assert admin.get(path).json() == person
    assert [admin.delete(path).status_code for _ in range(2)] == [204, 404]


def test_a_visit_fires_once_whoever_asks_and_a_kiosk_is_told_no_score(enrolled, camera, serve, tmp_path):
    enrolled.settings_path.write_text(f"""command.run = ['sh', '-c', 'echo >> "$0"', '{tmp_path / "opened"}']""")
    service = serve(enrolled, camera.url).ready()
    with service.door.stream("GET", "/api/events") as events:
        time.sleep(0.2)
        camera.scene = "member"
        assert first_event(events)["identity"] == "Ada"
    assert service.door.post("/api/attempts", json={"user": "ada"}).json()["outcome"] == "granted"
    assert service.door.post("/api/attempts", json={"user": "Bob"}).status_code == 404
    with service.view.stream("GET", "/api/preview") as stream:
        previews = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        preview = next(each for each in previews if each["box"])
    assert (preview["detail"], preview["advice"]) == (None, "look straight at the cameras, and hold still")
    assert (tmp_path / "opened").read_text() == "\n"
    assert re.search(r'stereoface_decisions_total\{outcome="granted"\} [23]', service.view.get("/metrics").text)


def test_without_watch_only_an_attempt_decides_and_hanging_up_cancels_an_enrolment(enrolled, camera, serve):
    enrolled.settings_path.write_text("service.watch = false")
    camera.scene = "member"
    service = serve(enrolled, camera.url).ready()
    time.sleep(1)
    assert not service.audit("granted")
    assert service.door.post("/api/attempts").json()["identity"] == "Ada"

    camera.scene = "stranger"
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(service.admin.post, "/api/enrolments", json={"name": "Eve"}, timeout=2)
        wait_until(lambda: service.admin.get("/api/status").json()["activity"] == "enrolling")
        assert "busy" in service.door.post("/api/attempts").json()["detail"]
    assert isinstance(asked.exception(), httpx.ReadTimeout)
    wait_until(lambda: service.admin.get("/api/status").json()["activity"] == "waiting")
    assert len(service.audit("enrolled")) == 1


def test_a_wrong_key_denies_until_it_is_put_right_and_lost_cameras_come_back(enrolled, camera, serve):
    key = enrolled.key_path.read_bytes()
    enrolled.key_path.write_bytes(bytes(32))
    camera.scene = "member"
    service = serve(enrolled, camera.url)
    wait_until(lambda: "not this gallery's key" in str(service.admin.get("/api/status").json()["faults"]))
    assert "not this gallery's key" in service.door.post("/api/attempts").json()["detail"]
    assert (service.nobody.get("/health").json(), service.audit("granted")) == ({"ready": False}, [])
    camera.scene = None
    wait_until(lambda: "amera" in str(service.admin.get("/api/status").json()["faults"]))
    enrolled.key_path.write_bytes(key)
    camera.scene = "member"
    wait_until(lambda: service.audit("granted"))


def test_another_address_needs_tls_and_lan_makes_a_certificate_that_lasts(cli, enrolled, serve):
    refused = cli("serve", "--host", "0.0.0.0")
    assert (refused.status, "--lan" in refused.err) == (2, True)
    assert "Files open no door" in cli("serve", SAMPLE / "member").err
    first = serve(enrolled, "--lan", "--host", "127.0.0.1")
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        first.admin.get("/api/people")
    trusting = ssl.create_default_context(cafile=enrolled.folder / "service.crt")
    second = serve(enrolled, "--lan", "--host", "127.0.0.1", verify=trusting)
    assert second.admin.get("/api/people").json()[0]["name"] == "Ada"
    assert second.told["certificate_sha256"] == first.told["certificate_sha256"]
    assert "another --port" in cli("serve", "--port", httpx.URL(first.url).port).err


def test_schemathesis_finds_no_server_error_and_no_open_route(enrolled, camera, serve, tmp_path, effort):
    service, finished = serve(enrolled, camera.url).ready(), threading.Event()

    def cancel_tasks():  # or each enrolment would wait half a minute for a face
        while not finished.wait(0.1):
            with suppress(httpx.TransportError):
                service.admin.delete("/api/task")

    checks = "not_a_server_error,ignored_auth,response_schema_conformance,status_code_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--checks", checks,
        "--header", f"Authorization: Bearer {service.tokens['admin']}", "--seed", "0", "--rate-limit", "70/s",
        "--exclude-path-regex", "events|preview",  # these never end
        *effort(quick=["--max-examples", "8", "--phases", "fuzzing"], full=["--max-examples", "100"]),
    ]  # fmt: skip
    with ThreadPoolExecutor() as pool:
        pool.submit(cancel_tasks)
        try:
            result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1500)
        finally:
            finished.set()
    print(result.stdout)
    assert result.returncode == 0
