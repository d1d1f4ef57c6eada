"""The tables, and the home's SQLite database. A shared PostgreSQL database has the same tables."""

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import product
from pathlib import Path
from typing import Protocol

import sqlalchemy as sa

from stereoface.errors import GalleryError
from stereoface.files import make_private_folder

FORMAT_VERSION = 2

schema = sa.MetaData()
state = sa.Table(
    "state",
    schema,
    sa.Column("format_version", sa.Integer, nullable=False),
    # Random rather than counted, so that a database restored from a backup is not mistaken for its later self.
    sa.Column("revision", sa.String(32), nullable=False),  # new with each change to people or templates
    sa.Column("gallery_id", sa.String(32), nullable=False),  # the same in a shared database and its copies
    sa.Column("copied_at_s", sa.Double),  # when a copy was last known to be whole
)
people = sa.Table(
    "people",
    schema,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("revision", sa.String(32), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),
    sa.Column("enrolled_at_s", sa.Double, nullable=False),
    sa.Column("suspended", sa.Boolean, nullable=False, default=False),
    sa.Column("until", sa.Date),
    sa.Column("doors", sa.JSON(none_as_null=True)),
)
templates = sa.Table(
    "templates",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("model_id", sa.Text, nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)
failures = sa.Table(
    "failures",
    schema,
    sa.Column("subject", sa.String(32), primary_key=True),  # a person's id, or the rig
    sa.Column("tally", sa.Integer, nullable=False),
    sa.Column("last_at_s", sa.Double, nullable=False),
)
alignments = sa.Table(
    "alignments",  # of the last few attempts, to notice a knocked camera
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("rig_id", sa.String(16), nullable=False),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("pitch_deg", "roll_deg", "bulge_px")),
    sa.Column("size_ratio", sa.Double),
)
face_sizes = sa.Table(
    "face_sizes",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("rig_id", sa.String(16), nullable=False),
    sa.Column("size_mm", sa.Double, nullable=False),
)
audit = sa.Table(
    "audit",
    schema,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("uid", sa.String(32), nullable=False, unique=True),  # so that a record sent twice is kept once
    sa.Column("at_s", sa.Double, nullable=False, index=True),
    sa.Column("expires_at_s", sa.Double, nullable=False, index=True),  # for other doors, once its own is gone
    sa.Column("door", sa.Text, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
)


class Database(Protocol):
    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing, and one at a time, so that what was checked in it still holds when it commits."""

    def snapshot(self) -> AbstractContextManager[sa.Connection]:
        """For reading one consistent state."""


def new_id() -> str:
    return uuid.uuid4().hex


def check_format(connection: sa.Connection, place: object) -> None:
    if (version := connection.scalar(sa.select(state.c.format_version))) != FORMAT_VERSION:
        raise GalleryError(
            f"{place} has format {version}, and this version reads {FORMAT_VERSION}. "
            "Use the version of stereoface that wrote it."
        )


class HomeDatabase:
    """Creates the file, readable by its owner only, if it is not there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        make_private_folder(path.parent)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite gives its journal the same mode
        self._engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)
        with self.transaction() as connection:
            if not sa.inspect(connection).has_table(state.name):
                schema.create_all(connection)
                # So that a running door notices another program's edits too
                for table, change in product((people.name, templates.name), ("UPDATE", "DELETE")):
                    connection.exec_driver_sql(
                        f"CREATE TRIGGER {table}_{change} AFTER {change} ON {table} "
                        "BEGIN UPDATE state SET revision = lower(hex(randomblob(16))); END"
                    )
                first = {"format_version": FORMAT_VERSION, "revision": new_id(), "gallery_id": new_id()}
                connection.execute(state.insert().values(first))
            check_format(connection, path)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return self._begun("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[sa.Connection]:
        return self._begun("BEGIN")

    def check_writable(self) -> None:
        with self.transaction() as connection:
            connection.execute(failures.insert().values(subject="probe", tally=0, last_at_s=0))
            connection.execute(failures.delete().where(failures.c.subject == "probe"))

    @contextmanager
    def _begun(self, statement: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(statement)
                yield connection
        except sa.exc.DBAPIError as error:
            if not isinstance(error.orig, sqlite3.Error):
                raise
            raise GalleryError(
                f"Cannot use {self.path} ({error.orig}). Check the disk and the file's owner, or restore a backup."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # a removed template is overwritten, not just unlinked
        connection.execute("PRAGMA synchronous = EXTRA")  # a commit outlasts a power cut straight after it
        return connection
