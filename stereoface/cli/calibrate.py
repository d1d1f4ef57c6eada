import re
from contextlib import closing
from typing import Annotated

import typer

from stereoface.cli.common import DENIED, HomeOption, JsonOption, Sources, chosen_home, coaching, rounded, show
from stereoface.errors import SourceError


def calibrate(
    context: typer.Context,
    sources: Sources = None,
    board: Annotated[str, typer.Option(help="Inner corners, across and down.")] = "9x6",
    square_mm: Annotated[float, typer.Option(help="The side of one square, as printed.")] = 25.0,
    size: Annotated[str | None, typer.Option(help="The mode to ask cameras for, per view, such as 1280x720.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the rig from views of a checkerboard, and save it."""
    from stereoface.calibration import verdict
    from stereoface.calibration.board import Board
    from stereoface.calibration.rig import Rig
    from stereoface.capture.live import is_live
    from stereoface.capture.sources import read_frames
    from stereoface.depthnet.working_range import distance_range_mm

    rig_path = chosen_home(context, home).rig_path
    pattern, sizes_px = Board.parse(board, square_mm), [_parse_size(size)] * 2 if size else None
    if not sources and rig_path.exists():
        old = Rig.load(rig_path)
        sources, sizes_px = list(old.sources), sizes_px or list(old.sizes_px)
    if not sources:
        raise SourceError("No cameras are known yet. Name them, as in `stereoface calibrate 0 2`.")
    with closing(read_frames(*sources, sizes_px=sizes_px)) as frames, coaching() as coach:
        result = verdict.calibrate(frames, pattern, coach)

    rig = result.rig
    fields = {
        "verdict": result.verdict,
        "baseline_mm": rig and round(rig.baseline_mm, 2),
        "epipolar_error_px": rounded(result.epipolar_error_px, 3),
        "pairs_used": result.pairs_used,
        "swapped": rig and rig.swapped,
        "range_mm": rig and [round(limit) for limit in distance_range_mm(rig)],
        "advice": result.advice,
    }
    if rig is None:
        show(as_json, fields, f"Refused, and nothing was saved. {result.advice}", "red")
        raise typer.Exit(DENIED)
    rig.model_copy(update={"sources": tuple(filter(is_live, sources))}).save(rig_path)
    near_mm, far_mm = distance_range_mm(rig)
    lines = [
        f"{result.verdict.capitalize()}: baseline {rig.baseline_mm:.1f} mm, epipolar error "
        f"{result.epipolar_error_px:.2f} px, {result.pairs_used} pairs. Saved to {rig_path}.",
        f"Faces can be judged from {near_mm / 1000:.2f} to {far_mm / 1000:.2f} m."
        if near_mm < far_mm
        else "No distance suits this rig: use a higher resolution, or move the cameras further apart.",
        "The first source is the right-hand camera. That is fine: keep this order." if rig.swapped else "",
        result.advice,
    ]
    show(as_json, fields, "\n".join(filter(None, lines)), "green" if result.verdict == "good" else "yellow")


def _parse_size(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*(\d{2,5})\s*[xX×]\s*(\d{2,5})\s*", text):
        return int(match[1]), int(match[2])
    raise SourceError(f"Expected --size as width by height, such as 1280x720, got {text!r}.")
