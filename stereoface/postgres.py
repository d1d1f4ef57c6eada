"""The PostgreSQL database that several doors share."""

import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import psycopg
import sqlalchemy as sa

from stereoface.errors import DatabaseAwayError, GalleryError
from stereoface.settings import is_loopback

_LOCK_KEY = int.from_bytes(b"stereofc")
_DEFAULTS = {
    "connect_timeout": "2",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "5",
    "client_encoding": "utf8",
    "application_name": "stereoface",
}
# A door that loses its network in mid-change must not hold up the others for long.
_TAKE_TURN = (
    "SET LOCAL lock_timeout = '30s'",
    "SET LOCAL idle_in_transaction_session_timeout = '20s'",
    f"SELECT pg_advisory_xact_lock({_LOCK_KEY})",
)


class SharedDatabase:
    """Connects when first used. Beyond loopback the server's certificate is checked, unless the URL sets `sslmode`."""

    def __init__(self, url: str) -> None:
        try:
            given = psycopg.conninfo.conninfo_to_dict(url.replace("+psycopg://", "://", 1))
        except (psycopg.Error, ValueError):
            given = None  # its complaint would quote the password
        if given is None or "@" in str(given.get("host")) + str(given.get("port")) + str(given.get("dbname")):
            raise GalleryError(
                "The database's `url` cannot be read. Write it as postgresql://USER:PASSWORD@HOST/NAME, "
                "with any @, / or % in the password percent-encoded."
            )
        hosts = str(given.get("hostaddr") or given.get("host") or "").split(",")
        is_near = all(not host or host.startswith("/") or is_loopback(host) for host in hosts)
        self.parameters = _DEFAULTS | ({} if is_near else {"sslmode": "verify-full"}) | given
        self._engine = sa.create_engine("postgresql+psycopg://", connect_args=self.parameters, pool_pre_ping=True)
        weakref.finalize(self, self._engine.dispose)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return self._begun(*_TAKE_TURN)

    def snapshot(self) -> AbstractContextManager[sa.Connection]:
        return self._begun("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def _begun(self, *statements: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement)
                yield connection
        except sa.exc.DBAPIError as error:
            if not isinstance(error.orig, psycopg.Error):
                raise
            cause = str(error.orig).partition("\n")[0]
            raise DatabaseAwayError(
                f"Cannot use the shared database ({cause}). Check the server, the network and `url` under [database]."
            ) from error
