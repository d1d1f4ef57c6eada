"""Encrypting templates with AES-256-GCM, each bound to its owner and its model."""

import contextlib
import json
import secrets
from functools import lru_cache
from pathlib import Path

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stereoface.errors import GalleryError
from stereoface.files import write_private

_KEY_BYTES, _NONCE_BYTES = 32, 12


class Vault:
    """A key is made only if `may_create`: a new one would orphan the templates sealed with a lost one."""

    def __init__(self, key_path: Path, *, may_create: bool) -> None:
        self._key_path = key_path
        if may_create and not key_path.exists():
            with contextlib.suppress(FileExistsError):
                write_private(key_path, secrets.token_bytes(_KEY_BYTES), replace=False)
        key = key_path.read_bytes() if key_path.exists() else b""
        if len(key) != _KEY_BYTES:
            raise GalleryError(
                f"The gallery's key, {key_path}, is missing or damaged. Restore it from a backup, copy "
                "it from another door of a shared gallery, or delete it with gallery.db and enrol everyone again."
            )
        self._cipher = AESGCM(key)

    def seal(self, embedding: np.ndarray, person_id: str, name: str, model_id: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, embedding.astype("<f4").tobytes(), _owner(person_id, name, model_id))

    def open(self, sealed: bytes, person_id: str, name: str, model_id: str) -> np.ndarray:
        try:
            plain = self._cipher.decrypt(
                sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], _owner(person_id, name, model_id)
            )
        except (InvalidTag, TypeError, ValueError):
            raise GalleryError(
                f"A template of {name} was altered, or {self._key_path} is not this gallery's key. "
                "Restore the key or the gallery from a backup, or remove that person and enrol them again."
            ) from None
        return np.frombuffer(plain, "<f4")


@lru_cache(maxsize=1)  # a person's templates are opened one after another
def _owner(*parts: str) -> bytes:
    return json.dumps(parts).encode()
