from contextlib import closing
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stereoface.cli.common import (
    HomeOption,
    JsonOption,
    LivenessOption,
    Sources,
    chosen_home,
    open_authenticator,
    show,
)
from stereoface.liveness import MethodName, Verdict

if TYPE_CHECKING:
    from stereoface.auth.inspector import Finding
    from stereoface.calibration.rig import Rig

_COLOURS = {Verdict.LIVE: "green", Verdict.SPOOF: "red", Verdict.UNSURE: "yellow"}


def inspect(
    context: typer.Context,
    sources: Sources = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each frame's picture, depth and point cloud here.")
    ] = None,
    liveness: LivenessOption = MethodName.DEPTH,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is made of each frame. Decides and records nothing."""
    from stereoface.auth.picture import picture_from_finding
    from stereoface.capture.images import write_image

    door = open_authenticator(chosen_home(context, home), liveness)
    with closing(door.frames(*sources or ())) as frames:
        for index, finding in enumerate(door.inspect(frames)):
            name = finding.frame.name
            fields = {"frame": name, **finding.summary()}
            figures = (f"{key} {fields[key]}" for key in list(fields)[3:] if fields[key] is not None)
            text = ", ".join([f"{name}: {finding.verdict} ({finding.reason})", *figures])
            show(as_json, fields, text, _COLOURS.get(finding.verdict))
            if save:
                # The index keeps pictures in order, and apart from the images that they were made from.
                stem = f"-{Path(name).stem[:50]}" if isinstance(name, str) else ""
                write_image(save / f"{index:06}{stem}.png", picture_from_finding(finding))
                if door.method.needs_rig:
                    _save_depth(door.rig, finding, save / "depth", f"{index:06}{stem}")


def _save_depth(rig: "Rig", finding: "Finding", folder: Path, stem: str) -> None:
    from stereoface.capture.images import write_image
    from stereoface.stereo.cloud import cloud_from_face
    from stereoface.stereo.scene import scene_picture

    write_image(folder / f"{stem}-scene.png", scene_picture(rig, finding.frame))
    if finding.face and _has_open3d() and (cloud := cloud_from_face(rig, finding.frame, finding.face)):
        cloud.save(folder / f"{stem}-points.ply", folder / f"{stem}-mesh.ply")


@cache
def _has_open3d() -> bool:
    try:
        import_module("open3d")
    except (ImportError, OSError) as error:
        typer.echo(f"No point clouds are saved ({error}). They need the `3d` extra: see docs/install.md.", err=True)
        return False
    return True
