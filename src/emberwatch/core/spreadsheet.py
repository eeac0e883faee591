"""Keeping text as text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from emberwatch.core.text import printable

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
"""Control characters, line breaks and bytes that are no text. All else stays, so that a name still finds its file."""


def as_text(cell: str) -> str:
    """The cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def csv_line(cells: Iterable[object]) -> str:
    """One CSV row. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_safe, cells))
    return line.getvalue()


def _safe(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return as_text(_UNSAFE.sub(lambda match: printable(match[0]), cell))
