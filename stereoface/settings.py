"""The home's optional settings.toml. docs/settings.md describes each key."""

import ipaddress
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from stereoface.errors import StereofaceError, explain_invalid
from stereoface.names import clean_name

Place = Literal["front", "left", "right", "above", "below"]
Arguments = Annotated[list[Annotated[str, Field(pattern=r"^[^\x00]*$")]], Field(min_length=1)]
Topic = Annotated[str, Field(pattern=r"^[^$/#+\x00-\x1f]+(/[^/#+\x00-\x1f]+)*$", max_length=200)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _door_name(typed: str) -> str:
    try:
        return clean_name(typed)
    except StereofaceError as error:
        raise ValueError(str(error)) from None


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, hide_input_in_errors=True, defer_build=True)


class LightSettings(_Section):
    pin: int | None = Field(default=None, ge=0)
    active_high: bool = True
    command: Arguments | None = None

    @model_validator(mode="after")
    def _has_one_switch(self) -> Self:
        if (self.pin is None) == (self.command is None):
            raise ValueError("give either `pin` or `command`")
        return self


class RelaySettings(_Section):
    pin: int = Field(ge=0)
    active_high: bool  # no default: the wrong guess would hold the door open
    pulse_s: float = Field(default=3, ge=0.05, le=30)


class CommandSettings(_Section):
    run: Arguments
    on: list[Literal["granted", "unknown", "spoof", "unsure", "locked"]] = Field(default=["granted"], min_length=1)
    timeout_s: float = Field(default=10, gt=0, le=600)


class MqttSettings(_Section):
    host: str = Field(min_length=1)
    port: int | None = Field(default=None, ge=1, le=65535)
    tls: bool = False
    ca_file: str | None = None
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    topic: Topic | None = None
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if not is_loopback(self.host) and not (self.tls and self.username and self.password):
            raise ValueError("a broker beyond loopback needs `tls = true`, `username` and `password`")
        if (self.ca_file and not self.tls) or (self.password and not self.username):
            raise ValueError("`ca_file` needs `tls = true`, and `password` needs `username`")
        return self


class DatabaseSettings(_Section):
    url: str = Field(pattern=r"^postgres(ql)?(\+psycopg)?://", repr=False)
    offline_limit_s: float = Field(default=3600, ge=2, le=30 * 86400)


class ServiceSettings(_Section):
    watch: bool = True
    hosts: list[Annotated[str, Field(pattern=r"^[0-9A-Za-z.:_-]{1,253}$")]] = []
    certificate_file: str | None = None
    key_file: str | None = None

    @model_validator(mode="after")
    def _has_both_files(self) -> Self:
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("give both `certificate_file` and `key_file`")
        return self


class Settings(_Section):
    format_version: Literal[1] = 1
    door: Annotated[str, AfterValidator(_door_name)] = "door"
    facenet: Literal["casia-webface", "vggface2"] = "casia-webface"
    max_distance_mm: float = Field(default=1000, ge=300, le=5000)
    attempt_limit_s: float = Field(default=10, ge=1, le=120)
    audit_retention_days: float = Field(default=90, gt=0, le=36500)
    lights: dict[Place, LightSettings] = {}
    light_latency_s: float = Field(default=0.15, ge=0, le=1)
    challenge_odds: int = Field(default=1000, ge=100, le=10**9)
    relay: RelaySettings | None = None
    command: CommandSettings | None = None
    mqtt: MqttSettings | None = None
    database: DatabaseSettings | None = None
    service: ServiceSettings = Field(default_factory=ServiceSettings)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.database and "door" not in self.model_fields_set:
            raise ValueError('doors that share a database need names: put `door = "front"` at the top')
        if self.relay and any(light.pin == self.relay.pin for light in self.lights.values()):
            raise ValueError("the relay and a light have the same pin")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.exists():
            return cls()
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValueError as error:
            raise StereofaceError(
                f"{path} cannot be used ({explain_invalid(error)}). Correct it and save it as UTF-8. "
                "docs/settings.md lists the keys; those without a section go above the first [section]."
            ) from error
