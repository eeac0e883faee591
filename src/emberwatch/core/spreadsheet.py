"""Keeping text as text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from emberwatch.core.text import printable


def as_text(cell: str) -> str:
    """The cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def csv_line(cells: Iterable[object]) -> str:
    """One CSV row. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    line = io.StringIO()
    texts = (as_text(printable(cell)) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(line, lineterminator="\n").writerow(texts)
    return line.getvalue()
