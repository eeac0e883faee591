"""Results as a stream of lines: a table to read, JSON Lines or CSV."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure, Result
from emberwatch.core.spreadsheet import csv_line
from emberwatch.core.text import frame_name, printable


class Format(StrEnum):
    """The forms in which `scan` prints."""

    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


@dataclass(frozen=True)
class Lines:
    """A header, which may be empty, and the way to write each result. Every line ends in a newline."""

    header: str
    line: Callable[[Result | Failure], str]


def lines(form: Format, labels: Sequence[str]) -> Lines:
    """The lines of one format, for a model with these labels."""
    if form is Format.JSONL:
        return Lines("", json_line)
    if form is Format.CSV:
        columns = [
            "source",
            "time_s",
            "width",
            "height",
            "verdict",
            *labels,
            "labels",
            "regions",
            "cannot_see",
            "error",
        ]
        return Lines(csv_line(columns), lambda result: csv_line(_csv_cells(result, labels)))
    header = _table_line("verdict", [f"{printable(name)} " for name in labels], "source", labels)
    return Lines(header, lambda result: _table_row(result, labels))


def json_line(result: Result | Failure) -> str:
    """One line of JSON Lines."""
    return json.dumps(result.to_record()) + "\n"


def _csv_cells(result: Result | Failure, labels: Sequence[str]) -> list[object]:
    if isinstance(result, Failure):
        return [result.source, None, None, None, "unreadable", *[None] * (len(labels) + 3), result.error]
    separator = "; " if any(" " in name for name in labels) else " "
    return [
        *(result.source, result.time_s, result.width, result.height, result.verdict),
        *(result.scores[name] for name in labels),
        *(separator.join(result.labels), json.dumps(result.to_record()["regions"]), result.cannot_see, None),
    ]


def _table_row(result: Result | Failure, labels: Sequence[str]) -> str:
    if isinstance(result, Failure):
        return _table_line("UNREADABLE", [""] * len(labels), printable(f"{result.source}: {result.error}"), labels)
    source = frame_name(result) + (f": {result.cannot_see}" if result.cannot_see else "")
    scores = [f"{result.scores[name]:.2f}{'*' if name in result.labels else ' '}" for name in labels]
    urgent = FIRE in result.labels or result.cannot_see
    return _table_line(result.verdict.upper() if urgent else result.verdict, scores, source, labels)


def _table_line(verdict: str, cells: Sequence[str], source: str, labels: Sequence[str]) -> str:
    columns = (cell.rjust(max(len(name), 4) + 1) for cell, name in zip(cells, labels, strict=True))
    return f"{verdict:<{10 if FIRE in labels else 16}} {' '.join(columns)}  {source}\n"
