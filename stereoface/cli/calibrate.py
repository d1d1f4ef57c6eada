from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from stereoface.cli.common import (
    DENIED,
    HomeOption,
    JsonOption,
    RotateOption,
    Sources,
    chosen_home,
    coaching,
    parse_size,
    rounded,
    show,
)
from stereoface.cli.rig import install
from stereoface.errors import RigError, SourceError
from stereoface.files import write_private

if TYPE_CHECKING:
    from stereoface.calibration.verdict import Calibration
    from stereoface.capture.turning import Turn


def calibrate(
    context: typer.Context,
    sources: Sources = None,
    board: Annotated[str | None, typer.Option(help="Inner corners, such as 9x6. Default: find out.")] = None,
    square_mm: Annotated[float, typer.Option(help="The side of one square, as printed.")] = 25.0,
    size: Annotated[str | None, typer.Option(help="The mode to ask cameras for, per view, such as 1280x720.")] = None,
    rotate: RotateOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the rig from views of a checkerboard or ChArUco board, and save it."""
    from stereoface.calibration import run
    from stereoface.calibration.board import Board
    from stereoface.calibration.report import page_from_calibration
    from stereoface.calibration.rig import Rig
    from stereoface.capture.devices import is_live, stable_name
    from stereoface.capture.sources import read_frames
    from stereoface.depthnet.working_range import distance_range_mm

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
    with closing(read_frames(*sources, sizes_px=sizes_px)) as frames, coaching(in_pipes=bool(cameras)) as say:
        result = run.calibrate(frames, given or square_mm, lambda guidance: say(str(guidance)), cast("Turn", turn_deg))

    rig, found = result.rig, result.views.board
    account = install(rig.model_copy(update={"sources": cameras}), place) if rig else ({}, [])
    page = place.folder / ("calibration.html" if rig else "calibration-refused.html")
    write_private(page, page_from_calibration(result, distance_range_mm(rig) if rig else None).encode())
    remark = f"{'Used' if found == given else 'Found'} a {found.describe()}, and took a square to be {square_mm:g} mm."
    _show(result, remark, account, page, as_json)
    if not rig:
        raise typer.Exit(DENIED)


def _show(
    result: "Calibration", remark: str, account: tuple[dict[str, Any], list[str]], page: Path, as_json: bool
) -> None:
    solution = result.solution
    fields: dict[str, Any] = {
        "verdict": result.verdict,
        **dict.fromkeys(("baseline_mm", "swapped", "range_mm")),
        "epipolar_error_px": rounded(result.epipolar_error_px, 3),
        "pairs_used": result.pairs_used,
        "pairs_found": len(result.views.names),
        "baseline_uncertainty": solution and round(solution.baseline_uncertainty, 5),
        "focal_uncertainty": solution and round(solution.focal_uncertainty, 5),
        "lenses": solution and solution.lens_models,
        "board": str(result.views.board),
        "advice": result.advice,
        "report": str(page),
    }
    lines = ["Refused, and the rig was not saved."]
    if (rig := result.rig) and solution:
        own, lines = account
        fields |= own
        headline = (
            f"{result.verdict.capitalize()}: baseline {rig.baseline_mm:.1f} mm ± {solution.baseline_uncertainty:.2%}, "
            f"epipolar error {result.epipolar_error_px:.2f} px, {result.pairs_used} of {len(result.views.names)} pairs."
        )
        lines.insert(0, headline)
    text = "\n".join(filter(None, [remark, *lines, result.advice, f"The report is {page}."]))
    show(as_json, fields, text, {"good": "green", "fair": "yellow", "refused": "red"}[result.verdict])
