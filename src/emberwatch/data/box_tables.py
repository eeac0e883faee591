"""Boxes in tables: the columns of their corners, and the `boxes.csv` beside a manifest."""

from collections import defaultdict
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.data.columns import PATH, Column
from emberwatch.data.labelled import Box, Corners
from emberwatch.data.table_paths import resolve_path
from emberwatch.data.tables import Row, Table, read_table

BOXES_FILE = "boxes.csv"
_PIXELS = ("pixels", "pixel", "px")
CORNER_COLUMNS = (
    Column("x0", ("x min", "left"), _PIXELS, usually_whole=True),
    Column("y0", ("y min", "top"), _PIXELS, usually_whole=True),
    Column("x1", ("x max", "right"), _PIXELS, usually_whole=True),
    Column("y1", ("y max", "bottom"), _PIXELS, usually_whole=True),
)
CORNERS = tuple(column.name for column in CORNER_COLUMNS)
_LABEL = Column("label", ("class",))


def read_boxes(path: Path) -> dict[Path, list[Box]]:
    """Each picture's boxes."""
    table = read_table(path, [PATH, _LABEL, *CORNER_COLUMNS])
    boxes = defaultdict(list)
    for row in table.rows:
        picture = resolve_path(path.parent, row[PATH.name])
        boxes[picture].append(Box(row[_LABEL.name].casefold(), corners_of(table, row)))
    return boxes


def corners_of(table: Table, row: Row) -> Corners:
    """A row's box."""
    lacking = [name for name in CORNERS if not row[name]]
    if lacking:
        raise DataError(f"{row.place}: the box has no {lacking[0]}; it needs all of {', '.join(CORNERS)}")
    x0, y0, x1, y1 = (table.number(row, column) for column in CORNER_COLUMNS)
    if x0 > x1 or y0 > y1:
        raise DataError(f"{row.place}: the corners {[row[name] for name in CORNERS]} are not left, top, right, bottom")
    return x0, y0, x1, y1
