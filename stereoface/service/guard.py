"""What every request must pass before its body is read: Host, Origin, rate and token."""

import json
import time
from collections import Counter
from collections.abc import Collection

from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stereoface.errors import StereofaceError
from stereoface.service.tokens import Keeper, Role

MAX_REQUESTS_PER_S = 100  # for each token, and for each address that has none
MAX_JSON_BYTES, MAX_UPLOAD_BYTES = 256 * 2**10, 64 * 2**20
_PROTECTED = ("/api", "/metrics")
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def token_in(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Guard:
    """`hosts` are the names that it answers to, besides the address that was dialled. Leaves the role in the scope."""

    def __init__(self, app: ASGIApp, keeper: Keeper, hosts: Collection[str]) -> None:
        self._app, self._keeper, self._hosts = app, keeper, {host.lower() for host in hosts}
        self._second = 0
        self._requests: Counter[object] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        try:
            role = scope["role"] = self._keeper.role_of(token) if (token := token_in(headers)) else None
        except (StereofaceError, OSError):  # not 401, at which a kiosk would forget its token
            return await refusal(503, "The tokens cannot be read. Run `stereoface tokens`.")(scope, receive, send)
        answer = self._objection(scope, headers, role) or self._app
        return await answer(scope, receive if role is Role.ADMIN else _without_uploads(receive), send_hardened)

    def _objection(self, scope: Scope, headers: Headers, role: Role | None) -> Response | None:
        host = headers.get("host", "").lower()
        # A page from elsewhere can point a name of its own at this address.
        if _name_in(host) not in (*self._hosts, scope["server"][0]):
            return refusal(400, "This service does not answer to that name. Add it to `hosts` under [service].")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Pages from other origins may not call this service.")
        if self._is_too_many(role or (scope["client"] or "?")[0]):
            return refusal(429, f"The limit is {MAX_REQUESTS_PER_S} requests a second.", {"retry-after": "1"})
        if role is None and scope["path"].startswith(_PROTECTED):
            advice = "Send `Authorization: Bearer TOKEN`. `stereoface tokens` prints the tokens."
            return refusal(401, advice, {"www-authenticate": "Bearer"})
        return None

    def _is_too_many(self, caller: object) -> bool:
        if self._second != (second := int(time.monotonic())):
            self._second = second
            self._requests.clear()
        self._requests[caller] += 1
        return self._requests[caller] > MAX_REQUESTS_PER_S


def _without_uploads(receive: Receive) -> Receive:
    """A route asks whose token it is only once it has read the body."""
    size_bytes = 0

    async def receive_little() -> Message:
        nonlocal size_bytes
        message = await receive()
        if (size_bytes := size_bytes + len(message.get("body", b""))) > MAX_JSON_BYTES:
            raise HTTPException(403, "Uploads need the admin token.")
        return message

    return receive_little


def _name_in(host: str) -> str | None:
    try:
        url = URL(f"//{host}")
        return url.hostname if url.netloc == host and "@" not in host else None
    except ValueError:
        return None
