"""Work for the cameras, which is answered when it ends; and uploaded frames, which open nothing."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from stereoface.calibration.board import Board
from stereoface.calibration.page import Paper, pdf_from_board
from stereoface.capture.frame import Origin, frame_from_images
from stereoface.capture.images import read_image
from stereoface.helper import Helper
from stereoface.names import clean_name
from stereoface.service.api.common import TheStation, encoded, only
from stereoface.service.api.schemas import (
    AttemptRequest,
    CalibrationReply,
    CalibrationRequest,
    DecisionReply,
    EnrolmentRequest,
    FindingReply,
    PersonReply,
)
from stereoface.service.guard import MAX_UPLOAD_BYTES
from stereoface.service.station import Task
from stereoface.service.tokens import Role

router = APIRouter(prefix="/api", tags=["cameras"])


@router.post("/attempts", dependencies=only(Role.DOOR))
async def attempt(
    request: Request, station: TheStation, asked: Annotated[AttemptRequest | None, Body()] = None
) -> DecisionReply:
    """Decide on whoever is before the cameras now, and fire the actions."""
    user = clean_name(asked.user) if asked and asked.user else None
    decision = await _while_caller_stays(request, station.attempt(user))
    return DecisionReply.of(decision, station.monitor.door, datetime.now(UTC))


@router.post("/enrolments", status_code=201, dependencies=only())
async def enrol(request: Request, station: TheStation, asked: EnrolmentRequest) -> PersonReply:
    """Enrol the one live person before the cameras. Hanging up cancels it, so that no passer-by gets the name."""
    await _while_caller_stays(request, station.enrol(clean_name(asked.name), asked.replace))
    return PersonReply.of(await run_in_threadpool(station.door.gallery.person, asked.name))


@router.post("/calibrations", dependencies=only())
async def calibrate(station: TheStation, asked: CalibrationRequest) -> CalibrationReply:
    """Guide someone who holds the board, and save the rig unless it is refused. Takes up to three minutes."""
    board = Board.parse(asked.board, asked.square_mm) if asked.board else asked.square_mm
    account = await asyncio.wrap_future(station.calibrate(board, asked.rotate).done)
    return CalibrationReply.model_validate(account.fields)


@router.post("/calibrations/finish", status_code=204, dependencies=only())
async def finish_calibration(station: TheStation) -> None:
    """Solve from the views so far, if some of the poses asked for are out of reach."""
    station.finish_calibration()


@router.delete("/task", status_code=204, dependencies=only())
async def cancel(station: TheStation) -> None:
    """Stop the attempt, enrolment or calibration that is running, if any."""
    station.cancel()


@router.post("/inspections", dependencies=only(), max_body_size=MAX_UPLOAD_BYTES)
def inspect(request: Request, first: UploadFile, second: UploadFile | None = None) -> FindingReply:
    """What is made of two images, or of one that holds both sides. Grants, records and triggers nothing."""
    with request.app.state.uploads.turn() as door, Helper(1) as helper:
        images = helper.side_by_side(read_image, [encoded(each) for each in (first, second) if each])
        (finding,) = door.inspect([frame_from_images(images, first.filename or 0, Origin.STILL)])
    return FindingReply(**finding.summary())


def _file_of(media_type: str) -> dict[str, Any]:
    return {"dependencies": only(), "response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/board", **_file_of("application/pdf"))
def board(paper: Paper = "a4") -> Response:
    """A 9x6 board of 25 mm squares, to print at actual size."""
    return Response(pdf_from_board(Board(), paper), media_type="application/pdf")


@router.get("/calibration-report", **_file_of("text/html"))
def calibration_report(station: TheStation) -> Response:
    """Of the last calibration, whether it was kept or refused."""
    pages = [page for refused in (False, True) if (page := station.door.home.calibration_page_path(refused)).exists()]
    if not pages:
        raise HTTPException(404, "This door has not been calibrated from a board.")
    return Response(max(pages, key=lambda page: page.stat().st_mtime_ns).read_bytes(), media_type="text/html")


async def _while_caller_stays(request: Request, task: Task) -> Any:
    done = asyncio.wrap_future(task.done)
    while not (await asyncio.wait([done], timeout=0.1))[0]:
        if await request.is_disconnected():
            task.cancelled = True
    return done.result()
