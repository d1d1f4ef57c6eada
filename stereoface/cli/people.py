import os
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stereoface.cli.common import HomeOption, JsonOption, chosen_home, show
from stereoface.errors import StereofaceError
from stereoface.names import clean_name

if TYPE_CHECKING:
    from stereoface.recognition.access import Access
    from stereoface.recognition.gallery import Gallery

app = typer.Typer(rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]
File = Annotated[Path, typer.Argument(metavar="FILE")]


def _gallery(context: typer.Context, home: str | None) -> "Gallery":
    from stereoface.recognition.gallery import Gallery

    return Gallery(chosen_home(context, home))


@app.callback(invoke_without_command=True)
def people(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List, rename, limit, remove, unlock, export and import enrolled people."""
    context.obj = home or context.obj
    if context.invoked_subcommand is None:
        list_people(context, home, as_json)


@app.command("list")
def list_people(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List everyone, which is also what `people` alone does."""
    everyone = _gallery(context, home).people()
    for person in everyone:
        fields = {
            "name": person.name,
            "templates": person.templates,
            "enrolled": person.enrolled.isoformat("T", "seconds"),
            **_fields(person.access),
        }
        since = f"since {person.enrolled:%Y-%m-%d}"
        show(as_json, fields, f"{person.name}  (templates: {person.templates}, {since}; {person.access})")
    if not everyone:
        typer.echo("Nobody is enrolled. Run `stereoface enroll NAME`.", err=True)


@app.command()
def rename(
    context: typer.Context,
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a person another name."""
    _gallery(context, home).rename(name, new_name := clean_name(new_name))
    show(as_json, {"renamed": name, "name": new_name}, f"Renamed {name} to {new_name}.")


@app.command()
def limit(
    context: typer.Context,
    name: Name,
    suspend: Annotated[bool, typer.Option("--suspend", help="Keep them out for now.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Let them in again.")] = False,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Their last day, or `forever`.")] = None,
    doors: Annotated[list[str] | None, typer.Option("--door", metavar="NAME", help="Once for each door.")] = None,
    any_door: Annotated[bool, typer.Option("--any-door", help="Every door again.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Suspend a person, give them an end date, or limit them to named doors. What is not given stays."""
    changes: dict[str, Any] = {"suspended": suspend} if suspend or resume else {}
    if until is not None:
        try:
            changes["until"] = None if until.strip().lower() == "forever" else date.fromisoformat(until.strip())
        except ValueError:
            raise StereofaceError(f"Expected --until as YYYY-MM-DD or `forever`, got {until!r}.") from None
    if doors or any_door:
        changes["doors"] = None if any_door else doors
    if not changes or (suspend and resume) or (doors and any_door):
        raise StereofaceError("Give one of --suspend and --resume, or --until, or one of --door and --any-door.")
    access = _gallery(context, home).limit(name, **changes)
    show(as_json, {"name": name, **_fields(access)}, f"{name}: {access}.")


@app.command()
def remove(context: typer.Context, name: Name, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Erase a person and their templates."""
    _gallery(context, home).remove(name)
    show(as_json, {"removed": name}, f"Removed {name}.")


@app.command()
def unlock(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Default: everyone.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Clear the delay that failed attempts have put on a person, and on the rig."""
    from stereoface.auth import lockout

    lockout.unlock(_gallery(context, home), name)
    show(as_json, {"unlocked": name}, f"Unlocked {name or 'everyone'}, and the rig.")


@app.command()
def export(context: typer.Context, file: File, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Write everyone to a file that is sealed with a passphrase, typed or in STEREOFACE_PASSPHRASE."""
    from stereoface.recognition.transfer import export_gallery

    count = export_gallery(_gallery(context, home), file, _passphrase(twice=True))
    show(as_json, {"exported": count, "file": str(file)}, f"Wrote {_people(count)} to {file}.")


@app.command("import")
def import_(
    context: typer.Context,
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Where a name is in both, take the file's.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add the people in an exported file: all of them, or none."""
    from stereoface.recognition.transfer import import_gallery

    file.stat()  # say that it is missing before the passphrase is typed
    stored, kept = import_gallery(_gallery(context, home), file, _passphrase(twice=False), replace=replace)
    text = f"Imported {_people(stored)}." + f" Kept {_people(kept)} whom this gallery had already." * bool(kept)
    show(as_json, {"imported": stored, "kept": kept}, text)


def _passphrase(twice: bool) -> str:
    if passphrase := os.environ.get("STEREOFACE_PASSPHRASE"):
        return passphrase
    if not sys.stdin.isatty():
        raise StereofaceError("There is no terminal to ask for the passphrase. Set STEREOFACE_PASSPHRASE.")
    return typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True)


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def _fields(access: "Access") -> dict[str, Any]:
    return {"suspended": access.suspended, "until": access.until and access.until.isoformat(), "doors": access.doors}
