from pathlib import Path
from typing import Annotated, Literal

import typer

from stereoface.cli.common import HomeOption, JsonOption, RotateOption, chosen_home, parse_size, show
from stereoface.errors import RigError, SourceError
from stereoface.files import write_private

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Import and export other tools' calibrations.")


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="OpenCV, ROS, Kalibr or ZED files.")],
    unit: Annotated[Literal["mm", "cm", "m", "in"] | None, typer.Option(help="Of OpenCV's T.")] = None,
    size: Annotated[str | None, typer.Option(help="Of each image, such as 1280x720, if the files lack it.")] = None,
    lens: Annotated[Literal["pinhole", "fisheye"] | None, typer.Option(help="What four distortion terms mean.")] = None,
    cameras: Annotated[
        list[str] | None,
        typer.Option("--camera", help="Twice, or once if side by side: the cameras to use by default."),
    ] = None,
    rotate: RotateOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make another tool's calibration the home's rig."""
    from stereoface.calibration.exchange.convert import import_rig
    from stereoface.calibration.exchange.files import Told
    from stereoface.capture.devices import is_live, stable_name
    from stereoface.installing import install_rig

    place = chosen_home(context, home)
    rig = import_rig(files, Told(unit, parse_size(size) if size else None, lens))
    if cameras and (len(cameras) > 2 or not all(map(is_live, cameras))):
        raise SourceError("--camera takes an index, a device path or a stream URL, once or twice.")
    rig = rig.model_copy(update={"sources": tuple(map(stable_name, cameras or ())), "rotate_deg": int(rotate or 0)})
    account = install_rig(rig, place)
    show(as_json, account.fields, f"Imported: baseline {rig.baseline_mm:.1f} mm.\n{account.text}", "green")


@app.command()
def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    export: Annotated[
        Literal["opencv", "opencv-xml", "ros"], typer.Option("--format", case_sensitive=False)
    ] = "opencv",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the home's rig for another tool."""
    from stereoface.calibration.exchange.convert import files_from_rig
    from stereoface.calibration.exchange.ros import is_backwards_for_ros
    from stereoface.calibration.rig import Rig

    rig = Rig.load(chosen_home(context, home).rig_path)
    texts = {folder / name: text for name, text in files_from_rig(rig, export).items()}
    if taken := next((path for path in texts if path.exists()), None):
        raise RigError(f"{taken} exists already. Delete it, or choose another folder.")
    for path, text in texts.items():
        write_private(path, text.encode())
    turned_round = export == "ros" and is_backwards_for_ros(rig)
    remark = " ROS wants the left camera first, so left.yaml is your second source." * turned_round
    fields = {"files": list(map(str, texts)), "reversed": turned_round}
    show(as_json, fields, f"Wrote {' and '.join(map(str, texts))}.{remark}")
