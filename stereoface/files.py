"""Paths as users type them, and files that only their owner can read and that are never half written."""

import errno
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def typed_path(text: str | os.PathLike[str]) -> Path:
    """With ~ expanded. Path.expanduser would raise for a file that is really called ~name."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Differs once the file has been changed, replaced or removed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_private(path: Path, content: bytes | Iterable[bytes], *, replace: bool = True) -> None:
    """Write `path` whole or not at all. Without `replace`, an existing file raises FileExistsError."""
    make_private_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        (os.replace if replace else _rename_to_new)(draft, path)
    except OSError as error:
        error.filename = str(path)  # not the draft's
        raise
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":  # the new name must outlast a power cut too
        descriptor = os.open(path.parent, os.O_RDONLY)
        with suppress(OSError):  # some file systems cannot sync a folder
            os.fsync(descriptor)
        os.close(descriptor)


def _rename_to_new(draft: str, path: Path) -> None:
    try:
        os.link(draft, path)
    except OSError:  # a memory stick's FAT has no links
        if path.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        Path(draft).replace(path)
