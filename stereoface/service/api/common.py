"""What the routes share: who may call them, and what they act on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Security, UploadFile
from fastapi.security import HTTPBearer

from stereoface.auth.authenticator import Authenticator
from stereoface.capture.images import Encoded
from stereoface.errors import BusyError
from stereoface.service.station import Station
from stereoface.service.tokens import Role

_UPLOAD_WAIT_S = 10.0
_BEARER = HTTPBearer(description="`stereoface tokens` prints the admin, door and view tokens.")


def only(*roles: Role) -> list[Any]:
    """A route's dependencies. The admin's token is always allowed."""
    allowed = Role.ADMIN, *roles

    async def check(request: Request, _: Annotated[Any, Security(_BEARER)]) -> None:
        if request.scope["role"] not in allowed:
            raise HTTPException(403, f"This needs the {' or '.join(allowed)} token.")

    return [Depends(check)]


async def _station(request: Request) -> Station:
    return request.app.state.station


TheStation = Annotated[Station, Depends(_station)]


class Uploads:
    """An Authenticator apart from the cameras', which is never asked to decide."""

    def __init__(self, door: Authenticator) -> None:
        self._door, self._lock = door.twin(), threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[Authenticator]:
        if not self._lock.acquire(timeout=_UPLOAD_WAIT_S):
            raise BusyError("Earlier uploads are still being looked at. Send one at a time.")
        try:
            self._door.notice_new_rig()
            yield self._door
        finally:
            self._lock.release()


def encoded(upload: UploadFile) -> Encoded:
    return Encoded(upload.filename or "The upload", upload.file.read())
