import typer

from stereoface.cli.common import DENIED, HomeOption, JsonOption, LivenessOption, Sources, chosen_home, show
from stereoface.liveness import MethodName

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


def doctor(
    context: typer.Context,
    sources: Sources = None,
    liveness: LivenessOption = MethodName.DEPTH,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the cameras, check the whole installation, and say how to fix what is wrong."""
    from stereoface.auth.authenticator import Authenticator
    from stereoface.checkup import checkup

    faulty = False
    for check in checkup(Authenticator(chosen_home(context, home).folder, liveness=liveness), sources or ()):
        text = f"{check.status:<6}{check.name:<9}{check.detail}" + f"\n{'':15}{check.fix}" * bool(check.fix)
        show(as_json, vars(check), text, _COLOURS[check.status])
        faulty |= check.status == "fault"
    if faulty:
        raise typer.Exit(DENIED)
