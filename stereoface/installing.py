"""Making a rig the home's, and the account of it that the command line and the console both give."""

from dataclasses import dataclass
from typing import Any

from stereoface.calibration.report import page_from_calibration
from stereoface.calibration.rig import Rig
from stereoface.calibration.verdict import Calibration
from stereoface.depthnet.working_range import distance_range_mm
from stereoface.files import write_private
from stereoface.home import Home


@dataclass(frozen=True)
class Account:
    """`fields` are for programs, and `text` is for people."""

    fields: dict[str, Any]
    text: str


def install_rig(rig: Rig, home: Home) -> Account:
    """Save the rig, keeping the one before it."""
    saved = f"Saved to {home.rig_path}."
    if home.rig_path.exists():
        write_private(home.previous_rig_path, home.rig_path.read_bytes())
        saved += f" The one before is now {home.previous_rig_path.name}."
    rig.save(home.rig_path)
    near_mm, far_mm = distance_range_mm(rig)
    fields = {
        "baseline_mm": round(rig.baseline_mm, 2),
        "swapped": rig.swapped,
        "range_mm": [round(near_mm), round(far_mm)],
    }
    reach = (
        f"Faces can be judged from {near_mm / 1000:.2f} to {far_mm / 1000:.2f} m."
        if near_mm < far_mm
        else "No distance suits this rig: use a higher resolution, or move the cameras further apart."
    )
    order = ["The first source is the right-hand camera. That is fine: keep this order."] * rig.swapped
    return Account(fields, "\n".join([reach, *order, saved]))


def install_calibration(result: Calibration, home: Home, cameras: tuple[str, ...]) -> Account:
    """Save the rig unless it was refused, and the report in any case."""
    rig, solution, found = result.rig, result.solution, len(result.views.names)
    page = home.calibration_page_path(refused=rig is None)
    fields = {
        "verdict": result.verdict,
        **dict.fromkeys(("baseline_mm", "swapped", "range_mm")),
        "epipolar_error_px": solution and round(solution.epipolar_error_px, 3),
        "pairs_used": result.pairs_used,
        "pairs_found": found,
        "baseline_uncertainty": solution and round(solution.baseline_uncertainty, 5),
        "focal_uncertainty": solution and round(solution.focal_uncertainty, 5),
        "lenses": solution and solution.lens_models,
        "board": str(result.views.board),
        "advice": result.advice,
        "report": str(page),
    }
    text = "Refused, and the rig was not saved."
    # The report first: if the disk is too full for it, the error is not told of a rig that was saved.
    write_private(page, page_from_calibration(result, distance_range_mm(rig) if rig else None).encode())
    if rig and solution:
        installed = install_rig(rig.model_copy(update={"sources": cameras}), home)
        fields |= installed.fields
        text = (
            f"{result.verdict.capitalize()}: baseline {rig.baseline_mm:.1f} mm ± {solution.baseline_uncertainty:.2%}, "
            f"epipolar error {result.epipolar_error_px:.2f} px, {result.pairs_used} of {found} pairs.\n{installed.text}"
        )
    return Account(fields, "\n".join(filter(None, [text, result.advice, f"The report is {page}."])))
