"""CSV manifests: a column for each label, or one column of tags."""

import csv
import logging
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from emberwatch.core.errors import DataError
from emberwatch.core.labels import AT_RISK, FIRE, FIRE_SIGNS
from emberwatch.core.spreadsheet import as_text
from emberwatch.data.labelled import NO_FIRE_NAMES, SPLITS, Box, Dataset, Sample, from_sightings, letters, with_implied
from emberwatch.data.tables import read_table

MANIFEST_FILE, BOXES_FILE = "labels.csv", "boxes.csv"
CORNERS = ("x0", "y0", "x1", "y1")
_T = TypeVar("_T")
_Rows = list[tuple[str, dict[str, str]]]
_NOT_LABELS = {"path", "domain", "group", "split"}
_PATH_NAMES = dict.fromkeys(("file", "filename", "file name", "file_name", "image", "image_name", "picture"), "path")
_TAG_COLUMNS = ("tags", "labels", "label", "class")
_STANDARD = (FIRE, *FIRE_SIGNS, *AT_RISK)
# Spreadsheets write TRUE and FALSE in their own language.
_YES = "1 true yes y wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz doğru истина"
_NO = "0 false no n falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanliş yanlış ложь"
_WRITTEN = {True: "1", False: "0", None: ""}
_VALUES: dict[str, bool | None] = {
    **dict.fromkeys(f"{_YES} ja oui sí si sim".split(), True),
    **dict.fromkeys(f"{_NO} nein non nee não".split(), False),
    **dict.fromkeys(("", "?", "na", "n/a", "#n/a", "#nv", "#n/d", "nan", "null"), None),
}


def read_manifest(path: Path) -> Dataset:
    """Read a manifest, with the `boxes.csv` beside it."""
    boxes_path = path.with_name(BOXES_FILE)
    boxes = _read_boxes(boxes_path) if boxes_path.is_file() else {}
    samples: dict[Path, Sample] = {}
    rows = list(read_table(path, {"path"}, _PATH_NAMES))
    columns = [name for _, row in rows[:1] for name in row if name not in _NOT_LABELS]
    labels = tuple(name for name in columns if not _is_notes(name, rows))
    tag_column = None if labels else next((name for name in _TAG_COLUMNS if name in columns), None)
    for name in sorted(set(columns) - {*labels, tag_column}):
        logging.getLogger(__name__).warning("The column %r has no 1 or 0, so it is not taken as a label", name)
    tags = _tags([row[tag_column] for _, row in rows]) if tag_column else {}
    for place, row in rows:
        picture = resolve_path(path, row["path"])
        if not picture.is_file():
            advice = "" if row["path"].isascii() else "; if the name looks garbled, save the table as CSV UTF-8"
            raise DataError(f"{place}: there is no file {row['path']!r}{advice}")
        values = {name: label_value(row[name], f"{place}: {name}") for name in labels}
        known = with_implied({name: value for name, value in values.items() if value is not None}, labels, place)
        sample = Sample(
            path=picture,
            labels=dict.fromkeys(tags[row[tag_column]], True) if tag_column else known,
            group=row.get("group") or row["path"].replace("\\", "/"),
            domain=row.get("domain", ""),
            split=_choose(SPLITS, row.get("split") or "train", f"{place}: split", "train, val or test"),
            boxes=tuple(boxes.get(picture, ())),
        )
        for box in sample.boxes:
            if sample.labels.get(box.label) is False:
                raise DataError(f"{place}: {box.label} is 0, but {BOXES_FILE} has a {box.label} box for it")
        if samples.setdefault(picture, sample) != sample:
            raise DataError(f"{place}: {row['path']!r} is listed twice, with different values")
    if tag_column:
        return from_sightings(list(samples.values()))
    if samples and not labels:
        raise DataError(f"{path} has no label column")
    return Dataset(labels, tuple(samples.values()))


def _tags(cells: Iterable[str]) -> dict[str, list[str]]:
    """Each cell's tags. Where no cell has a separator, spaces divide words that are all labels themselves."""
    tags = {
        cell: [" ".join(tag.strip("[]'\" ").casefold().split()) for tag in re.split("[;,|]", cell)] for cell in cells
    }
    if all(len(found) == 1 for found in tags.values()):
        known = {*_STANDARD, *(tag for (tag,) in tags.values())}
        tags = {cell: tag.split() if set(tag.split()) <= known else [tag] for cell, (tag,) in tags.items()}
    nothing = {"none", *NO_FIRE_NAMES}
    return {cell: [t for t in found if t and letters(t) not in nothing] for cell, found in tags.items()}


def write_manifest(dataset: Dataset, folder: Path) -> Path:
    """Save `labels.csv` and, if there are boxes, `boxes.csv`. They name the pictures where those lie."""

    def write(name: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
        with (folder / name).open("x", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([map(as_text, header), *rows])

    def cell(sample: Sample) -> str:
        path = Path(os.path.relpath(sample.path, folder)).as_posix()
        return path if path == as_text(path) else f"./{path}"

    folder.mkdir(parents=True, exist_ok=True)
    rows = (
        [cell(s), as_text(s.domain), as_text(s.group), s.split, *(_WRITTEN[s.labels.get(n)] for n in dataset.labels)]
        for s in dataset.samples
    )
    write(MANIFEST_FILE, ("path", "domain", "group", "split", *dataset.labels), rows)
    if boxes := [[cell(s), as_text(box.label), *box.xyxy] for s in dataset.samples for box in s.boxes]:
        write(BOXES_FILE, ("path", "label", *CORNERS), boxes)
    return folder / MANIFEST_FILE


def label_value(cell: str, what: str) -> bool | None:
    """What a label's cell says: present, absent or unknown."""
    return _choose(_VALUES, _plain(cell), what, "1, 0 or empty")


def _plain(cell: str) -> str:
    """A number without its formatting, such as 1 for `1,00`."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        return cell


def _is_notes(name: str, rows: _Rows) -> bool:
    """Whether a column holds remarks: it has text, and never a yes or a no."""
    values = [_VALUES.get(_plain(row[name]).casefold(), "text") for _, row in rows]
    return name not in _STANDARD and "text" in values and set(values) <= {"text", None}


def _choose(options: Mapping[str, _T], cell: str, what: str, expected: str) -> _T:
    if cell.casefold() not in options:
        raise DataError(f"{what} is {cell!r}; expected {expected}")
    return options[cell.casefold()]


def resolve_path(table: Path, cell: str) -> Path:
    """The file that a cell names, from the folder of its table."""
    return Path(os.path.normpath(table.parent / cell.replace("\\", "/")))


def _read_boxes(path: Path) -> dict[Path, list[Box]]:
    boxes = defaultdict(list)
    for place, row in read_table(path, {"path", "label", *CORNERS}):
        boxes[resolve_path(path, row["path"])].append(Box(row["label"].casefold(), corners_of(row, place)))
    return boxes


def corners_of(row: Mapping[str, str], place: str) -> tuple[float, float, float, float]:
    """A row's box."""
    cells = [row.get(name, "") for name in CORNERS]
    try:
        x0, y0, x1, y1 = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        raise DataError(f"{place}: the corners {cells} are not all numbers") from None
    if not (x0 <= x1 and y0 <= y1 and math.isfinite(x0 + y0 + x1 + y1)):
        raise DataError(f"{place}: the corners {cells} are not left, top, right, bottom")
    return x0, y0, x1, y1
