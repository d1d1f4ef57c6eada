"""The home's optional settings.toml. docs/settings.md describes each key."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stereoface.errors import StereofaceError, explain_invalid

Place = Literal["front", "left", "right", "above", "below"]


class LightSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    pin: int | None = Field(default=None, ge=0)
    active_high: bool = True
    command: list[str] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _has_one_switch(self) -> Self:
        if (self.pin is None) == (self.command is None):
            raise ValueError("give either `pin` or `command`")
        return self


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    format_version: Literal[1] = 1
    facenet: Literal["casia-webface", "vggface2"] = "casia-webface"
    attempt_limit_s: float = Field(default=10, ge=1, le=120)
    audit_retention_days: float = Field(default=90, gt=0, le=36500)
    lights: dict[Place, LightSettings] = {}
    light_latency_s: float = Field(default=0.15, ge=0, le=1)
    challenge_odds: int = Field(default=1000, ge=100, le=10**9)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.exists():
            return cls()
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValueError as error:
            raise StereofaceError(
                f"{path} cannot be used ({explain_invalid(error)}). Correct it and save it as UTF-8: "
                f"its keys are {', '.join(cls.model_fields)}."
            ) from error
