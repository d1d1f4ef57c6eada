"""A whole service: actions, the cameras' thread, and the API in front of them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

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
    # The actions start last, so that a second service that finds the port taken disturbs nothing, and end first.
    station = Station(door, Actions(door), sources, size_px)
    with (
        listening(service_app(station, tokens, address.names), address) as url,
        closing(station.monitor),
        station.actions,
    ):
        yield station, url
