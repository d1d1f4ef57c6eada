from pathlib import Path
from typing import Annotated

import typer

from stereoface.cli.common import DENIED, HomeOption, JsonOption, LivenessOption, chosen_home, progress_bars, show
from stereoface.cli.models import fetch_if_ours
from stereoface.liveness import MethodName


def train(
    context: typer.Context,
    assets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Train from scratch on renders of these heads and portraits.")
    ] = None,
    recordings: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Retune on these clips. Default: those that `record` saved.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For weights, loss curves and renders. Default: HOME/training.")
    ] = None,
    shots: Annotated[
        int | None, typer.Option(min=100, max=200_000, help="Scenes to render. Default: as shipped.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, max=1000, help="Default: as shipped.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    without: Annotated[list[str] | None, typer.Option(metavar="KIND", help="Leave this rendered attack out.")] = None,
    liveness: LivenessOption = MethodName.DEPTH,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a liveness network on renders, or retune it on your recordings. A stopped run resumes its rendering."""
    from stereoface.auth.methods import METHODS
    from stereoface.recognition.checkpoints import DEFAULT_FACENET
    from stereoface.training.runs import Training

    if assets and recordings:
        raise typer.BadParameter("give --assets or --recordings, not both")
    place = chosen_home(context, home)
    out = out or place.folder / "training"
    fetch_if_ours(DEFAULT_FACENET)
    if assets:
        with progress_bars() as progress:
            fitted = Training(METHODS[liveness], out, progress, epochs, seed).on_renders(assets, shots, without or ())
        accuracy = fitted.history["val_accuracy"][-1]
        text = f"Trained to {accuracy:.1%} on rendered validation pairs. The weights and loss curves are in {out}."
        show(as_json, {"validation_accuracy": accuracy, "out": str(out)}, text, "green")
        return
    with progress_bars() as progress:
        result = Training(METHODS[liveness], out, progress, epochs, seed).retune(
            place, recordings or place.recordings_folder
        )
    text = (
        f"{'Replaced the model' if result.replaced else 'Kept the old model, not the new one'}: {result.reason}.\n"
        f"Held-out attack frames passed: {result.before[0]:.1%} before, {result.after[0]:.1%} after. "
        f"Live frames refused: {result.before[1]:.1%} before, {result.after[1]:.1%} after."
    )
    show(as_json, vars(result), text, "green" if result.replaced else "yellow")
    if not result.replaced:
        raise typer.Exit(DENIED)
