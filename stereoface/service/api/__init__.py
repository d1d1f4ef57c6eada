"""The HTTP API and the console's files, behind the guard."""

from collections.abc import Collection
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp

from stereoface import __version__, errors
from stereoface.service.api import cameras, health, people, streams
from stereoface.service.api.common import Uploads
from stereoface.service.api.schemas import Problem
from stereoface.service.guard import MAX_JSON_BYTES, MAX_UPLOAD_BYTES, Guard, refusal
from stereoface.service.monitor import Monitor
from stereoface.service.station import Station
from stereoface.service.tokens import Keeper

CONSOLE = Path(__file__).parent.parent / "console"
# The first that fits
_STATUSES: dict[type[Exception], int] = {
    errors.NobodyError: 404,
    **dict.fromkeys([errors.NameTakenError, errors.RefusedError, errors.BusyError], 409),
    **dict.fromkeys([errors.CameraLostError, errors.RigError, errors.LightError], 409),
    **dict.fromkeys([errors.GalleryError, errors.ModelError, OSError], 503),
    errors.StereofaceError: 400,
}

MultiPartParser.spool_max_size = MAX_UPLOAD_BYTES  # a larger upload of a face would go through a temporary file


def service_app(station: Station, keeper: Keeper, hosts: Collection[str]) -> ASGIApp:
    app = _app(station.monitor, keeper)
    app.state.station, app.state.uploads = station, Uploads(station.door)
    for router in (people.router, cameras.router, health.router):
        app.include_router(router)
    return Guard(app, keeper, hosts)


def watching_app(monitor: Monitor, keeper: Keeper, hosts: Collection[str]) -> ASGIApp:
    """Only the console and its streams."""
    return Guard(_app(monitor, keeper), keeper, hosts)


def _app(monitor: Monitor, keeper: Keeper) -> FastAPI:
    app = FastAPI(
        title="stereoface",
        version=__version__,
        docs_url=None,  # both of these pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_JSON_BYTES,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        responses={"default": {"model": Problem, "description": "The cause, and the next step"}},
        exception_handlers=dict.fromkeys([errors.StereofaceError, OSError, RequestValidationError], _explain),
    )
    app.state.monitor, app.state.keeper, app.state.station = monitor, keeper, None
    app.include_router(streams.router)
    app.add_api_route("/", lambda: FileResponse(CONSOLE / "index.html"), include_in_schema=False)
    app.mount("/console", StaticFiles(directory=CONSOLE))
    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        advice = ". Send JSON with `Content-Type: application/json`." * isinstance(error.body, bytes)
        return refusal(422, errors.explain_invalid(error) + advice)
    return refusal(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error))
