from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from stereoface.cli.common import (
    DENIED,
    ChallengeOption,
    HomeOption,
    JsonOption,
    LivenessOption,
    ShowOption,
    Sources,
    UserOption,
    chosen_home,
    coaching,
    monitoring,
    open_authenticator,
    show,
)
from stereoface.liveness import MethodName

if TYPE_CHECKING:
    from stereoface.auth.attempt import Decision
    from stereoface.auth.inspector import Finding


def authenticate(
    context: typer.Context,
    sources: Sources = None,
    user: UserOption = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep going: a line, and the actions, for each visit.")
    ] = False,
    liveness: LivenessOption = MethodName.DEPTH,
    challenge: ChallengeOption = False,
    in_browser: ShowOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decide whether a live, enrolled person is before the cameras."""
    from stereoface.capture.devices import is_live
    from stereoface.service.actions import Actions

    door = open_authenticator(chosen_home(context, home), liveness, challenge=challenge)
    granted = False
    with ExitStack() as stack:
        monitor = stack.enter_context(monitoring(in_browser, door.home, "watching", door.turn_deg))
        actions = stack.enter_context(Actions(door)) if watch and all(map(is_live, sources or ())) else None
        say = stack.enter_context(coaching())

        def coach(finding: "Finding") -> None:
            say(finding.advice)
            if actions:
                actions.see(finding)
            if monitor:
                monitor.see(finding, finding.advice)

        decisions: Iterable[Decision]
        if watch:
            decisions = door.keep_watch(*sources or (), user=user, coach=coach)
        else:
            decisions = [door.authenticate(stack.enter_context(closing(door.frames(*sources or ()))), user, coach)]
        for decision in decisions:
            if actions:
                actions.fire(decision)
            if monitor:
                monitor.announce(decision)
            _show(decision, as_json)
            granted |= decision.granted
    if not granted:
        raise typer.Exit(DENIED)


def _show(decision: "Decision", as_json: bool) -> None:
    if decision.granted:
        show(as_json, decision.summary(), f"Granted: {decision.identity} ({decision.reason}).", "green")
    else:
        show(as_json, decision.summary(), f"Denied, {decision.outcome.replace('_', ' ')} ({decision.reason}).", "red")
