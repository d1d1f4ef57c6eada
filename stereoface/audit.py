"""The audit trail: attempts and gallery changes, with no images and no templates."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from stereoface.database import Database, audit

_DAY_S = 86400


@dataclass(frozen=True)
class AuditRecord:
    time: datetime
    event: str
    name: str | None
    detail: str


class AuditTrail:
    """Records older than `retention_days` are erased whenever the trail is written or read."""

    def __init__(self, database: Database, retention_days: float) -> None:
        self._database = database
        self._retention_s = retention_days * _DAY_S

    def add(self, connection: sa.Connection, event: str, name: str | None, detail: str = "") -> None:
        """In the transaction that makes the change, so that neither happens without the other."""
        self._erase_old(connection)
        connection.execute(audit.insert().values(at_s=time.time(), event=event, name=name, detail=detail))

    def latest(self, count: int) -> Iterator[AuditRecord]:
        """The last `count` records, oldest first."""
        with self._database.transaction() as connection:
            self._erase_old(connection)
            rows = connection.execute(audit.select().order_by(audit.c.id.desc()).limit(count)).all()
        for row in reversed(rows):
            yield AuditRecord(datetime.fromtimestamp(row.at_s, UTC), row.event, row.name, row.detail)

    def _erase_old(self, connection: sa.Connection) -> None:
        connection.execute(audit.delete().where(audit.c.at_s < time.time() - self._retention_s))
