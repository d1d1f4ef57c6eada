"""The home's optional settings.toml. docs/settings.md describes each key."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from stereoface.errors import StereofaceError, explain_invalid


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    format_version: Literal[1] = 1
    facenet: Literal["casia-webface", "vggface2"] = "casia-webface"
    attempt_limit_s: float = Field(default=10, ge=1, le=120)
    audit_retention_days: float = Field(default=90, gt=0, le=36500)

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
