"""A gallery as a file that is sealed with a passphrase.

The first line is a JSON header. Each other line is one person in Base64: a nonce, then JSON sealed with AES-256-GCM
under a key from scrypt. The header and the line's number are authenticated, so none can be dropped or moved.
"""

import base64
import binascii
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from stereoface.errors import GalleryError, explain_invalid
from stereoface.files import write_private

MIN_PASSPHRASE_LENGTH = 12
MAX_PEOPLE = 1_000_000
_MAX_LINE_BYTES = 2**21
_NONCE_BYTES = 12


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


class _Header(_Part):
    format: Literal["stereoface gallery"]
    format_version: Literal[1]
    salt: bytes = Field(min_length=16, max_length=16)
    people: int = Field(ge=1, le=MAX_PEOPLE)


class Template(_Part):
    model_id: str
    values: bytes = Field(min_length=2048, max_length=2048, repr=False)

    @property
    def embedding(self) -> np.ndarray:
        return np.frombuffer(self.values, "<f4")

    @field_validator("values")
    @classmethod
    def _is_unit(cls, values: bytes) -> bytes:
        if not abs(np.linalg.norm(np.frombuffer(values, "<f4").astype(float)) - 1) < 0.01:
            raise ValueError("expected a unit vector")
        return values


class Entry(_Part):
    name: str
    enrolled_at_s: float = Field(ge=0, le=2**37)
    suspended: bool
    until: date | None
    doors: tuple[str, ...] | None
    templates: list[Template] = Field(min_length=1)


def write_archive(path: Path, passphrase: str, count: int, entries: Iterable[Entry]) -> None:
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise GalleryError(f"Expected a passphrase of at least {MIN_PASSPHRASE_LENGTH} characters. Use a few words.")
    header = _Header(format="stereoface gallery", format_version=1, salt=secrets.token_bytes(16), people=count)
    cipher = _cipher(passphrase, header)

    def lines() -> Iterator[bytes]:
        yield header.model_dump_json().encode() + b"\n"
        for index, entry in enumerate(entries):
            nonce = secrets.token_bytes(_NONCE_BYTES)
            sealed = cipher.encrypt(nonce, entry.model_dump_json().encode(), _place(header, index))
            yield base64.b64encode(nonce + sealed) + b"\n"

    try:
        write_private(path, lines(), replace=False)
    except FileExistsError:
        raise GalleryError(f"{path} exists already. Delete it, or choose another name.") from None


def read_archive(path: Path, passphrase: str) -> Iterator[Entry]:
    """Raises GalleryError, perhaps only after the last entry, unless the file is whole."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = filter(str.strip, iter(partial(file.readline, _MAX_LINE_BYTES), ""))
        try:
            header = _Header.model_validate_json(next(lines, ""))
        except ValidationError as error:
            raise GalleryError(
                f"{path} is not a gallery that this version can import ({explain_invalid(error)}). "
                "Make one with `stereoface people export`."
            ) from error
        cipher, count = _cipher(passphrase, header), 0
        for count, line in enumerate(lines, start=1):
            try:
                sealed = base64.b64decode(line)
                plain = cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], _place(header, count - 1))
                entry = Entry.model_validate_json(plain)
            except (InvalidTag, binascii.Error, ValueError):
                cause = f"The passphrase is wrong, or {path} was altered" if count == 1 else f"{path} was altered"
                raise GalleryError(f"{cause}. Try again, or export it afresh.") from None
            yield entry
    if count != header.people:
        raise GalleryError(f"{path} is cut short: it has {count} of {header.people} people. Copy it again.")


def _cipher(passphrase: str, header: _Header) -> AESGCM:
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return AESGCM(Scrypt(header.salt, length=32, n=2**17, r=8, p=1).derive(secret))  # OWASP's figures


def _place(header: _Header, index: int) -> bytes:
    return f"{header.format_version} {header.people} {index}".encode()
