"""A whole service: actions, the cameras' thread, and the API in front of them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from stereoface.auth.authenticator import Authenticator
from stereoface.capture.devices import Size, is_live, printable
from stereoface.errors import SourceError
from stereoface.service.actions import Actions
from stereoface.service.api import service_app
from stereoface.service.listening import Address, listening
from stereoface.service.station import Station
from stereoface.service.tokens import TokenFile


@contextmanager
def serving(
    door: Authenticator, address: Address, tokens: TokenFile, sources: Sequence[str] = (), size_px: Size | None = None
) -> Iterator[tuple[Station, str]]:
    """Yields the station, which is still to be run, and the service's URL."""
    if len(sources) > 2 or not all(map(is_live, sources)):
        raise SourceError(
            f"Expected one or two cameras or streams, got {', '.join(map(printable, sources))}. "
            "Files open no door: try them with `stereoface inspect`."
        )
    # The actions end first, so that the relay is off while connections are still being closed.
    with ExitStack() as server, Actions(door) as actions:
        station = Station(door, actions, sources, size_px)
        url = server.enter_context(listening(service_app(station, tokens, address.names), address))
        server.callback(station.monitor.close)
        yield station, url
