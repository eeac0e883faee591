"""The `evaluate` command."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

import emberwatch
from emberwatch.cli.options import DataArgument, DetailOption, ModelOption, finish
from emberwatch.report.text import printable


class _Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def evaluate(
    data: DataArgument,
    model: ModelOption = None,
    form: Annotated[_Format, typer.Option("--format", case_sensitive=False)] = _Format.TABLE,
    split: Annotated[str | None, typer.Option(help="train, val, test or all.", show_default="test, if any")] = None,
    detail: DetailOption = "1",
) -> None:
    """Score a model on labelled pictures, over the labels that both have."""
    from emberwatch.inference.views import parse_detail

    evaluation = emberwatch.evaluate(data, model=model, split=split, detail=parse_detail(detail))
    record = evaluation.to_record()
    print(json.dumps(record, indent=2) if form is _Format.JSON else _table(record))
    finish(evaluation.failures)


def _table(record: dict[str, Any]) -> str:
    def cell(metrics: dict[str, Any], name: str) -> str:
        value, (low, high) = metrics[name], metrics["intervals"][name]
        return "-" if value is None else f"{value:.3f}" + ("" if low is None else f" ({low:.3f}-{high:.3f})")

    names = ("recall", "false_alarm_rate", "f1", "average_precision", "roc_auc")
    rows = [f"{record['pictures']} pictures; 95% intervals by group in brackets", ""]
    rows += [f"{name:<13} {cell(record, name)}" for name in record["intervals"]]
    rows += ["", f"{'label':<13} {'present':>7} {'absent':>7}  " + "".join(f"{name:<21}" for name in names)]
    for label, found in record["per_label"].items():
        counts = f"{found['hits'] + found['misses']:>7} {found['false_alarms'] + found['quiet']:>7}"
        rows.append(f"{printable(label):<13} {counts}  " + "".join(f"{cell(found, name):<21}" for name in names))
    return "\n".join(row.rstrip() for row in rows)
