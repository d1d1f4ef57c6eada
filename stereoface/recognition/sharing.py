"""Keeping a door's own database as a copy of the shared one.

A door decides from its copy alone, so it never waits on the network. People flow down to it, and audit records up.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from stereoface.database import Database, HomeDatabase, audit, check_format, failures, people, schema, state, templates
from stereoface.errors import DatabaseAwayError, GalleryError
from stereoface.postgres import SharedDatabase
from stereoface.settings import DatabaseSettings

POLL_S = 0.5
_BATCH = 1000
_STAMP_EVERY_S = 60.0  # spares a memory card; the copy may seem this much older than it is
_log = logging.getLogger(__name__)

_Rows = list[dict[str, Any]]


class Sharing:
    """`fault` is why the last try to reach the shared database failed, if it did."""

    def __init__(
        self, copy: HomeDatabase, settings: DatabaseSettings, erase_old: Callable[[sa.Connection], None]
    ) -> None:
        self.shared = SharedDatabase(settings.url)
        self.fault: str | None = None
        self._copy, self._limit_s, self._erase_old = copy, settings.offline_limit_s, erase_old
        self._joined, self._followers = False, 0
        self._lock = threading.RLock()  # the collector may close a follower's generator at any moment

    def why_stale(self, connection: sa.Connection) -> str | None:
        """Why the copy, which `connection` is to, may no longer let anyone in."""
        copied_at_s = connection.scalar(sa.select(state.c.copied_at_s))
        # A clock that was set back leaves the copy's age unknown.
        fresh = copied_at_s is not None and -POLL_S <= time.time() - copied_at_s <= self._limit_s
        return None if fresh else "the shared gallery has been out of reach for too long"

    def refresh(self) -> Database:
        """Catch up, unless that is done in the background. Returns the shared database or, if it is away, the copy."""
        if not self._followers:
            self.try_sync()
            with self._copy.snapshot() as copy:
                if self.fault and copy.scalar(sa.select(state.c.copied_at_s)) is None:
                    raise DatabaseAwayError("This door has never reached the shared database, so it has no copy.")
        return self._copy if self.fault else self.shared

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep in step in the background. On leaving, send the last audit records."""
        with self._lock:
            if not self._followers:
                self.try_sync()
                self._leaving = threading.Event()
                self._thread = threading.Thread(target=self._follow, args=(self._leaving,), daemon=True)
                self._thread.start()
            self._followers += 1
        try:
            yield
        finally:
            with self._lock:
                self._followers -= 1
                if not self._followers:
                    self._leaving.set()
                    self._thread.join(0 if self.fault else 5)

    def try_sync(self, tolerated: type[Exception] = DatabaseAwayError) -> None:
        try:
            self.sync()
        except tolerated as error:
            if not self.fault:
                _log.warning("%s This door's copy is good for %g s from its last contact.", error, self._limit_s)
            self.fault = str(error)

    def sync(self) -> None:
        if not self._joined:
            self._join()
        while not self._pull():
            pass  # another thread or process changed the copy meanwhile, perhaps to an older state
        self._push_audit()
        if self.fault:
            _log.warning("The shared database is back.")
        self.fault = None

    def _follow(self, leaving: threading.Event) -> None:
        while True:
            last = leaving.wait(POLL_S)
            self.try_sync(Exception)  # whatever the fault, the copy ages and the door denies
            if last:
                return

    def _join(self) -> None:
        """The first door to reach an empty database moves its own people into it."""
        with self.shared.transaction() as shared:
            if not sa.inspect(shared).has_table(state.name):
                with self._copy.snapshot() as copy:
                    own = copy.execute(state.select()).one()
                    if own.copied_at_s is not None:  # it may hold people who have since been removed
                        raise self._another_gallery()
                    everyone = _read_people(copy, copy.scalars(sa.select(people.c.id)).all())
                schema.create_all(shared, [state, people, templates, audit], checkfirst=False)
                shared.execute(state.insert().values(own._asdict()))
                _write_people(shared, *everyone)
            check_format(shared, "The shared database")
        self._joined = True

    def _pull(self) -> bool:
        asked_s, revisions = time.time(), sa.select(people.c.id, people.c.revision)
        with self._copy.snapshot() as copy:
            own = copy.execute(state.select()).one()
        gone: list[str] = []
        changed: list[str] = []
        with self.shared.snapshot() as shared:
            theirs = shared.execute(state.select()).one()
            if theirs.revision != own.revision:
                with self._copy.snapshot() as copy:
                    held = {row.id: row.revision for row in copy.execute(revisions)}
                if held and theirs.gallery_id != own.gallery_id:
                    raise self._another_gallery()
                wanted = {row.id: row.revision for row in shared.execute(revisions)}
                gone, changed = list(held.keys() - wanted), [key for key in wanted if wanted[key] != held.get(key)]
            elif -POLL_S <= asked_s - (own.copied_at_s or 0) < min(_STAMP_EVERY_S, self._limit_s / 10):
                return True
            news = _read_people(shared, changed)
        stamp = {"revision": theirs.revision, "gallery_id": theirs.gallery_id, "copied_at_s": asked_s}
        with self._copy.transaction() as copy:
            if copy.scalar(sa.select(state.c.revision)) != own.revision:
                return False
            for batch in _batches(gone + changed):
                copy.execute(people.delete().where(people.c.id.in_(batch)))
            for batch in _batches(gone):
                copy.execute(failures.delete().where(failures.c.subject.in_(batch)))
            _write_people(copy, *news)
            copy.execute(state.update().values(stamp))
        return True

    def _push_audit(self) -> None:
        """One batch, so that a long backlog does not delay news of a removal."""
        oldest = sa.select(*(column for column in audit.c if column.name != "id")).order_by(audit.c.id)
        with self._copy.snapshot() as copy:
            waiting = [row._asdict() for row in copy.execute(oldest.limit(10 * _BATCH))]
        if waiting:
            with self.shared.transaction() as shared:
                shared.execute(insert(audit).on_conflict_do_nothing(index_elements=[audit.c.uid]), waiting)
                self._erase_old(shared)
            with self._copy.transaction() as copy:
                copy.execute(audit.delete().where(audit.c.uid.in_([row["uid"] for row in waiting])))

    def _another_gallery(self) -> GalleryError:
        return GalleryError(
            f"{self._copy.path} holds another gallery than the shared database. To keep its people, take [database] "
            "out of the settings and run `stereoface people export FILE`. Then move gallery.db away, put [database] "
            "back, and run `stereoface people import FILE`."
        )


def _batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))


def _read_people(connection: sa.Connection, ids: Sequence[str]) -> tuple[_Rows, _Rows]:
    persons: _Rows = []
    sealed: _Rows = []
    oldest_first = sa.select(templates.c.person_id, templates.c.model_id, templates.c.sealed).order_by(templates.c.id)
    for batch in _batches(ids):
        persons += (row._asdict() for row in connection.execute(people.select().where(people.c.id.in_(batch))))
        sealed += (row._asdict() for row in connection.execute(oldest_first.where(templates.c.person_id.in_(batch))))
    return persons, sealed


def _write_people(connection: sa.Connection, persons: _Rows, sealed: _Rows) -> None:
    for table, rows in ((people, persons), (templates, sealed)):
        if rows:
            connection.execute(table.insert(), rows)
