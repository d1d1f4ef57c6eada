"""Whether the door is well."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from stereoface.service.api.common import TheStation, only
from stereoface.service.api.schemas import Health, Status
from stereoface.service.metrics import registry_of
from stereoface.service.tokens import Role

router = APIRouter(tags=["health"])


@router.get("/health")
def health(station: TheStation) -> Health:
    """Needs no token, and so says nothing more."""
    return Health(ready=station.is_ready())


@router.get("/api/status", dependencies=only())
def status(station: TheStation) -> Status:
    monitor, door = station.monitor, station.door
    faults = monitor.fault, door.gallery.sharing and door.gallery.sharing.fault, station.drift()
    return Status(
        ready=station.is_ready(),
        door=monitor.door,
        activity=monitor.activity,
        liveness=door.method.name,
        faults=[fault for fault in faults if isinstance(fault, str)],
    )


@router.get("/metrics", response_class=PlainTextResponse, dependencies=only(Role.VIEW))
def metrics(request: Request, station: TheStation) -> Response:
    registry = registry_of(station, tells_why=request.scope["role"] is Role.ADMIN)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
