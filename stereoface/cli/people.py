from typing import TYPE_CHECKING, Annotated

import typer

from stereoface.cli.common import HomeOption, JsonOption, chosen_home, show

if TYPE_CHECKING:
    from stereoface.recognition.gallery import Gallery

app = typer.Typer(rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]


def _gallery(context: typer.Context, home: str | None) -> "Gallery":
    from stereoface.recognition.gallery import Gallery

    return Gallery(chosen_home(context, home))


@app.callback(invoke_without_command=True)
def people(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List, rename, remove and unlock enrolled people."""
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
        }
        show(as_json, fields, f"{person.name}  (templates: {person.templates}, since {person.enrolled:%Y-%m-%d})")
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
    _gallery(context, home).rename(name, new_name)
    show(as_json, {"renamed": name, "name": new_name}, f"Renamed {name} to {new_name}.")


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
