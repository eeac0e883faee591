"""Saving a dataset as a manifest."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.core.spreadsheet import as_text
from emberwatch.core.text import printable
from emberwatch.data.box_tables import BOXES_FILE, CORNERS
from emberwatch.data.labelled import Dataset
from emberwatch.data.manifest import MANIFEST_FILE

_WRITTEN = {True: "1", False: "0", None: ""}


def write_manifest(dataset: Dataset, folder: Path) -> Path:
    """Save `labels.csv` and, if there are boxes, `boxes.csv`. They name the pictures where those lie."""
    label_rows = []
    box_rows = []
    for sample in dataset.samples:
        path = _path_cell(sample.path, folder)
        values = [_WRITTEN[sample.labels.get(name)] for name in dataset.labels]
        label_rows.append([path, as_text(sample.domain), as_text(sample.group), sample.split, *values])
        box_rows += [[path, as_text(box.label), *box.xyxy] for box in sample.boxes]
    files = {MANIFEST_FILE: _csv(["path", "domain", "group", "split", *dataset.labels], label_rows)}
    if box_rows:
        files[BOXES_FILE] = _csv(["path", "label", *CORNERS], box_rows)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with (folder / name).open("xb") as file:
            file.write(content)
    return folder / MANIFEST_FILE


def _path_cell(picture: Path, folder: Path) -> str:
    """A path that a spreadsheet would run as a formula gets `./`, which leaves it the same path."""
    path = Path(os.path.relpath(picture, folder)).as_posix()
    return path if path == as_text(path) else f"./{path}"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """The table in UTF-8, with the mark by which Excel knows that."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, header))
    writer.writerows(rows)
    try:
        return text.getvalue().encode("utf-8-sig")
    except UnicodeEncodeError as error:
        line_start = error.object.rfind("\n", 0, error.start) + 1
        line = error.object[line_start:].splitlines()[0]
        raise DataError(f"a name is not valid Unicode; rename its file or folder: {printable(line)}") from error
