"""Reading CSV manifests: a column for each label, or one column of tags."""

import logging
import os
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.data.box_tables import BOXES_FILE, read_boxes
from emberwatch.data.columns import PATH, Column
from emberwatch.data.label_values import STANDARD_LABELS, are_remarks, label_value, tags_by_cell
from emberwatch.data.labelled import SPLITS, Box, Dataset, Sample, from_sightings, with_implied
from emberwatch.data.table_paths import file_of
from emberwatch.data.tables import Row, Table, read_table

MANIFEST_FILE = "labels.csv"
_DESCRIBING = ("domain", "group", "split")
_TAGS = Column("tags", ("labels", "label", "class"))
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ManifestHeadings:
    """What a manifest's columns are for. One that it lacks has an empty heading."""

    labels: tuple[str, ...]
    tags: str
    domain: str
    group: str
    split: str


def read_manifest(path: Path) -> Dataset:
    """Read a manifest, with the `boxes.csv` beside it."""
    boxes_path = path.with_name(BOXES_FILE)
    boxes = read_boxes(boxes_path) if boxes_path.is_file() else {}
    table = read_table(path, [PATH])
    headings = _sort_headings(table)
    tags = tags_by_cell(row[headings.tags] for row in table.rows)
    samples: dict[Path, Sample] = {}
    for row in table.rows:
        picture = file_of(row, path.parent)
        known = dict.fromkeys(tags[row[headings.tags]], True) if headings.tags else _known_labels(row, headings.labels)
        sample = _sample(row, headings, picture, known, boxes.get(picture, ()))
        first = samples.setdefault(picture, sample)
        if first != sample:
            raise DataError(f"{row.place}: {row[PATH.name]!r} is listed twice, with different values")
    _warn_of_stray_boxes(boxes, headings.labels or [tag for found in tags.values() for tag in found])
    if headings.tags:
        return from_sightings(list(samples.values()))
    if samples and not headings.labels:
        raise DataError(f"{path} has no label column")
    return Dataset(headings.labels, tuple(samples.values()))


def _sort_headings(table: Table) -> _ManifestHeadings:
    """A column of yes and no is a label, under its heading as typed. Only the others are matched loosely."""
    labels = []
    unclaimed = []
    for heading in table.others:
        has_remarks = heading not in STANDARD_LABELS and are_remarks(row[heading] for row in table.rows)
        if has_remarks or heading in _DESCRIBING:
            unclaimed.append(heading)
        else:
            labels.append(heading)

    def claim(column: Column) -> str:
        for heading in column.find(unclaimed):
            unclaimed.remove(heading)
            return heading
        return ""

    domain, group, split = (claim(Column(name)) for name in _DESCRIBING)
    tags = "" if labels else claim(_TAGS)
    for heading in unclaimed:
        if not split:
            _check_is_no_split(table, heading)
        _log.warning("The column %r has no 1 or 0, so it is not taken as a label", heading)
    return _ManifestHeadings(tuple(labels), tags, domain, group, split)


def _check_is_no_split(table: Table, heading: str) -> None:
    """Ignoring a split that has another heading would put the test pictures into training."""
    filled = [row for row in table.rows if row[heading]]
    if not all(row[heading].casefold() in SPLITS for row in filled):
        return
    for row in filled:
        if SPLITS[row[heading].casefold()] != "train":
            raise DataError(
                f"{row.place}: the column {heading!r} has {row[heading]!r}, but only a column headed split keeps "
                "pictures out of training; rename it to split, or remove it"
            )


def _warn_of_stray_boxes(boxes: Mapping[Path, Sequence[Box]], labels: Sequence[str]) -> None:
    """Several manifests may share the boxes, so one that fits nothing here is no error. It is often a typing slip."""
    missing = [picture for picture in boxes if not os.path.isfile(picture)]
    if missing:
        _log.warning("%s has boxes for files that do not exist, such as %r", BOXES_FILE, str(missing[0]))
    boxed = {box.label for found in boxes.values() for box in found}
    for label in sorted(boxed.difference(labels, STANDARD_LABELS)):
        _log.warning("%s has boxes of %r, which is not a label of the manifest", BOXES_FILE, label)


def _known_labels(row: Row, labels: tuple[str, ...]) -> dict[str, bool]:
    values = {name: label_value(row, name) for name in labels}
    known = {name: value for name, value in values.items() if value is not None}
    return with_implied(known, labels, row.place)


def _sample(
    row: Row, headings: _ManifestHeadings, picture: Path, known: Mapping[str, bool], boxes: Sequence[Box]
) -> Sample:
    for box in boxes:
        if known.get(box.label) is False:
            raise DataError(f"{row.place}: {box.label} is 0, but {BOXES_FILE} has a {box.label} box for it")
    split = row[headings.split] or "train"
    if split.casefold() not in SPLITS:
        raise DataError(f"{row.place}: split is {split!r}; expected train, val or test")
    return Sample(
        path=picture,
        labels=known,
        group=_one_spelling(row[headings.group] or row[PATH.name].replace("\\", "/")),
        domain=_one_spelling(row[headings.domain]),
        split=SPLITS[split.casefold()],
        boxes=tuple(boxes),
    )


def _one_spelling(name: str) -> str:
    """Names that look the same are the same, or one group would be split between folds."""
    return " ".join(unicodedata.normalize("NFC", name).split())
