"""The home's SQLite database: people and their templates, failures, and the audit trail."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from stereoface.errors import GalleryError
from stereoface.files import make_private_folder

FORMAT_VERSION = 1

_schema = sa.MetaData()
state = sa.Table(
    "state",
    _schema,
    sa.Column("format_version", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),  # grows with each change to people or templates
)
people = sa.Table(
    "people",
    _schema,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),
    sa.Column("enrolled_at_s", sa.Double, nullable=False),
)
templates = sa.Table(
    "templates",
    _schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("model_id", sa.Text, nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)
failures = sa.Table(
    "failures",
    _schema,
    sa.Column("subject", sa.String(32), primary_key=True),  # a person's id, or the rig
    sa.Column("tally", sa.Integer, nullable=False),
    sa.Column("last_at_s", sa.Double, nullable=False),
)
alignments = sa.Table(
    "alignments",  # of the last few attempts, to notice a knocked camera
    _schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("rig_id", sa.String(16), nullable=False),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("pitch_deg", "roll_deg", "bulge_px")),
    sa.Column("size_ratio", sa.Double),
)
face_sizes = sa.Table(
    "face_sizes",
    _schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("person_id", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("rig_id", sa.String(16), nullable=False),
    sa.Column("size_mm", sa.Double, nullable=False),
)
audit = sa.Table(
    "audit",
    _schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at_s", sa.Double, nullable=False, index=True),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
)


class Database:
    """Creates the file, readable by its owner only, if it is not there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        make_private_folder(path.parent)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite gives its journal the same mode
        self._engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)
        with self.transaction() as connection:
            if not sa.inspect(connection).has_table(state.name):
                _schema.create_all(connection)
                connection.execute(state.insert().values(format_version=FORMAT_VERSION, revision=0))
            version = connection.scalar(sa.select(state.c.format_version))
        if version != FORMAT_VERSION:
            raise GalleryError(
                f"{path} has format {version}, and this version reads {FORMAT_VERSION}. Upgrade stereoface."
            )

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """All or nothing, and one at a time, so that what was checked in it still holds when it commits."""
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except sa.exc.DBAPIError as error:
            raise GalleryError(
                f"Cannot use {self.path} ({error.orig}). Check the disk and the file's owner, or restore a backup."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # a removed template is overwritten, not just unlinked
        return connection
