"""The `evaluate` command."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import emberwatch
from emberwatch.cli.options import DataArgument, DetailOption, ModelOption, finish
from emberwatch.core.text import printable


class _Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def evaluate(
    data: DataArgument,
    model: ModelOption = None,
    form: Annotated[_Format, typer.Option("--format", case_sensitive=False)] = _Format.TABLE,
    split: Annotated[str | None, typer.Option(help="train, val, test or all.", show_default="test, if any")] = None,
    detail: DetailOption = "1",
    out: Annotated[Path | None, typer.Option(help="A folder for report.html.")] = None,
) -> None:
    """Score a model on labelled pictures, over the labels that both have."""
    from emberwatch.evaluate.report import metric_sections
    from emberwatch.models.detail import parse_detail

    evaluation = emberwatch.evaluate(data, model=model, split=split, detail=parse_detail(detail), out=out)
    record = evaluation.to_record()
    if form is _Format.JSON:
        print(json.dumps(record, indent=2))
    else:
        overall, each = metric_sections(record)
        print(f"{overall.title}; 95% intervals by group in brackets\n")
        print(*(f"{name:<13} {value}" for name, value in overall.table[1:]), "", sep="\n")
        for label, present, absent, *cells in each.table:
            print(f"{printable(label):<13} {present:>7} {absent:>7}  " + "".join(f"{c:<21}" for c in cells).rstrip())
    if out:
        print(f"Report: {printable(str(out / 'report.html'))}", file=sys.stderr)
    finish(evaluation.failures)
