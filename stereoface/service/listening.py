"""Where the service listens, and uvicorn in a thread of its own, so that signals reach the cameras' thread."""

import errno
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import countOf
from pathlib import Path
from typing import Any, Self

import uvicorn
from starlette.types import ASGIApp

from stereoface.errors import StereofaceError
from stereoface.home import Home
from stereoface.service.certificate import ensure_certificate, own_addresses, own_names
from stereoface.settings import ServiceSettings, is_loopback

MAX_CONNECTIONS, MAX_CONNECTIONS_A_HOST = 512, 128
_EVERY_ADDRESS = "0.0.0.0"
_SEND_BUFFER_BYTES = 2**17  # a slow phone then skips pictures, rather than falling seconds behind


@dataclass(frozen=True)
class Address:
    """`names` are those that a request's Host may have. `fingerprint` is of a certificate that we made."""

    host: str = "127.0.0.1"
    port: int = 0
    names: tuple[str, ...] = ("localhost", "127.0.0.1", "::1")
    certificate: Path | None = None
    key: Path | None = None
    fingerprint: str | None = None

    @classmethod
    def chosen(cls, home: Home, settings: ServiceSettings, host: str | None, port: int, lan: bool) -> Self:
        """Refuses to go beyond loopback without TLS."""
        host = host or (_EVERY_ADDRESS if lan else cls.host)
        if not (host.isascii() and host.strip()):
            raise StereofaceError(f"Expected --host to be an address of this machine, got {host!r}.")
        names = [*cls.names, *settings.hosts, *[host] * (host not in (_EVERY_ADDRESS, "::"))]
        names += own_names() if lan or not is_loopback(host) else []
        if settings.certificate_file and settings.key_file:
            return cls(host, port, tuple(names), home.file(settings.certificate_file), home.file(settings.key_file))
        if lan:
            secret = home.folder / "service.key"
            fingerprint = ensure_certificate(secret, home.folder / "service.crt", names + own_addresses())
            return cls(host, port, tuple(names), secret, secret, fingerprint)
        if not is_loopback(host):
            raise StereofaceError(
                f"{host} can be reached from other machines, so it needs TLS. "
                "Add --lan to make a certificate, or set `certificate_file` and `key_file` under [service]."
            )
        return cls(host, port, tuple(names))

    def url(self, port: int) -> str:
        host = self.host
        if host in (_EVERY_ADDRESS, "::"):
            host = next((each for each in own_addresses() if not is_loopback(each)), "localhost")
        return f"http{'s' * bool(self.certificate)}://{f'[{host}]' if ':' in host else host}:{port}"


@contextmanager
def listening(app: ASGIApp, address: Address) -> Iterator[str]:
    """Serve `app` meanwhile. Yields its URL."""
    config = uvicorn.Config(
        app,
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise StereofaceError(
            f"Cannot use the certificate {address.certificate} ({error}). It and its key must be PEM files that match."
        ) from error
    with _bound(address) as listener:
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = address.url(listener.getsockname()[1])
        thread.start()
        try:
            while not server.started and thread.is_alive():
                time.sleep(0.01)
            yield url
        finally:
            server.should_exit = True
            thread.join(5)


class _Listener(socket.socket):
    """Connections that never send a request must not use up the descriptors that the gallery needs."""

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self._peers: dict[socket.socket, str] = {}

    def accept(self) -> tuple[socket.socket, Any]:
        connection, peer = super().accept()
        self._peers = {each: host for each, host in self._peers.items() if each.fileno() >= 0}
        if len(self._peers) >= MAX_CONNECTIONS or countOf(self._peers.values(), peer[0]) >= MAX_CONNECTIONS_A_HOST:
            connection.close()
            raise ConnectionAbortedError  # which asyncio takes for a caller that gave up
        self._peers[connection] = peer[0]
        return connection, peer


def _bound(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        advice = "Stop what has it, or choose another --port" if error.errno == errno.EADDRINUSE else "Check both"
        raise StereofaceError(f"Cannot listen on {address.host}, port {address.port} ({error}). {advice}.") from error
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return _Listener(listener)
