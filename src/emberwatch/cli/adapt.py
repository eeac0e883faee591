"""The `adapt` command."""

from pathlib import Path
from typing import Annotated

import typer

import emberwatch
from emberwatch.cli.options import FpsOption, ModelOption, NewModelOption, SeedOption, finish
from emberwatch.core.text import printable


def adapt(
    footage: Annotated[list[str], typer.Argument(metavar="FOOTAGE...", help="The site's photos, videos and folders.")],
    out: NewModelOption,
    no_fire: Annotated[bool, typer.Option("--no-fire", help="Declare that the footage shows no fire.")] = False,
    false_alarm_budget: Annotated[
        float, typer.Option(help="With --no-fire: the share of frames that may alarm.")
    ] = 0.01,
    labels: Annotated[Path | None, typer.Option(help="A CSV of corrections: path, time_s, fire.")] = None,
    model: ModelOption = None,
    fps: FpsOption = 1.0,
    seed: SeedOption = 0,
) -> None:
    """Adapt a model to a site, from its unlabelled footage."""
    done = emberwatch.adapt(
        footage,
        out,
        model=model,
        no_fire=no_fire,
        false_alarm_budget=false_alarm_budget,
        labels=labels,
        fps=fps,
        seed=seed,
    )
    print(done.conclusion)
    print(f"Alarms in {done.frames} frames: {done.alarms_before} before, {done.alarms_after} after.")
    print(f"Model: {printable(str(out))}\nReport: {printable(str(done.report))}")
    finish(done.failures)
