import json
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.auth.lockout import settle
from stereoface.recognition.matcher import Member
from stereoface.service.actions import MAX_RUNNING, Actions
from stereoface.service.actions.mqtt import topic_level_from_name
from stereoface.service.certificate import ensure_certificate
from tests.servers import Mosquitto, events_in, wait_until
from tests.support import SAMPLE, noisy, sample


def decision(outcome="granted", name="Ada", **changes):
    made = sf.Decision(sf.Outcome(outcome), "why", 3, (Member(name, name),), origin=sf.Origin.LIVE)
    return replace(made, **changes)


@pytest.fixture
def acting(home):
    @contextmanager
    def acting(settings):
        home.folder.mkdir(exist_ok=True)
        home.settings_path.write_text(settings)
        with Actions(sf.Authenticator()) as actions:
            yield actions

    return acting


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


def logging_command(log, script='echo "$STEREOFACE_OUTCOME:$STEREOFACE_NAME" >> "$0"'):
    return f"[command]\nrun = ['sh', '-c', '{script}', '{log}']\n"


def test_a_command_runs_only_for_a_new_live_timely_grant(acting, log):
    with acting(logging_command(log)) as actions:
        for each in (
            decision("spoof"), decision("locked"), decision(origin=sf.Origin.VIDEO), decision(origin=sf.Origin.STILL),
            decision(name="Late", made_s=time.monotonic() - 3), decision(), decision(),
        ):  # fmt: skip
            actions.fire(each)
    assert log.read_text() == "granted:Ada\n"
    assert [(record.event, record.name) for record in sf.Gallery().audit.latest(9)] == [("failed", "Late")]


def test_a_command_may_ask_for_denials_and_is_told_no_name(acting, log):
    with acting(logging_command(log) + "on = ['spoof']") as actions:
        assert [actions.fire(decision(outcome)) for outcome in ("spoof", "spoof", "granted")] == [True, False, True]
    assert log.read_text() == "spoof:\n"


def test_slow_commands_hold_nothing_up_are_never_queued_and_are_stopped_with_their_children(acting, log, caplog):
    with acting(logging_command(log, '(sleep 2; echo late >> "$0") & wait') + "timeout_s = 1") as actions:
        for number in range(MAX_RUNNING + 1):
            actions.fire(decision(name=str(number)))
        assert "timeout_s" not in caplog.text
    time.sleep(1.5)
    assert (caplog.text.count("still running"), caplog.text.count("timeout_s"), log.read_text()) == (1, MAX_RUNNING, "")


def test_a_grant_that_is_settled_late_is_a_denial(enrolled):
    gallery = sf.Gallery()
    late = decision(members=(gallery.member("Ada"),), made_s=time.monotonic() - 3)
    assert settle(gallery, late).outcome == "unsure"


class StartsAtItsLevel(MockPin):
    """As RPi.GPIO's does."""

    def output_with_state(self, state):
        self._function, self._state = "output", bool(state)


def test_a_low_level_relay_is_refused_where_taking_its_pin_would_pulse_it(acting, monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    with pytest.raises(sf.StereofaceError, match="every start"), acting("relay = {pin = 17, active_high = false}"):
        pass
    assert Device.pin_factory.pin(17).function == "input"


@pytest.mark.parametrize("active_high", [True, False])
def test_the_relay_pulses_once_a_grant(acting, monkeypatch, active_high):
    monkeypatch.setattr(Device, "pin_factory", MockFactory(pin_class=StartsAtItsLevel))
    pin = Device.pin_factory.pin(17)
    with acting(f"relay = {{pin = 17, active_high = {str(active_high).lower()}, pulse_s = 0.3}}") as actions:
        assert pin.state != active_high
        pin.clear_states()
        for outcome in ("spoof", "unknown", "granted", "granted"):
            actions.fire(decision(outcome))
        wait_until(lambda: len(pin.states) == 3)
        assert [each.state == active_high for each in pin.states] == [False, True, False]
        assert pin.states[-1].timestamp >= 0.3


TELLING_PIN = """
import os
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin
from stereoface.cli import main

class Telling(MockPin):
    def _set_state(self, value):
        super()._set_state(value)
        os.write(1, b"pin %d\\n" % value)  # in one piece, since another thread prints the decision

Device.pin_factory = MockFactory(pin_class=Telling)
main()
"""


@pytest.mark.parametrize(
    ("command", "name"),
    [("authenticate --watch", "SIGINT"), ("authenticate --watch", "SIGQUIT"), ("serve --port 0", "SIGTERM")],
)
def test_the_relay_is_off_after_a_signal_in_mid_pulse(enrolled, camera, command, name):
    enrolled.settings_path.write_text("relay = {pin = 17, active_high = true, pulse_s = 30}")
    camera.scene = "member"
    # A shell ignores these two for what it starts in the background, and that would be inherited.
    heeding = "from signal import *; signal(SIGINT, default_int_handler); signal(SIGQUIT, SIG_DFL)"
    arguments = [sys.executable, "-c", heeding + TELLING_PIN, *command.split(), camera.url]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert any("pin 1" in line for line in process.stdout)
        process.send_signal(getattr(signal, name))
        rest = process.communicate(timeout=20)[0]
    assert ("pin 0" in rest, "pin 1" in rest, "Traceback" in rest) == (True, False, False)


def test_files_fire_nothing(cli, enrolled, log):
    enrolled.settings_path.write_text(logging_command(log))
    assert (cli("authenticate", SAMPLE / "member", "--watch").status, log.read_text()) == (0, "")


@pytest.mark.parametrize("liveness", ["depth", "da3d"])
def test_a_face_beyond_the_set_distance_opens_nothing(enrolled, liveness):
    still = sample("member")[0]
    for distance_mm, outcome in ((300, "unsure"), (600, "granted")):
        enrolled.settings_path.write_text(f"max_distance_mm = {distance_mm}")
        frames = (sf.StereoFrame(noisy(still.first, seed), noisy(still.second, seed)) for seed in range(4))
        assert sf.Authenticator(liveness=liveness).authenticate(frames).outcome == outcome


def test_a_members_poster_does_not_keep_their_visit_going(enrolled):
    member, poster = sample("member")[0], sample("print")[0]
    nobody = replace(member, first=np.zeros_like(member.first))
    frames = [*[member] * 3, nobody, *[poster] * 4, nobody, nobody, nobody, nobody, *[member] * 4]
    clip = [replace(frame, origin=sf.Origin.VIDEO, time_s=0.7 * index) for index, frame in enumerate(frames)]
    assert [each.outcome for each in sf.Authenticator().watch(clip)] == ["granted", "spoof", "granted"]


def mqtt_settings(broker, more=""):
    return f"door = 'Front door'\n[mqtt]\nhost = 'localhost'\nport = {broker.port}\n{more}"


def statuses(messages):
    return [message.payload for message in list(messages) if message.topic.endswith("/status")]


def test_mqtt_describes_the_door_to_home_assistant_and_retains_no_grant(acting, mosquitto):
    with mosquitto.listener() as messages, acting(mqtt_settings(mosquitto)) as actions:
        wait_until(lambda: statuses(messages))
        actions.fire(decision())
        (event,) = wait_until(lambda: events_in(messages))
    with mosquitto.listener() as retained:
        wait_until(lambda: len(retained) >= 2)
        time.sleep(0.2)
    kept = {message.topic: message.payload for message in retained}
    entity = json.loads(kept.pop("homeassistant/event/stereoface_front-door/config"))
    assert kept == {entity["availability_topic"]: b"offline"}
    assert (event["name"], event["event_type"] in entity["event_types"]) == ("Ada", True)
    assert [message.qos for message in messages if message.topic == entity["state_topic"]] == [0]


@pytest.mark.parametrize("trouble", ["restarts", "hangs"])
def test_a_grant_that_the_broker_missed_is_never_delivered(acting, mosquitto, trouble):
    with mosquitto.listener() as messages, acting(mqtt_settings(mosquitto)) as actions:
        wait_until(lambda: statuses(messages))
        mosquitto.close() if trouble == "restarts" else mosquitto.process.send_signal(signal.SIGSTOP)
        actions.fire(decision(name="Missed"))
        wait_until(lambda: actions.failures)
        messages.clear()
        mosquitto.start() if trouble == "restarts" else mosquitto.process.send_signal(signal.SIGCONT)
        wait_until(lambda: any(not each.retain and each.payload == b"online" for each in list(messages)))
        actions.fire(decision(name="Next"))
        assert [event["name"] for event in wait_until(lambda: events_in(messages))] == ["Next"]


@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket")  # paho drops one whose handshake failed
def test_mqtt_over_tls_checks_the_broker_and_logs_in(acting, tmp_path, caplog):
    key, certificate, passwords = (tmp_path / name for name in ("broker.key", "broker.crt", "passwords"))
    ensure_certificate(key, certificate, ["localhost", "127.0.0.1"])
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "door", "hunter2"], check=True)
    login = "tls = true\nusername = 'door'\npassword = 'hunter2'\n"
    with closing(Mosquitto(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}")) as broker:
        with acting(mqtt_settings(broker, login)):
            wait_until(lambda: "not trusted" in caplog.text)
        with (
            broker.listener(lambda c: (c.tls_set(str(certificate)), c.username_pw_set("door", "hunter2"))) as messages,
            acting(mqtt_settings(broker, f"{login}ca_file = '{certificate}'")),
        ):
            assert wait_until(lambda: statuses(messages)) == [b"online"]


@given(st.text(min_size=1))
def test_a_door_name_is_one_plain_topic_level(name):
    assert set(topic_level_from_name(name)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[relay]\npin = 17\nactive_high = true\npulse = 3", "relay.pulse"),
        ("[relay]\npin = 17", "relay.active_high"),
        ("relay = {pin = 17, active_high = true}\nlights.front.pin = 17", "same pin"),
        ("[mqtt]\nhost = 'broker.example'\nusername = 'a'\npassword = 'hunter2'", "beyond loopback"),
        ("[mqtt]\nhost = 'broker.example'\ntls = true", "beyond loopback"),
        ("[mqtt]\nhost = 'localhost'\ntopic = 'doors/#'", "mqtt.topic"),
        ("[command]\nrun = 'open the door'", "command.run"),
        ("[command]\nrun = ['open the door']", "missing or not executable"),
        ("[database]\nurl = 'postgresql://a:hunter2@localhost/b'", "need names"),
        ("[servce]\nwatch = false", "servce"),
    ],
)
def test_bad_settings_name_their_cause_and_no_password(acting, settings, cause):
    with pytest.raises(sf.StereofaceError, match=cause) as error, acting(settings):
        pass
    assert "hunter2" not in str(error.value)
