from contextlib import closing
from typing import Annotated

import typer

from stereoface.cli.common import HomeOption, JsonOption, LivenessOption, Sources, chosen_home, coaching, show
from stereoface.cli.models import fetch_if_ours
from stereoface.liveness import MethodName


def record(
    context: typer.Context,
    person: Annotated[str, typer.Option(metavar="NAME", help="Whose face is shown, live or in a picture.")],
    kind: Annotated[str, typer.Option(metavar="WORD", help="`live`, or your word for the attack, such as `print`.")],
    sources: Sources = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=60, help="How much of a camera or video to keep.")] = 5.0,
    liveness: LivenessOption = MethodName.DEPTH,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a labelled clip for `evaluate` and `train`. This stores face images, unencrypted."""
    from stereoface.auth.authenticator import Authenticator
    from stereoface.training.recordings import new_label, record_clip

    door = Authenticator(chosen_home(context, home).folder, liveness=liveness)
    if liveness is MethodName.FLASH:  # the lamp waits for a face
        fetch_if_ours(door.settings.facenet)
    folder = door.home.recordings_folder
    label = new_label(folder, person, kind, liveness, door.rig if door.method.needs_rig else None)
    with closing(door.frames(*sources or ())) as frames, coaching() as coach:
        clip, count = record_clip(folder, label, door.pairs(frames), seconds, coach)
    fields = {
        "clip": str(clip.folder),
        "person": label.person,
        "kind": label.kind,
        "split": label.split,
        "frames": count,
    }
    taken_as = "live" if label.kind == "live" else f"an attack ({label.kind})"
    saved = f"Saved {count} frame{'s' * (count != 1)} of {label.person}"
    show(as_json, fields, f"{saved} as {taken_as}, {label.split} split, to {clip.folder}.")
