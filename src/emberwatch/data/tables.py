"""Reading CSV files the way spreadsheets save them and people type them."""

import csv
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.data.columns import Column
from emberwatch.data.numerals import COMMA, POINT, readings
from emberwatch.data.text_files import read_text

SEPARATORS = ",;\t|"
MAX_BYTES = 256 << 20
_TITLE_ROWS = 50
_Line = tuple[str, list[str]]
"""A line's place, for messages, and its cells."""


@dataclass(frozen=True)
class Row:
    """One row. `place` is its file and line, and `unheaded` has its cells in columns that have no heading."""

    place: str
    cells: Mapping[str, str]
    unheaded: Mapping[int, str]

    def __getitem__(self, name: str) -> str:
        """The cell, which is empty if the table has no such column."""
        return self.cells.get(name, "")


@dataclass(frozen=True)
class Table:
    """A table's rows. `columns` were asked for and go by their own names; `others` are headings in lower case."""

    separator: str
    columns: tuple[Column, ...]
    others: tuple[str, ...]
    rows: tuple[Row, ...]

    def number(self, row: Row, column: Column) -> float:
        """The number in a cell. One that could be read in two ways, such as `1,410`, is never guessed at."""
        cell = row[column.name]
        found = readings(column.without_unit(cell))
        if not found:
            raise DataError(f"{row.place}: {column.name} is {cell!r}; expected a number of {column.units[0]}")
        smaller = min(found.values(), key=abs)
        larger = max(found.values(), key=abs)
        if smaller == larger:
            return larger
        mark = self._decimal_mark(cell, column)
        if mark is None:
            raise DataError(
                f"{row.place}: {column.name} is {cell!r}, which could be {larger:.0f} or {smaller:g}; "
                f"write {larger:.0f}, or {smaller:.4f} if it is the fraction"
            )
        return found[mark]

    def _decimal_mark(self, cell: str, column: Column) -> str | None:
        """The decimal mark of a cell that fits both: that of the other numbers, or else of the separator."""
        if len(self._marks_shown) == 1:
            return next(iter(self._marks_shown))
        # The separator only ever confirms a decimal mark. Thousands are not inferred from it, since some
        # programs put commas both between cells and in fractions, and others write points between semicolons.
        if self.separator == "," and POINT in cell:
            return POINT
        if self.separator == ";" and COMMA in cell and not column.usually_whole:
            return COMMA
        return None

    @cached_property
    def _marks_shown(self) -> set[str]:
        """The decimal marks of the numbers that fit only one."""
        marks: set[str] = set()
        numeric = [column for column in self.columns if column.units]
        for row, column in itertools.product(self.rows, numeric):
            found = readings(column.without_unit(row[column.name]))
            if len(found) == 1:
                marks.update(found)
        return marks


def read_table(path: Path, required: Sequence[Column], optional: Sequence[Column] = ()) -> Table:
    """Read a table. Its header is the first row that names every required column, so a title above it is skipped."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
        text = read_text(path)
        for separator in SEPARATORS:
            lines = _lines(text, separator, path)
            for place, cells in itertools.islice(lines, _TITLE_ROWS + 1):
                headings = [cell.casefold() for cell in cells]
                if all(column.find(headings) for column in required):
                    return _table((place, headings), lines, separator, [*required, *optional])
    except (OSError, csv.Error) as error:
        raise DataError(f"cannot read {path}: {error}") from error
    if "\0" in text:
        raise DataError(f"{path} is not a table in plain text; save it as CSV UTF-8")
    raise DataError(f"{path} has no header row with the columns {', '.join(column.name for column in required)}")


def _lines(text: str, separator: str, path: Path) -> Iterator[_Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield f"{path}, line {reader.line_num}", [cell.strip() for cell in cells]


def _table(header: _Line, lines: Iterator[_Line], separator: str, wanted: Sequence[Column]) -> Table:
    headings = header[1]
    columns = _columns_by_heading(header, wanted)
    names = [columns[heading].name if heading in columns else heading for heading in headings]
    rows = []
    for place, cells in lines:
        if any(cells[len(names) :]):
            raise DataError(f"{place}: more cells than the header has columns; quote a cell that has {separator!r}")
        repeats_header = [cell.casefold() for cell in cells] == headings
        if repeats_header or not any(cells):
            continue
        pairs = list(zip(names, cells, strict=False))
        named = {name: cell for name, cell in pairs if name}
        unheaded = {number: cell for number, (name, cell) in enumerate(pairs, start=1) if cell and not name}
        rows.append(Row(place, named, unheaded))
    others = tuple(heading for heading in headings if heading and heading not in columns)
    return Table(separator, tuple(columns.values()), others, tuple(rows))


def _columns_by_heading(header: _Line, wanted: Sequence[Column]) -> dict[str, Column]:
    place, headings = header
    for heading in filter(None, headings):
        if headings.count(heading) > 1:
            raise DataError(f"{place}: the header has the column {heading!r} twice")
    columns = {}
    for column in wanted:
        found = column.find(headings)
        if len(found) > 1:
            raise DataError(f"{place}: both {found[0]!r} and {found[1]!r} could be {column.name}; rename one")
        for heading in found:
            unit = column.foreign_unit(heading)
            if unit:
                raise DataError(f"{place}: the column {heading!r} is in {unit!r}; give it in {column.units[0]}")
            columns[heading] = column
    return columns
