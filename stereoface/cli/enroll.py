from contextlib import closing
from typing import Annotated

import typer

from stereoface.cli.common import (
    HomeOption,
    JsonOption,
    LivenessOption,
    Sources,
    chosen_home,
    coaching,
    open_authenticator,
    show,
)
from stereoface.errors import SourceError
from stereoface.liveness import MethodName, Verdict


def enroll(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Any name, in quotes if it has spaces.")],
    sources: Sources = None,
    photo: Annotated[
        bool, typer.Option("--photo", help="The sources are ordinary pictures: no rig, and no liveness check.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Forget the face that this name has now.")] = False,
    liveness: LivenessOption = MethodName.DEPTH,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a person to the gallery, or add templates to one who is in it."""
    door = open_authenticator(chosen_home(context, home), liveness, needs_rig=not photo)
    if photo:
        if not sources:
            raise SourceError("--photo needs pictures, as in `stereoface enroll NAME --photo me.jpg`.")
        count = door.enroll_photos(name, *sources, replace=replace)
    else:
        carry_on = "good: keep looking, and turn your head a little"
        with closing(door.frames(*sources or ())) as frames, coaching() as say:
            count = door.enroll(
                name,
                frames,
                replace=replace,
                coach=lambda seen: say(carry_on if seen.verdict is Verdict.LIVE else seen.reason),
            )
    name = door.gallery.member(name).name
    text = f"Enrolled {name} with {count} template{'s' * (count != 1)}."
    show(as_json, {"identity": name, "templates": count}, text, "green")
