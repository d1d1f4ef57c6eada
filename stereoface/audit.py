"""The audit trail: attempts and gallery changes, with no images and no templates."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from stereoface.database import Database, audit, new_id

_DAY_S = 86400


@dataclass(frozen=True)
class AuditRecord:
    time: datetime
    event: str
    name: str | None
    detail: str
    door: str


@dataclass(frozen=True)
class AuditTrail:
    """Records older than `retention_days` are erased whenever the trail is written or read.

    `fullest` gives the database to read from. Other doors' records there are kept for as long as they asked.
    """

    fullest: Callable[[], Database]
    door: str
    retention_days: float

    def add(self, connection: sa.Connection, event: str, name: str | None, detail: str = "") -> None:
        """In the transaction that makes the change, so that neither happens without the other."""
        self.erase_old(connection)
        record = {"uid": new_id(), "at_s": time.time(), "door": self.door, "event": event, "name": name}
        connection.execute(audit.insert(), record | {"detail": detail, "expires_at_s": time.time() + self._retention_s})

    def latest(self, count: int) -> list[AuditRecord]:
        """The last `count` records, oldest first."""
        with self.fullest().transaction() as connection:
            self.erase_old(connection)
            newest_first = audit.select().order_by(audit.c.at_s.desc(), audit.c.id.desc())
            rows = connection.execute(newest_first.limit(count)).all()
        return [
            AuditRecord(datetime.fromtimestamp(row.at_s, UTC), row.event, row.name, row.detail, row.door)
            for row in reversed(rows)
        ]

    def erase_old(self, connection: sa.Connection) -> None:
        now_s = time.time()
        own = sa.true() if connection.dialect.name == "sqlite" else audit.c.door == self.door
        connection.execute(audit.delete().where(own, audit.c.at_s < now_s - self._retention_s))
        connection.execute(audit.delete().where(~own, audit.c.expires_at_s < now_s))

    @property
    def _retention_s(self) -> float:
        return self.retention_days * _DAY_S
