"""Reading CSV files the way spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Set
from pathlib import Path

import charset_normalizer

from emberwatch.errors import DataError

SEPARATORS = ",;\t|"
MAX_BYTES = 256 << 20
_TITLE_ROWS = 50
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_table(path: Path, required: Set[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place, for messages, and its cells by lower-case column name.

    The header is the first row that names every required column, so a title above it is skipped.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
        text = str(charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best() or "")
        yield from _rows(text, path, required)
    except (OSError, csv.Error) as error:
        raise DataError(f"cannot read {path}: {error}") from error


def _rows(text: str, path: Path, required: Set[str]) -> Iterator[tuple[str, dict[str, str]]]:
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for row in reader:
            header = [cell.strip().casefold() for cell in row]
            if required <= set(header) or reader.line_num > _TITLE_ROWS:
                break
        else:
            continue
        if not required <= set(header):
            continue
        if twice := sorted({name for name in header if name and header.count(name) > 1}):
            raise DataError(f"{path} has the column {twice[0]!r} twice")
        for row in reader:
            place = f"{path}, line {reader.line_num}"
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise DataError(f"{place}: more cells than the header has columns")
            if any(cells) and [cell.casefold() for cell in cells] != header:
                cells += [""] * (len(header) - len(cells))
                yield place, {name: cell for name, cell in zip(header, cells, strict=False) if name}
        return
    raise DataError(f"{path} has no header row with the columns {', '.join(sorted(required))}")
