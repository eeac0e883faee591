"""Reading CSV files the way spreadsheets save them."""

import csv
import io
import locale
import os
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

import charset_normalizer

from emberwatch.core.errors import DataError

SEPARATORS = ",;\t|"
MAX_BYTES = 256 << 20
_TITLE_ROWS = 50
_CODE_PAGE = locale.getencoding() if os.name == "nt" else "cp1252"


def read_table(path: Path, required: Set[str], aliases: Mapping[str, str] = {}) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place, for messages, and its cells by lower-case column name.

    The header is the first row that names every required column, so a title above it is skipped.
    `aliases` are other names for required columns.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
        yield from _rows(read_text(path), path, required, aliases)
    except (OSError, csv.Error) as error:
        raise DataError(f"cannot read {path}: {error}") from error


def read_text(path: Path) -> str:
    """A file that a user saved, in Unicode or in the code page of this machine's spreadsheets."""
    reading = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", _CODE_PAGE]).best()
    if reading is None:
        raise DataError(f"{path} is not text in UTF-8, UTF-16 or {_CODE_PAGE}; save it as CSV UTF-8")
    return str(reading)


def _rows(
    text: str, path: Path, required: Set[str], aliases: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for row in reader:
            header = typed = [cell.strip().casefold() for cell in row]
            if not required <= set(header):
                header = [aliases.get(name, name) for name in typed]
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
            if any(cells) and [cell.casefold() for cell in cells] != typed:
                cells += [""] * (len(header) - len(cells))
                yield place, {name: cell for name, cell in zip(header, cells, strict=False) if name}
        return
    raise DataError(f"{path} has no header row with the columns {', '.join(sorted(required))}")
