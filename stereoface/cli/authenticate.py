from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from stereoface.cli.common import (
    DENIED,
    HomeOption,
    JsonOption,
    LivenessOption,
    Sources,
    UserOption,
    chosen_home,
    coaching,
    open_authenticator,
    show,
)
from stereoface.liveness import MethodName, Verdict

if TYPE_CHECKING:
    from stereoface.auth.attempt import Decision
    from stereoface.auth.inspector import Finding


def authenticate(
    context: typer.Context,
    sources: Sources = None,
    user: UserOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep going, with a line for each visit.")] = False,
    liveness: LivenessOption = MethodName.DEPTH,
    challenge: Annotated[bool, typer.Option("--challenge", help="Also flash the lights in a random order.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decide whether a live, enrolled person is before the cameras."""
    door = open_authenticator(chosen_home(context, home), liveness, challenge=challenge)
    granted = False
    with ExitStack() as stack, coaching() as say:

        def coach(finding: "Finding") -> None:
            # Advice helps a member; a running verdict would only help an attacker to aim.
            judged = finding.verdict in (Verdict.LIVE, Verdict.SPOOF)
            say("look straight at the cameras, and hold still" if judged else finding.reason)

        decisions: Iterable[Decision]
        if watch:
            decisions = door.keep_watch(*sources or (), user=user, coach=coach)
        else:
            decisions = [door.authenticate(stack.enter_context(closing(door.frames(*sources or ()))), user, coach)]
        for decision in decisions:
            _show(decision, as_json)
            granted |= decision.granted
    if not granted:
        raise typer.Exit(DENIED)


def _show(decision: "Decision", as_json: bool) -> None:
    fields = {name: getattr(decision, name) for name in ("outcome", "identity", "reason", "frames")}
    if decision.granted:
        show(as_json, fields, f"Granted: {decision.identity} ({decision.reason}).", "green")
    else:
        show(as_json, fields, f"Denied, {decision.outcome.replace('_', ' ')} ({decision.reason}).", "red")
