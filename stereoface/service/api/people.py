"""The gallery and the audit trail."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Path, Query, Request, UploadFile

from stereoface.audit import AuditRecord
from stereoface.auth.lockout import unlock
from stereoface.recognition.access import Access
from stereoface.recognition.matcher import Member
from stereoface.service.api.common import TheStation, encoded, only
from stereoface.service.api.schemas import PersonChange, PersonReply
from stereoface.service.guard import MAX_UPLOAD_BYTES

MAX_PAGE = 10_000

router = APIRouter(prefix="/api", tags=["people"], dependencies=only())


async def _member(id: Annotated[str, Path(pattern="^[0-9a-f]{32}$")]) -> Member:
    return Member(id, "")


ThePerson = Annotated[Member, Depends(_member)]


@router.get("/people")
def list_people(
    station: TheStation,
    search: Annotated[str, Query(max_length=200, description="Part of a name.")] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = MAX_PAGE,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[PersonReply]:
    return [PersonReply.of(person) for person in station.door.gallery.people(search, limit, offset)]


@router.post("/people", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def enrol_from_photos(
    request: Request,
    station: TheStation,
    name: Annotated[str, Form()],
    photos: list[UploadFile],
    replace: Annotated[bool, Form()] = False,
) -> PersonReply:
    """With no liveness check: the admin vouches for the pictures. They are not stored."""
    with request.app.state.uploads.turn() as door:
        door.enroll_photos(name, *map(encoded, photos), replace=replace)
    return PersonReply.of(station.door.gallery.person(name))


@router.get("/people/{id}")
def get_person(station: TheStation, person: ThePerson) -> PersonReply:
    return PersonReply.of(station.door.gallery.person(person))


@router.patch("/people/{id}")
def change_person(station: TheStation, person: ThePerson, change: PersonChange) -> PersonReply:
    """Rename, suspend, give an end date or limit to named doors."""
    gallery, limits = station.door.gallery, change.model_dump(exclude_unset=True, exclude={"name"})
    Access(**limits)  # refuse bad limits before the name is changed
    if change.name and change.name != gallery.person(person).name:
        gallery.rename(person, change.name)
    if limits:
        gallery.limit(person, **limits)
    return PersonReply.of(gallery.person(person))


@router.delete("/people/{id}", status_code=204)
def remove_person(station: TheStation, person: ThePerson) -> None:
    """Erases their templates."""
    station.door.gallery.remove(person)


@router.post("/people/{id}/unlock", status_code=204)
def unlock_person(station: TheStation, person: ThePerson) -> None:
    """Clear the delay that failed attempts have put on them at this door, and on the door."""
    unlock(station.door.gallery, person)


@router.get("/audit")
def read_audit(station: TheStation, last: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50) -> list[AuditRecord]:
    """Attempts and changes, oldest first."""
    return station.door.gallery.audit.latest(last)
