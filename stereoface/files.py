"""Paths as users type them, and files that only their owner can read and that are never half written."""

import os
import tempfile
from pathlib import Path


def typed_path(text: str | os.PathLike[str]) -> Path:
    """With ~ expanded. Path.expanduser would raise for a file that is really called ~name."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_private(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Write `path` whole or not at all. Without `replace`, an existing file raises FileExistsError."""
    make_private_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
