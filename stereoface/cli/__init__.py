"""The command line: one module a command, for parsing and printing only."""

import faulthandler
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from stereoface import __version__
from stereoface.capture.limits import MAX_IMAGE_PIXELS
from stereoface.cli import (
    audit,
    authenticate,
    board,
    calibrate,
    demo,
    doctor,
    enroll,
    evaluate,
    inspect,
    models,
    people,
    record,
    rig,
    serve,
    train,
)
from stereoface.cli.common import BAD_INPUT, DENIED, HOME_HELP, complain
from stereoface.cli.signals import unwind_on_signals
from stereoface.errors import RefusedError, StereofaceError

_EXTRA_FROM_MODULE = {
    "gpiozero": "gpio",
    "paho": "mqtt",
    "psycopg": "postgres",
    **dict.fromkeys(["fastapi", "starlette", "uvicorn", "ifaddr", "prometheus_client"], "service"),
    "open3d": "3d",
    "keras": "train",
    "tensorflow": "train",
    **dict.fromkeys(["matplotlib", "scipy", "sklearn"], "report"),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (
    demo.demo, board.board, calibrate.calibrate, enroll.enroll, authenticate.authenticate, inspect.inspect,
    serve.serve, serve.tokens, doctor.doctor, audit.audit, models.models, record.record,
    train.train, evaluate.evaluate,
):  # fmt: skip
    app.command()(_command)
app.add_typer(people.app, name="people")
app.add_typer(rig.app, name="rig")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    home: Annotated[str | None, typer.Option(metavar="DIR", help=HOME_HELP)] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Face authentication from two cheap cameras that a photo cannot fool.

    Exit status: 0 done or granted, 1 denied or refused, 2 bad input or set-up.
    """
    context.obj = home


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        app(list(arguments), prog_name="stereoface")
    except SystemExit as finish:
        return int(finish.code or 0)
    except StereofaceError as error:
        complain(str(error))
        return DENIED if isinstance(error, RefusedError) else BAD_INPUT
    except OSError as error:
        complain(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. Check the path and the disk.")
    except ImportError as error:
        extra = _EXTRA_FROM_MODULE.get((error.name or "").partition(".")[0])
        advice = f"Run `pip install '.[{extra}]'` in stereoface's folder." if extra else "See docs/install.md."
        complain(f"This command needs something that is not installed ({error}). {advice}")
    return BAD_INPUT


def _quieten_native_libraries() -> None:
    """They would add their own lines, stream passwords included, to our one clear message."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # libpng and libjpeg have no such switch, so Python keeps the real stderr to itself.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    faulthandler.enable()


def main(*command: str) -> None:
    _quieten_native_libraries()
    os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(MAX_IMAGE_PIXELS)  # refuses by the header, before decoding
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    unwind_on_signals()
    logging.basicConfig(format="%(message)s")
    status = run([*command, *sys.argv[1:]])
    gc.freeze()  # or the interpreter would look through every object once more as it ends
    sys.exit(status)
