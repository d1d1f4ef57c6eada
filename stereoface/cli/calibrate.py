from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, cast

import typer

from stereoface.cli.common import (
    DENIED,
    HomeOption,
    JsonOption,
    RotateOption,
    ShowOption,
    SizeOption,
    Sources,
    chosen_home,
    coaching,
    monitoring,
    parse_size,
    show,
)
from stereoface.errors import RigError, SourceError

if TYPE_CHECKING:
    from stereoface.calibration.guide import Guidance
    from stereoface.capture.turning import Turn

_COLOURS = {"good": "green", "fair": "yellow", "refused": "red"}


def calibrate(
    context: typer.Context,
    sources: Sources = None,
    board: Annotated[str | None, typer.Option(help="Inner corners, such as 9x6. Default: find out.")] = None,
    square_mm: Annotated[float, typer.Option(help="The side of one square, as printed.")] = 25.0,
    size: SizeOption = None,
    rotate: RotateOption = None,
    in_browser: ShowOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the rig from views of a checkerboard or ChArUco board, and save it."""
    from stereoface.calibration import run
    from stereoface.calibration.board import Board
    from stereoface.calibration.rig import Rig
    from stereoface.capture.devices import is_live, stable_name
    from stereoface.capture.sources import read_frames
    from stereoface.installing import install_calibration

    place, given = chosen_home(context, home), Board.parse(board, square_mm) if board else None
    cameras = tuple(map(stable_name, filter(is_live, sources or ())))
    sizes_px, turn_deg = [parse_size(size)] * 2 if size else None, int(rotate or 0)
    with suppress(RigError):  # a damaged rig is a reason to calibrate
        old = Rig.load(place.rig_path)
        if not sources or (cameras and cameras == old.sources):
            sources, cameras = list(old.sources), old.sources
            sizes_px, turn_deg = sizes_px or list(old.sizes_px), int(rotate or old.rotate_deg)
    if not sources:
        raise SourceError("No cameras are known yet. Name them, as in `stereoface calibrate 0 2`; `doctor` lists them.")
    with (
        monitoring(in_browser, place, "calibrating", turn_deg) as monitor,
        closing(read_frames(*sources, sizes_px=sizes_px)) as frames,
        coaching(in_pipes=bool(cameras)) as say,
    ):

        def coach(guidance: "Guidance") -> None:
            say(str(guidance))
            if monitor:
                monitor.guide(guidance)

        seen = monitor.tap(frames) if monitor else frames
        result = run.calibrate(seen, given or square_mm, coach, cast("Turn", turn_deg))
        account, found = install_calibration(result, place, cameras), result.views.board
        if monitor:
            monitor.conclude(result.rig is not None, account.text)
    remark = f"{'Used' if found == given else 'Found'} a {found.describe()}, and took a square to be {square_mm:g} mm."
    show(as_json, account.fields, f"{remark}\n{account.text}", _COLOURS[result.verdict])
    if not result.rig:
        raise typer.Exit(DENIED)
