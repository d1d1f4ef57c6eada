"""Options and output that the commands share. Results go to stdout, and everything else to stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from stereoface.errors import SourceError
from stereoface.home import Home
from stereoface.liveness import MethodName

if TYPE_CHECKING:
    from stereoface.auth.authenticator import Authenticator
    from stereoface.service.monitor import Activity, Monitor
    from stereoface.training.workers import Progress

DENIED, BAD_INPUT = 1, 2
HOME_HELP = "The folder with the rig, settings and gallery. Default: STEREOFACE_HOME, or your data folder."

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE [SOURCE]]",
        show_default=False,
        help="Two cameras (index, device, URL), videos, images, folders or globs; or one that holds both "
        "sides. Default: the rig's own cameras.",
    ),
]
HomeOption = Annotated[str | None, typer.Option("--home", metavar="DIR", help=HOME_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
LivenessOption = Annotated[
    MethodName,
    typer.Option(
        case_sensitive=False, help="depth: a calibrated rig. da3d: any two cameras. flash: one camera and a lamp."
    ),
]
RotateOption = Annotated[
    Literal["0", "90", "180", "270"] | None,
    typer.Option(help="For cameras mounted sideways: the clockwise turn that sets the first image upright."),
]
SizeOption = Annotated[str | None, typer.Option(help="The mode to ask cameras for, per view, such as 1280x720.")]
ChallengeOption = Annotated[bool, typer.Option("--challenge", help="Also flash the lights in a random order.")]
ShowOption = Annotated[bool, typer.Option("--show", help="Follow it in a browser.")]
UserOption = Annotated[str | None, typer.Option(metavar="NAME", help="Compare with this person only.")]


def chosen_home(context: typer.Context, home: str | None) -> Home:
    """--home may come before the command or after it."""
    return Home.at(home or context.obj)


def open_authenticator(
    home: Home, liveness: MethodName = MethodName.DEPTH, *, challenge: bool = False, needs_rig: bool = True
) -> "Authenticator":
    from stereoface.auth.authenticator import Authenticator
    from stereoface.cli.models import fetch_if_ours

    authenticator = Authenticator(home.folder, liveness=liveness, challenge=challenge)
    if needs_rig and authenticator.method.needs_rig:
        _ = authenticator.rig  # say that it is missing before a long download, not after
    fetch_if_ours(authenticator.settings.facenet)
    return authenticator


def show(as_json: bool, fields: dict[str, Any], text: str, colour: str | None = None) -> None:
    if as_json:
        print(json.dumps(fields), flush=True)
    else:
        typer.secho(_printable(text), fg=colour)


def complain(message: str) -> None:
    typer.secho(_printable(message), fg="red", err=True)


def parse_size(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*(\d{2,5})\s*[xX×]\s*(\d{2,5})\s*", text):
        return int(match[1]), int(match[2])
    raise SourceError(f"Expected --size as width by height, such as 1280x720, got {text!r}.")


@contextmanager
def monitoring(wanted: bool, home: Home, activity: "Activity", turn_deg: int) -> Iterator["Monitor | None"]:
    """The browser's view, if --show asked for one."""
    if not wanted:
        yield None
        return
    from stereoface.service.showing import showing

    with showing(home, activity, lambda text: typer.echo(text, err=True)) as monitor:
        monitor.turn_deg = turn_deg
        yield monitor


@contextmanager
def coaching(*, in_pipes: bool = False) -> Iterator[Callable[[str], None]]:
    """Text on the terminal that is rewritten in place. A pipe gets nothing or, with `in_pipes`, each change."""
    if not sys.stderr.isatty():
        print_if_changed = lru_cache(maxsize=1)(lambda advice: print(advice, file=sys.stderr, flush=True))
        yield print_if_changed if in_pipes else lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda advice: status.update(Text(advice))


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """Bars on a terminal, and a line for each tenth in a log."""
    from rich.console import Console
    from rich.progress import Progress

    tasks: dict[str, Any] = {}
    tenths: dict[str, int] = {}
    with Progress(console=Console(stderr=True), disable=not sys.stderr.isatty()) as bars:

        def report(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)
            if bars.disable and tenths.get(label) != done * 10 // total:
                tenths[label] = done * 10 // total
                print(f"{label}: {done} of {total}", file=sys.stderr, flush=True)

        yield report


def _printable(text: str) -> str:
    """File names may hold escape sequences or undecodable bytes, which must not reach the terminal."""
    return "".join(
        ascii(each)[1:-1] if (each < " " and each != "\n") or "\ud800" <= each <= "\udfff" else each for each in text
    )
