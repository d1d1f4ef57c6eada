import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from stereoface.cli.common import DENIED, complain, open_authenticator
from stereoface.home import Home

SAMPLE = Path(__file__).parent.parent / "sample"
_MEMBER = "Astronaut"
# The folder, what it shows, and the exit status that `authenticate` should give
_VISITS = (
    ("member", "The member, in a new pose", 0),
    ("print", "A curved print of the member", DENIED),
    ("screen", "The member on a tablet", DENIED),
    ("stranger", "A live stranger", DENIED),
)


def demo(
    save: Annotated[Path, typer.Option(metavar="FILE.png", help="Where the picture goes.")] = Path(
        "stereoface-demo.png"
    ),
) -> None:
    """Calibrate, enrol and authenticate on a rendered sample, in a throwaway home."""
    from stereoface.cli import run

    if save.suffix.lower() != ".png":
        raise typer.BadParameter("expected a name that ends in .png", param_hint="--save")
    steps = [
        ("Calibrate from views of a checkerboard", ["calibrate", "--board", "9x6", "--square-mm", "25"], "board", 0),
        ("Enrol the member", ["enroll", _MEMBER], "enrol", 0),
        *((title, ["authenticate"], folder, status) for folder, title, status in _VISITS),
    ]
    with tempfile.TemporaryDirectory() as home:
        for title, command, folder, expected in steps:
            typer.secho(f"\n# {title}", bold=True)
            typer.echo(f"$ stereoface {shlex.join(command)} sample/{folder}")
            status = run([*command, str(SAMPLE / folder), "--home", home])
            if status != expected:
                complain(f"The demo stops here: expected exit status {expected}, got {status}.")
                raise typer.Exit(status or DENIED)
        _save_picture(Home.at(home), save)
    typer.echo(f"\nThat home is now deleted, and {save} shows it all. The sample is rendered, not photographed.")


def _save_picture(home: Home, path: Path) -> None:
    from stereoface.auth.picture import contact_sheet
    from stereoface.capture.images import write_image

    door = open_authenticator(home)
    findings = {title: next(door.inspect(door.frames(SAMPLE / folder))) for folder, title, _ in _VISITS}
    write_image(path, contact_sheet(findings))
