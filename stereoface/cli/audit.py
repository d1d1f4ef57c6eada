from typing import Annotated

import typer

from stereoface.cli.common import HomeOption, JsonOption, chosen_home, show


def audit(
    context: typer.Context,
    last: Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="How many records to print.")] = 50,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the latest attempts and gallery changes."""
    from stereoface.recognition.gallery import Gallery

    gallery = Gallery(chosen_home(context, home))
    for record in gallery.audit.latest(last):
        time = record.time.isoformat("T", "seconds")
        door, detail = record.door if gallery.sharing else None, record.detail and f"({record.detail})"
        text = "  ".join(filter(None, [time, door, f"{record.event:8}", record.name, detail]))
        show(as_json, vars(record) | {"time": time}, text)
