"""Server-sent events: decisions for programs, and the preview for consoles."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing, suppress
from typing import TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.sse import EventSourceResponse

from stereoface.auth.attempt import Decision, Outcome
from stereoface.errors import StereofaceError
from stereoface.service.api.common import only
from stereoface.service.api.schemas import DecisionReply, Detail, FindingReply, Goal, Greeting, Preview
from stereoface.service.broadcast import Broadcast
from stereoface.service.guard import token_in
from stereoface.service.monitor import Monitor
from stereoface.service.scene import Scene
from stereoface.service.tokens import Role

T = TypeVar("T")
MAX_STREAMS = 32  # of each kind
_PATIENCE_S = 0.5

router = APIRouter(prefix="/api", tags=["streams"])


async def _has_room(request: Request) -> None:
    monitor: Monitor = request.app.state.monitor
    if (monitor.events if request.url.path.endswith("events") else monitor.scenes).listeners >= MAX_STREAMS:
        raise HTTPException(429, f"The limit is {MAX_STREAMS} open streams. Close one.")


@router.get("/events", response_class=EventSourceResponse, dependencies=[*only(Role.DOOR), Depends(_has_room)])
async def events(request: Request) -> AsyncIterable[DecisionReply]:
    """Each decision as it is made, once a visit. Nothing is replayed: the audit trail has the past."""
    monitor: Monitor = request.app.state.monitor
    async with aclosing(_while_allowed(request, monitor.events)) as items:
        async for item in items:
            if item:
                yield DecisionReply.of(item[1], monitor.door, item[0])


@router.get("/preview", response_class=EventSourceResponse, dependencies=[*only(Role.VIEW), Depends(_has_room)])
async def preview(request: Request) -> AsyncIterable[Preview]:
    """The picture, the face's box and the coaching, about twelve times a second."""
    monitor, role = request.app.state.monitor, request.scope["role"]
    async with aclosing(_while_allowed(request, monitor.scenes)) as scenes:
        async for scene in scenes:
            yield Preview(
                role=role,
                controls=request.app.state.station is not None,
                door=monitor.door,
                ready=monitor.is_ready,
                activity=monitor.activity,
                pictures=scene.pictures if scene else [],
                box=scene.box if scene else None,
                advice=scene.advice if scene and (role is Role.ADMIN or monitor.activity != "enrolling") else "",
                greeting=None if (decision := monitor.recent_decision) is None else _greeting(decision),
                detail=_detail(monitor, scene) if role is Role.ADMIN else None,
            )


async def _while_allowed(request: Request, broadcast: Broadcast[T]) -> AsyncGenerator[T | None, None]:
    """Ends when the caller's token is renewed."""
    with suppress(StereofaceError, OSError):  # of a token file that cannot be read
        async with aclosing(broadcast.listen(_PATIENCE_S)) as items:
            async for item in items:
                if request.app.state.keeper.role_of(token_in(request.headers)) is not request.scope["role"]:
                    return
                yield item


def _greeting(decision: Decision) -> Greeting:
    """A spoof and a stranger are told the same."""
    texts = {
        Outcome.GRANTED: f"Welcome, {decision.identity}",
        Outcome.LOCKED: "Not now. Wait a moment, or ask for help",
        Outcome.UNSURE: "Please try again",
        Outcome.NO_FACE: "Please try again",
    }
    return Greeting(granted=decision.granted, text=texts.get(decision.outcome, "Not recognised"))


def _detail(monitor: Monitor, scene: Scene | None) -> Detail:
    finding, guidance = (scene.finding, scene.guidance) if scene else (None, None)
    return Detail(
        fault=monitor.fault,
        finding=FindingReply(**finding.summary()) if finding else None,
        evidence=scene.evidence if scene else None,
        decisions=monitor.outcomes.total(),
        progress=monitor.progress,
        pairs=guidance.pairs if guidance else 0,
        goals=[
            Goal(group=goal.group, name=goal.name, met=met, asked=goal == guidance.goal)
            for goal, met in guidance.met.items()
        ]
        if guidance
        else [],
        result=monitor.result,
    )
