"""Decisions as MQTT 5 messages, with Home Assistant's discovery of an event entity."""

import json
import logging
import re
import socket
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from stereoface import __version__
from stereoface.auth.attempt import LATE_S, Decision, Outcome
from stereoface.errors import ActionError
from stereoface.home import Home
from stereoface.names import name_key
from stereoface.settings import MqttSettings

_ANSWER_S = 1.0
_KEEPALIVE_S = 10
_log = logging.getLogger(__name__)


def topic_level_from_name(door: str) -> str:
    """Only what Home Assistant allows in an id, and so none of MQTT's /, + and #."""
    return re.sub(r"[^a-z0-9_-]", lambda found: f"_{ord(found[0]):x}", name_key(door).replace(" ", "-"))


class Mqtt:
    """Connects, and connects again, in the background. It subscribes to nothing."""

    def __init__(self, settings: MqttSettings, door: str, home: Home) -> None:
        self._settings, self._door, self._id = settings, door, topic_level_from_name(door)
        base = settings.topic or f"stereoface/{self._id}"
        self._event_topic, self._status_topic = f"{base}/event", f"{base}/status"
        self._complained = False
        self._client = client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        if settings.tls:
            try:
                client.tls_set(str(home.file(settings.ca_file)) if settings.ca_file else None)
            except OSError as error:
                raise ActionError(f"Cannot read `ca_file` under [mqtt] ({error}). Give a PEM file.") from error
        client.username_pw_set(settings.username, settings.password)
        client.will_set(self._status_topic, "offline", retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._complain("it cannot be reached, or its certificate is not trusted")
        client.connect_async(settings.host, settings.port or (8883 if settings.tls else 1883), _KEEPALIVE_S)
        client.loop_start()

    def wants(self, decision: Decision) -> bool:
        return True

    def fire(self, decision: Decision) -> None:
        # What is written to a stalled connection arrives whenever it recovers, so the broker must answer first.
        if not self._acknowledges("online") or decision.is_late:
            raise ActionError("The broker did not answer in time, and nothing is sent late.")
        event = {
            "event_type": decision.outcome,
            "name": decision.identity,
            "reason": decision.reason,
            "door": self._door,
            "time": datetime.now(UTC).isoformat("T", "milliseconds"),
        }
        properties = Properties(PacketTypes.PUBLISH)
        properties.MessageExpiryInterval = round(LATE_S)
        # At QoS 0, neither this client nor the broker keeps it for someone who is away.
        if self._client.publish(self._event_topic, json.dumps(event), qos=0, retain=False, properties=properties).rc:
            raise ActionError("The connection to the broker was lost.")

    def close(self) -> None:
        self._acknowledges("offline")
        self._client.disconnect()
        self._client.loop_stop()
        self._client.on_connect = self._client.on_connect_fail = None

    def _acknowledges(self, status: str) -> bool:
        with suppress(RuntimeError, ValueError):
            if self._client.is_connected():
                message = self._client.publish(self._status_topic, status, qos=1, retain=True)
                message.wait_for_publish(_ANSWER_S)
                return message.is_published()
        return False

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._complain(f"it says: {reason}")
            return
        if self._complained:
            _log.warning("The MQTT broker is back.")
        self._complained = False
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if hasattr(socket, "TCP_USER_TIMEOUT"):  # give up on a message, rather than send it again and again
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * LATE_S))
        if self._settings.discovery:
            topic = f"{self._settings.discovery_prefix}/event/stereoface_{self._id}/config"
            client.publish(topic, json.dumps(self._description()), retain=True)
        client.publish(self._status_topic, "online", retain=True)

    def _description(self) -> dict[str, Any]:
        return {
            "name": "Attempt",
            "unique_id": f"stereoface_{self._id}_attempt",
            "state_topic": self._event_topic,
            "availability_topic": self._status_topic,
            "event_types": [outcome for outcome in Outcome if outcome is not Outcome.NO_FACE],
            "device": {"identifiers": [f"stereoface_{self._id}"], "name": self._door, "model": "stereoface"},
            "origin": {"name": "stereoface", "sw_version": __version__},
        }

    def _complain(self, cause: str) -> None:
        if not self._complained:
            _log.warning("Cannot use the MQTT broker at %s (%s). Check [mqtt].", self._settings.host, cause)
        self._complained = True
