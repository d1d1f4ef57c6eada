from pathlib import Path
from typing import Annotated, Literal

import typer

from stereoface.cli.common import JsonOption, show
from stereoface.errors import StereofaceError


def board(
    out: Annotated[Path, typer.Argument(metavar="[FILE.pdf]")] = Path("stereoface-board.pdf"),
    size: Annotated[str, typer.Option("--board", help="Inner corners, across and down.")] = "9x6",
    square_mm: Annotated[float, typer.Option(help="The side of one square.")] = 25.0,
    paper: Annotated[Literal["a4", "letter"], typer.Option(case_sensitive=False)] = "a4",
    charuco: Annotated[bool, typer.Option("--charuco", help="Add markers, so that part of it may be hidden.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a calibration board to print, true to scale."""
    from dataclasses import replace

    from stereoface.calibration.board import Board, Markers
    from stereoface.calibration.page import RULER_MM, pdf_from_board

    if out.suffix.lower() != ".pdf":
        raise typer.BadParameter("expected a name that ends in .pdf", param_hint="FILE.pdf")
    pattern = replace(Board.parse(size, square_mm), markers=Markers() if charuco else None)
    if out.exists():
        raise StereofaceError(f"{out} exists already. Delete it, or give another name.")
    out.write_bytes(pdf_from_board(pattern, paper))
    text = (
        f"Wrote {out}: a {pattern.describe()}, on {paper.capitalize()}.\n"
        f"Print it at actual size, check that its ruler measures {RULER_MM} mm, and glue it to something flat. Then:\n"
        f"  stereoface calibrate 0 2 --board {pattern} --square-mm {square_mm:g}"
    )
    show(as_json, {"page": str(out), "board": str(pattern), "square_mm": square_mm}, text)
