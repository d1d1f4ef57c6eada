import sys
from typing import Annotated, Literal

import typer

from stereoface.cli.common import (
    ChallengeOption,
    HomeOption,
    JsonOption,
    LivenessOption,
    SizeOption,
    chosen_home,
    open_authenticator,
    parse_size,
    show,
)
from stereoface.liveness import MethodName


def serve(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE [SOURCE]]", show_default=False, help="Cameras or streams. Default: the rig's."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8061,
    lan: Annotated[
        bool, typer.Option("--lan", help="Answer other machines, over TLS with our own certificate.")
    ] = False,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Beyond loopback, this needs TLS.")] = None,
    size: SizeOption = None,
    liveness: LivenessOption = MethodName.DEPTH,
    challenge: ChallengeOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a door: watch the cameras, fire the actions, and offer the console and the API."""
    from stereoface.service.listening import Address
    from stereoface.service.serving import serving
    from stereoface.service.tokens import TokenFile

    door = open_authenticator(chosen_home(context, home), liveness, challenge=challenge, needs_rig=False)
    address = Address.chosen(door.home, door.settings.service, host, port, lan)
    tokens = TokenFile(door.home.tokens_path)
    with serving(door, address, tokens, sources or (), parse_size(size) if size else None) as (station, url):
        # A token goes to a person at a terminal, and never into a log.
        link = f"{url}/#token={tokens.read().admin}" if sys.stdout.isatty() else url
        lines = [f"The console is at {link}", f"The tokens are in {tokens.path}, and `stereoface tokens` prints them."]
        if address.fingerprint:
            lines.append(f"Your browser will warn of the certificate. Its SHA-256 must be {address.fingerprint}")
        fields = {"url": url, "tokens": str(tokens.path), "certificate_sha256": address.fingerprint}
        show(as_json, fields, "\n".join(lines))
        station.run()


def tokens(
    context: typer.Context,
    renew: Annotated[
        Literal["admin", "door", "view"] | None, typer.Option(case_sensitive=False, help="Replace this one, at once.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the service's tokens."""
    from stereoface.service.tokens import Role, TokenFile

    file = TokenFile(chosen_home(context, home).tokens_path)
    if renew:
        file.renew(Role(renew))
    fields = file.read().model_dump(exclude={"format_version"})
    show(as_json, fields, "\n".join(f"{role:6}{token}" for role, token in fields.items()))
