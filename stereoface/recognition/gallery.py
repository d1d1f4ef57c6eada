"""The enrolled people and their encrypted templates."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

from stereoface.audit import AuditTrail
from stereoface.database import Database, HomeDatabase, failures, new_id, people, state, templates
from stereoface.errors import GalleryError, NameTakenError, NobodyError, RefusedError
from stereoface.files import file_stamp
from stereoface.home import Home
from stereoface.names import clean_name, name_key
from stereoface.recognition.access import Access
from stereoface.recognition.matcher import EMBEDDING_SIZE, Matcher, Member, mean_template
from stereoface.recognition.thresholds import Thresholds
from stereoface.recognition.vault import Vault
from stereoface.settings import Settings

if TYPE_CHECKING:
    from stereoface.recognition.sharing import Sharing

MAX_TEMPLATES = 20  # a person; enrolling again pushes out the oldest

Who = str | Member
"""A name however it is typed, or a member, who is known by their id."""


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    templates: int
    enrolled: datetime
    access: Access


class Gallery:
    """With [database] in the settings, changes go to PostgreSQL, and `database` is this door's copy of it."""

    def __init__(self, home: Home | None = None) -> None:
        self._home = home or Home.at()
        settings = Settings.load(self._home.settings_path)
        self.database = HomeDatabase(self._home.database_path)
        self.audit = AuditTrail(self._refreshed, settings.door, settings.audit_retention_days)
        self.sharing: Sharing | None = None
        if settings.database:
            from stereoface.recognition import sharing  # needs the `postgres` extra

            self.sharing = sharing.Sharing(self.database, settings.database, self.audit.erase_old)

    def following(self) -> AbstractContextManager[None]:
        """Meanwhile, keep up with a shared database in the background."""
        return self.sharing.following() if self.sharing else nullcontext()

    def people(self, search: str = "", limit: int | None = None, offset: int = 0) -> list[Person]:
        """Those whose name holds `search`, in order."""
        return self._people(people.c.name_key.contains(name_key(search), autoescape=True), limit, offset)

    def person(self, who: Who) -> Person:
        for person in self._people(_is(who)):
            return person
        raise _nobody(who)

    def member(self, who: Who) -> Member:
        person = self.person(who)
        return Member(person.id, person.name)

    def count(self) -> int:
        with self.database.snapshot() as connection:
            return connection.execute(sa.select(sa.func.count()).select_from(people)).scalar_one()

    def revision(self) -> object:
        """Changes whenever any process changes the gallery or its key."""
        with self.database.snapshot() as connection:
            return connection.scalar(sa.select(state.c.revision)), file_stamp(self._home.key_path)

    def matcher(self, model_id: str, name: str | None = None) -> Matcher:
        """Everyone enrolled with this model, or only the person `name`."""
        with self.database.snapshot() as connection:
            return self.matcher_in(connection, model_id, sa.true() if name is None else _is(name))

    def why_barred(self, connection: sa.Connection, members: tuple[Member, ...]) -> str | None:
        """Why this door may not open for any of `members` now. `connection` is to `database`."""
        if self.sharing and (reason := self.sharing.why_stale(connection)):
            return reason
        rows = connection.execute(people.select().where(people.c.id.in_([member.id for member in members]))).all()
        return next(
            filter(None, (Access.from_row(row).why_barred(self.audit.door, date.today()) for row in rows)), None
        )

    def add(self, name: str, embeddings: np.ndarray, thresholds: Thresholds, *, replace: bool = False) -> Member:
        """Store (N, 512) unit embeddings. A name keeps its face unless `replace`, and a face keeps its name."""
        name, model_id, mean = clean_name(name), thresholds.model_id, mean_template(embeddings)
        with self.changing() as connection:
            others = self.matcher_in(connection, model_id, ~_is(name))
            if twin := others.identify(mean, thresholds.for_gallery(1))[0]:
                raise RefusedError(f"This face is already enrolled as {twin.name}. Rename or remove that person first.")
            vault, row = self.vault(connection), _find(connection, name)
            member = Member(row.id, row.name) if row else Member(new_id(), name)
            own = templates.c.person_id == member.id
            if row is None:
                connection.execute(people.insert(), person_row(member, time.time(), Access()))
            elif replace:
                connection.execute(templates.delete().where(own))
            elif not self.matcher_in(connection, model_id, _is(member)).identify(mean, thresholds.for_gallery(1))[0]:
                raise RefusedError(
                    f"{member.name} is enrolled with a face that this one does not match. "
                    "Choose another name, or pass --replace to forget the old face."
                )
            connection.execute(templates.insert(), [template_row(vault, member, model_id, each) for each in embeddings])
            newest = sa.select(templates.c.id).where(own).order_by(templates.c.id.desc()).limit(MAX_TEMPLATES)
            connection.execute(templates.delete().where(own, templates.c.id.not_in(newest)))
            _update(connection, member.id)
            self.audit.add(connection, "enrolled", member.name, f"{len(embeddings)} templates")
        return member

    def rename(self, who: Who, new_name: str) -> None:
        new_name = clean_name(new_name)
        with self.changing() as connection:
            person, holder = _require(connection, who), _find(connection, new_name)
            if holder and holder.id != person.id:
                raise NameTakenError(f"{holder.name} is already someone's name. Choose another.")
            vault = self.vault(connection)
            for row in connection.execute(templates.select().where(templates.c.person_id == person.id)).all():
                embedding = vault.open(row.sealed, person.id, person.name, row.model_id)
                sealed = vault.seal(embedding, person.id, new_name, row.model_id)
                connection.execute(templates.update().where(templates.c.id == row.id).values(sealed=sealed))
            _update(connection, person.id, name=new_name, name_key=name_key(new_name))
            self.audit.add(connection, "renamed", new_name, f"was {person.name}")

    def limit(self, who: Who, **changes: Any) -> Access:
        """Set any of `suspended`, `until` and `doors`, as in Access, and keep the others."""
        with self.changing() as connection:
            person = _require(connection, who)
            access = replace(Access.from_row(person), **changes)
            _update(connection, person.id, **asdict(access))
            self.audit.add(connection, "limited", person.name, str(access))
        return access

    def remove(self, who: Who) -> None:
        """Erase the person and their templates."""
        with self.changing() as connection:
            person = _require(connection, who)
            connection.execute(people.delete().where(people.c.id == person.id))
            if not self.sharing:
                connection.execute(failures.delete().where(failures.c.subject == person.id))
            self.audit.add(connection, "removed", person.name)

    @contextmanager
    def changing(self) -> Iterator[sa.Connection]:
        """A transaction on the database that has the last word, after which every door looks again."""
        if self.sharing:
            self.sharing.sync()
            with self.sharing.shared.transaction() as connection:
                yield connection
                connection.execute(state.update().values(revision=new_id()))
            self.sharing.try_sync(GalleryError)
        else:
            with self.database.transaction() as connection:
                yield connection
                # A copy that is changed becomes a gallery of its own, so that no shared one overwrites the change.
                connection.execute(state.update().values(revision=new_id(), gallery_id=new_id(), copied_at_s=None))

    def matcher_in(self, connection: sa.Connection, model_id: str, chosen: sa.ColumnElement[bool]) -> Matcher:
        count = connection.scalar(sa.select(sa.func.count()).select_from(people).where(chosen)) or 0
        query = sa.select(people.c.id, people.c.name, templates.c.sealed).join(templates)
        totals, places, vault = np.zeros((count, EMBEDDING_SIZE), np.float32), dict[tuple[str, str], int](), None
        # Unordered, so that a large gallery is read as it lies on the disk.
        with connection.execute(query.where(chosen, templates.c.model_id == model_id)) as rows:
            for person_id, name, sealed in rows:
                vault = vault or Vault(self._home.key_path, may_create=False)
                place = places.setdefault((person_id, name), len(places))
                totals[place] += vault.open(sealed, person_id, name, model_id)
        means = totals[: len(places)]
        means /= np.sqrt(np.einsum("ij,ij->i", means, means))[:, None]
        return Matcher([Member(*each) for each in places], means)

    def vault(self, connection: sa.Connection) -> Vault:
        """Makes the key while there are no templates."""
        return Vault(self._home.key_path, may_create=connection.scalar(sa.select(templates.c.id).limit(1)) is None)

    def _refreshed(self) -> Database:
        return self.sharing.refresh() if self.sharing else self.database

    def _people(self, chosen: sa.ColumnElement[bool], limit: int | None = None, offset: int = 0) -> list[Person]:
        self._refreshed()
        count = sa.select(sa.func.count()).where(templates.c.person_id == people.c.id).scalar_subquery()
        query = sa.select(people, count.label("held")).where(chosen).order_by(people.c.name_key)
        with self.database.snapshot() as connection:
            rows = connection.execute(query.limit(limit).offset(offset)).all()
        return [
            Person(row.id, row.name, row.held, datetime.fromtimestamp(row.enrolled_at_s, UTC), Access.from_row(row))
            for row in rows
        ]


def person_row(member: Member, enrolled_at_s: float, access: Access) -> dict[str, Any]:
    names = {"name": member.name, "name_key": name_key(member.name)}
    return {"id": member.id, "revision": new_id(), **names, "enrolled_at_s": enrolled_at_s, **asdict(access)}


def template_row(vault: Vault, member: Member, model_id: str, embedding: np.ndarray) -> dict[str, Any]:
    sealed = vault.seal(embedding, member.id, member.name, model_id)
    return {"person_id": member.id, "model_id": model_id, "sealed": sealed}


def _is(who: Who) -> sa.ColumnElement[bool]:
    return people.c.id == who.id if isinstance(who, Member) else people.c.name_key == name_key(clean_name(who))


def _find(connection: sa.Connection, who: Who) -> sa.Row[Any] | None:
    return connection.execute(people.select().where(_is(who))).first()


def _require(connection: sa.Connection, who: Who) -> sa.Row[Any]:
    if row := _find(connection, who):
        return row
    raise _nobody(who)


def _nobody(who: Who) -> NobodyError:
    asked = f"with the id {who.id}" if isinstance(who, Member) else f"called {clean_name(who)}"
    return NobodyError(f"Nobody {asked} is enrolled. `stereoface people` lists who is.")


def _update(connection: sa.Connection, person_id: str, **values: Any) -> None:
    connection.execute(people.update().where(people.c.id == person_id).values(revision=new_id(), **values))
