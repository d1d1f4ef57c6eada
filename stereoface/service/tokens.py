"""The three tokens, and what each may do."""

import hmac
import secrets
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stereoface.errors import StereofaceError, explain_invalid
from stereoface.files import write_private

_Token = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{32,200}$", repr=False)]


class Role(StrEnum):
    ADMIN = "admin"  # everything
    DOOR = "door"  # runs attempts and reads events
    VIEW = "view"  # the kiosk's picture, and metrics


class Keeper(Protocol):
    def role_of(self, token: str) -> Role | None: ...


class Tokens(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    format_version: Literal[1] = 1
    admin: _Token
    door: _Token
    view: _Token

    @model_validator(mode="after")
    def _all_differ(self) -> Self:
        if len({self.admin, self.door, self.view}) < len(Role):
            raise ValueError("two tokens are the same")
        return self

    @classmethod
    def fresh(cls) -> Self:
        return cls.model_validate({role: secrets.token_hex(20) for role in Role})

    def role_of(self, token: str) -> Role | None:
        given = token.encode(errors="replace")
        return next((role for role in Role if hmac.compare_digest(given, getattr(self, role).encode())), None)


class TokenFile:
    """Made if it is not there. Read at each use, so that a renewed token stops working at once."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_new = path, not path.exists()
        if self.is_new:
            with suppress(FileExistsError):
                self._write(Tokens.fresh(), replace=False)
        self.read()

    def read(self) -> Tokens:
        try:
            return Tokens.model_validate_json(self.path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise StereofaceError(
                f"{self.path} cannot be used ({explain_invalid(error)}). Delete it, and new tokens will be made."
            ) from error

    def renew(self, role: Role) -> None:
        self._write(self.read().model_copy(update={role: getattr(Tokens.fresh(), role)}), replace=True)

    def role_of(self, token: str) -> Role | None:
        return self.read().role_of(token)

    def _write(self, tokens: Tokens, replace: bool) -> None:
        write_private(self.path, tokens.model_dump_json(indent=2).encode() + b"\n", replace=replace)
