from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from stereoface.cli.common import (
    HomeOption,
    JsonOption,
    LivenessOption,
    ShowOption,
    Sources,
    chosen_home,
    coaching,
    monitoring,
    open_authenticator,
    show,
)
from stereoface.errors import SourceError
from stereoface.liveness import MethodName

if TYPE_CHECKING:
    from stereoface.auth.inspector import Finding


def enroll(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Any name, in quotes if it has spaces.")],
    sources: Sources = None,
    photo: Annotated[
        bool, typer.Option("--photo", help="The sources are ordinary pictures: no rig, and no liveness check.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Forget the face that this name has now.")] = False,
    liveness: LivenessOption = MethodName.DEPTH,
    in_browser: ShowOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a person to the gallery, or add templates to one who is in it."""
    from stereoface.auth.enrolment import enrolment_advice

    if photo and (in_browser or not sources):
        raise SourceError("--photo takes pictures and no --show, as in `stereoface enroll NAME --photo me.jpg`.")
    door = open_authenticator(chosen_home(context, home), liveness, needs_rig=not photo)
    if photo:
        count = door.enroll_photos(name, *sources or (), replace=replace)
    else:
        with (
            monitoring(in_browser, door.home, "enrolling", door.turn_deg) as monitor,
            closing(door.frames(*sources or ())) as frames,
            coaching() as say,
        ):

            def coach(finding: "Finding") -> None:
                say(enrolment_advice(finding))
                if monitor:
                    monitor.see(finding, enrolment_advice(finding))

            count = door.enroll(
                name, frames, replace=replace, coach=coach, progress=monitor.advance if monitor else None
            )
            if monitor:
                monitor.conclude(True, f"Enrolled {name}.")
    name = door.gallery.member(name).name
    text = f"Enrolled {name} with {count} template{'s' * (count != 1)}."
    show(as_json, {"identity": name, "templates": count}, text, "green")
