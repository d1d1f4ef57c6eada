from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stereoface.cli.common import HomeOption, JsonOption, LivenessOption, chosen_home, progress_bars, show
from stereoface.cli.models import fetch_if_ours
from stereoface.liveness import MethodName

if TYPE_CHECKING:
    from stereoface.evaluation.rates import Rate
    from stereoface.evaluation.report import Report
    from stereoface.simulation.assets import Split


def evaluate(
    context: typer.Context,
    assets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Liveness on renders of these heads and portraits.")
    ] = None,
    recordings: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Liveness on these clips. With no data named: those that `record` saved."),
    ] = None,
    lfw: Annotated[Path | None, typer.Option(metavar="DIR", help="Recognition and thresholds on aligned LFW.")] = None,
    london: Annotated[
        Path | None, typer.Option(metavar="DIR", help="False matches by group on the London set.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the report and renders. Default: HOME/evaluation.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Liveness weights other than those in use.")
    ] = None,
    scale: Annotated[float, typer.Option(min=0.001, max=10, help="The share of the full number of renders.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    validation: Annotated[bool, typer.Option("--validation", help="Render the validation split, to tune on.")] = False,
    attempts: Annotated[bool, typer.Option(help="Render clips too, and not only single pairs.")] = True,
    set_thresholds: Annotated[
        bool, typer.Option("--set-thresholds", help="Use the thresholds measured on LFW from now on.")
    ] = False,
    liveness: LivenessOption = MethodName.DEPTH,
    challenge: Annotated[
        bool, typer.Option("--challenge", help="With --assets: measure the light challenge instead of a method.")
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure error rates, and write them as one HTML page and as JSON. A stopped run resumes."""
    from stereoface.auth.methods import METHODS
    from stereoface.evaluation import run
    from stereoface.settings import Settings

    if set_thresholds and not (lfw and london):
        raise typer.BadParameter("it needs both --lfw and --london", param_hint="--set-thresholds")
    if challenge and (not assets or recordings):
        raise typer.BadParameter(
            "it is measured on renders: give --assets, and no --recordings", param_hint="--challenge"
        )
    place = chosen_home(context, home)
    out = out or place.folder / "evaluation"
    if not (assets or recordings or lfw or london):
        recordings = place.recordings_folder
    fetch_if_ours(Settings.load(place.settings_path).facenet)
    split: Split = "validation" if validation else "test"
    method = METHODS[MethodName.FLASH if challenge else liveness]
    plan = run.Plan(
        out / "renders", method, assets, recordings, lfw, london, weights, split, scale, seed, attempts, challenge
    )
    with progress_bars() as progress:
        report = run.evaluate(place, plan, progress)
    page, headlines = report.save(out), _headlines(report)
    lines = [f"{name}: {rate}" for name, rate in headlines.items()]
    if report.lfw:
        lines.append(f"LFW accuracy: {report.lfw.accuracy:.2%}")
    fields = {"report": str(page), "json": str(page.with_suffix(".json"))}
    show(as_json, fields, "\n".join([*lines, f"The whole report is {page}, with JSON beside it."]))
    if set_thresholds:
        run.adopt_thresholds(place, report)


def _headlines(report: "Report") -> dict[str, "Rate"]:
    rates = {}
    for source, study in report.liveness.items():
        for level, errors in (("frame", study.by_frame), ("attempt", study.by_attempt)):
            if errors:
                rates[f"Attacks passed, by {level}, on {source}"] = errors.apcer
                rates[f"Live refused, by {level}, on {source}"] = errors.bpcer
    for kind, passed in report.challenge.passed.items() if report.challenge else ():
        rates[f"Challenges passed, {kind}"] = passed
    if report.lfw:
        rates["False matches on LFW"] = report.lfw.false_matches["one image"]
    if report.london:
        rates["False matches on the London set"] = report.london.false_matches["everyone"]
    return rates
