"""The enrolled people and their encrypted templates."""

import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

import numpy as np
import sqlalchemy as sa

from stereoface.audit import AuditTrail
from stereoface.database import Database, failures, people, state, templates
from stereoface.errors import GalleryError, RefusedError
from stereoface.home import Home
from stereoface.names import clean_name, name_key
from stereoface.recognition.matcher import Matcher, Member, mean_template
from stereoface.recognition.thresholds import Thresholds
from stereoface.recognition.vault import Vault
from stereoface.settings import Settings

MAX_TEMPLATES = 20  # a person; enrolling again pushes out the oldest


@dataclass(frozen=True)
class Person:
    name: str
    templates: int
    enrolled: datetime


class Gallery:
    def __init__(self, home: Home | None = None) -> None:
        self._home = home or Home.at()
        retention_days = Settings.load(self._home.settings_path).audit_retention_days
        self.database = Database(self._home.database_path)
        self.audit = AuditTrail(self.database, retention_days)

    def people(self) -> list[Person]:
        query = (
            sa.select(people.c.name, sa.func.count(templates.c.id), people.c.enrolled_at_s)
            .select_from(people.outerjoin(templates))
            .group_by(people.c.id)
            .order_by(people.c.name_key)
        )
        with self.database.transaction() as connection:
            rows = connection.execute(query).all()
        return [Person(name, count, datetime.fromtimestamp(at_s, UTC)) for name, count, at_s in rows]

    def member(self, name: str) -> Member:
        with self.database.transaction() as connection:
            return _require(connection, name)

    def revision(self) -> int:
        """Changes whenever any process changes the gallery."""
        with self.database.transaction() as connection:
            return connection.execute(sa.select(state.c.revision)).scalar_one()

    def matcher(self, model_id: str, name: str | None = None) -> Matcher:
        """Everyone enrolled with this model, or only the person `name`."""
        with self.database.transaction() as connection:
            chosen = sa.true() if name is None else people.c.name_key == name_key(name)
            return self._matcher(connection, model_id, chosen)

    def add(self, name: str, embeddings: np.ndarray, thresholds: Thresholds, *, replace: bool = False) -> Member:
        """Store (N, 512) unit embeddings. A name keeps its face unless `replace`, and a face keeps its name."""
        name, model_id, mean = clean_name(name), thresholds.model_id, mean_template(embeddings)
        with self.database.transaction() as connection:
            others = self._matcher(connection, model_id, people.c.name_key != name_key(name))
            if twin := others.identify(mean, thresholds.for_gallery(1))[0]:
                raise RefusedError(f"This face is already enrolled as {twin.name}. Rename or remove that person first.")
            member = _find(connection, name)
            if member is None:
                member = Member(uuid.uuid4().hex, name)
                values = {"id": member.id, "name": name, "name_key": name_key(name), "enrolled_at_s": time.time()}
                connection.execute(people.insert().values(values))
            elif replace:
                connection.execute(templates.delete().where(templates.c.person_id == member.id))
            else:
                own = self._matcher(connection, model_id, people.c.id == member.id)
                if not own.identify(mean, thresholds.for_gallery(1))[0]:
                    raise RefusedError(
                        f"{member.name} is enrolled with a face that this one does not match. "
                        "Choose another name, or pass --replace to forget the old face."
                    )
            self._store(connection, member, embeddings, model_id)
            self._note_change(connection, "enrolled", member.name, f"{len(embeddings)} templates")
        return member

    def rename(self, name: str, new_name: str) -> None:
        new_name = clean_name(new_name)
        with self.database.transaction() as connection:
            member, holder = _require(connection, name), _find(connection, new_name)
            if holder and holder != member:
                raise GalleryError(f"{holder.name} is already someone's name. Choose another.")
            vault = self._vault(connection)
            for row in connection.execute(templates.select().where(templates.c.person_id == member.id)).all():
                embedding = vault.open(row.sealed, member.id, member.name, row.model_id)
                sealed = vault.seal(embedding, member.id, new_name, row.model_id)
                connection.execute(templates.update().where(templates.c.id == row.id).values(sealed=sealed))
            renamed = people.update().values(name=new_name, name_key=name_key(new_name))
            connection.execute(renamed.where(people.c.id == member.id))
            self._note_change(connection, "renamed", new_name, f"was {member.name}")

    def remove(self, name: str) -> None:
        """Erase the person and their templates."""
        with self.database.transaction() as connection:
            member = _require(connection, name)
            connection.execute(people.delete().where(people.c.id == member.id))
            connection.execute(failures.delete().where(failures.c.subject == member.id))
            self._note_change(connection, "removed", member.name)

    def _store(self, connection: sa.Connection, member: Member, embeddings: np.ndarray, model_id: str) -> None:
        vault, own = self._vault(connection), templates.c.person_id == member.id
        rows = [{"sealed": vault.seal(each, member.id, member.name, model_id)} for each in embeddings]
        connection.execute(templates.insert().values(person_id=member.id, model_id=model_id), rows)
        newest = sa.select(templates.c.id).where(own).order_by(templates.c.id.desc()).limit(MAX_TEMPLATES)
        connection.execute(templates.delete().where(own, templates.c.id.not_in(newest)))

    def _matcher(self, connection: sa.Connection, model_id: str, chosen: sa.ColumnElement[bool]) -> Matcher:
        query = sa.select(people.c.id, people.c.name, templates.c.sealed).join(templates)
        vault = self._vault(connection)
        members, means = [], []
        with connection.execute(query.where(chosen, templates.c.model_id == model_id).order_by(people.c.id)) as rows:
            for (person_id, name), group in groupby(rows, key=lambda row: (row.id, row.name)):
                members.append(Member(person_id, name))
                means.append(mean_template([vault.open(row.sealed, person_id, name, model_id) for row in group]))
        return Matcher(members, np.array(means, np.float32))

    def _vault(self, connection: sa.Connection) -> Vault:
        return Vault(self._home.key_path, may_create=connection.scalar(sa.select(templates.c.id).limit(1)) is None)

    def _note_change(self, connection: sa.Connection, event: str, name: str, detail: str = "") -> None:
        connection.execute(state.update().values(revision=state.c.revision + 1))
        self.audit.add(connection, event, name, detail)


def _find(connection: sa.Connection, name: str) -> Member | None:
    query = sa.select(people.c.id, people.c.name).where(people.c.name_key == name_key(clean_name(name)))
    row = connection.execute(query).first()
    return Member(*row) if row else None


def _require(connection: sa.Connection, name: str) -> Member:
    if member := _find(connection, name):
        return member
    raise GalleryError(f"Nobody called {clean_name(name)} is enrolled. `stereoface people` lists who is.")
