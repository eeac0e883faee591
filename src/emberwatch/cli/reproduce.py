"""The `reproduce` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import emberwatch
from emberwatch.cli.options import DataArgument, EpochsOption, StepsOption, TrainingDeviceOption, pairs_of, words
from emberwatch.core.text import printable


def reproduce(
    experiment: Annotated[str, typer.Argument(help="experiment-1, experiment-2, backbones or ablation.")],
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="A folder for report.html and the finished runs.")],
    domains: Annotated[str, typer.Option(metavar="A,B,...", help="The domains to use.")] = "",
    target: Annotated[str | None, typer.Option(help="experiment-2: the target domain.")] = None,
    tasks: Annotated[str, typer.Option(metavar="A:B,...", help="experiment-1: only these tasks.")] = "",
    methods: Annotated[str, typer.Option(metavar="A,B,...", help="Only these methods.")] = "",
    backbone: Annotated[str | None, typer.Option(show_default="the paper's")] = None,
    compare: Annotated[str | None, typer.Option(metavar="A,B,...", help="The backbones to compare.")] = None,
    weights: Annotated[list[str] | None, typer.Option(metavar="BACKBONE=FILE", help="Local weights.")] = None,
    tune: Annotated[str | None, typer.Option(metavar="head|last|all", show_default="all")] = None,
    steps: StepsOption = None,
    epochs: EpochsOption = None,
    seeds: Annotated[int | None, typer.Option(min=1, show_default="the paper's")] = None,
    folds: Annotated[int, typer.Option(min=2)] = 10,
    device: TrainingDeviceOption = None,
) -> None:
    """Run one of the papers' experiments. After a stop, the same call goes on from there."""
    findings = emberwatch.reproduce(
        experiment,
        data,
        out,
        domains=words(domains),
        target=target,
        tasks=pairs_of(words(tasks), ":"),
        methods=words(methods),
        backbone=backbone,
        compare=None if compare is None else words(compare),
        weights=dict(pairs_of(weights or [], "=")),
        tune=tune,
        steps=steps,
        epochs=epochs,
        seeds=seeds,
        folds=folds,
        device=device,
    )
    print(findings.text())
    print(f"Report: {printable(str(out / 'report.html'))}", file=sys.stderr)
