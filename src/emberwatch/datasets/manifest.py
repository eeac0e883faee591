"""The labelled dataset, and its two sources: a CSV manifest and class folders."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from emberwatch.datasets.tables import read_table
from emberwatch.errors import DataError
from emberwatch.media.files import PICTURE_SUFFIXES, walk
from emberwatch.results import AT_RISK, FIRE, FIRE_SIGNS

BOXES_FILE = "boxes.csv"
_T = TypeVar("_T")
_NOT_LABELS = {"path", "domain", "group", "split"}
_SPLITS = {"": "train", "train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")
_VALUES: dict[str, bool | None] = {
    **dict.fromkeys(("1", "true", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "no", "n"), False),
    **dict.fromkeys(("", "?", "na", "n/a", "#n/a", "nan", "null"), None),
}
_NO_FIRE_FOLDERS = {"nofire", "nonfire", "notfire"}


@dataclass(frozen=True)
class Box:
    """Where a label is, in pixels of the upright picture."""

    label: str
    xyxy: tuple[float, float, float, float]


@dataclass(frozen=True)
class Sample:
    """One labelled picture. A label that `labels` lacks is unknown, not absent."""

    path: Path
    labels: Mapping[str, bool]
    group: str
    domain: str = ""
    split: str = "train"
    boxes: tuple[Box, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Dataset:
    """Labelled pictures, and the label names in the order of their columns."""

    labels: tuple[str, ...]
    samples: tuple[Sample, ...] = field(repr=False)

    def where(self, keep: Callable[[Sample], bool]) -> "Dataset":
        """The samples that `keep` accepts."""
        return replace(self, samples=tuple(filter(keep, self.samples)))

    def truth(self, label: str) -> NDArray[np.float32]:
        """1, 0 or NaN (unknown) for each sample."""
        return np.array([sample.labels.get(label, np.nan) for sample in self.samples], np.float32)


def load_dataset(data: str | os.PathLike[str] | Dataset) -> Dataset:
    """Read a CSV manifest, with the `boxes.csv` beside it, or a folder of class folders."""
    if isinstance(data, Dataset):
        return data
    path = Path(data)
    dataset = _read_folders(path) if path.is_dir() else _read_manifest(path)
    if not dataset.samples:
        raise DataError(f"{path} holds no labelled pictures")
    return dataset


def _read_manifest(path: Path) -> Dataset:
    boxes_path = path.with_name(BOXES_FILE)
    boxes = _read_boxes(boxes_path) if boxes_path.is_file() else {}
    samples: dict[Path, Sample] = {}
    rows = list(read_table(path, {"path"}))
    labels = tuple(name for _, row in rows[:1] for name in row if name not in _NOT_LABELS and not _is_notes(name, rows))
    for place, row in rows:
        picture = resolve_path(path, row["path"])
        if not picture.is_file():
            raise DataError(f"{place}: there is no file {row['path']!r}")
        values = {name: label_value(row[name], f"{place}: {name}") for name in labels}
        sample = Sample(
            path=picture,
            labels=_with_implied({name: value for name, value in values.items() if value is not None}, labels, place),
            group=row.get("group") or row["path"].replace("\\", "/"),
            domain=row.get("domain", ""),
            split=_choose(_SPLITS, row.get("split", ""), f"{place}: split", "train, val or test"),
            boxes=tuple(boxes.get(picture, ())),
        )
        for box in sample.boxes:
            if sample.labels.get(box.label) is False:
                raise DataError(f"{place}: {box.label} is 0, but {BOXES_FILE} has a {box.label} box for it")
        if samples.setdefault(picture, sample) != sample:
            raise DataError(f"{place}: {row['path']!r} is listed twice, with different values")
    if samples and not labels:
        raise DataError(f"{path} has no label column")
    return Dataset(labels, tuple(samples.values()))


def label_value(cell: str, what: str) -> bool | None:
    """What a label's cell says: present, absent or unknown."""
    return _choose(_VALUES, _plain(cell), what, "1, 0 or empty")


def _plain(cell: str) -> str:
    """A number without its formatting, such as 1 for `1,00`."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        return cell


def _is_notes(name: str, rows: list[tuple[str, dict[str, str]]]) -> bool:
    """Whether a column holds remarks: it has text, and never a yes or a no."""
    values = [_VALUES.get(_plain(row[name]).casefold(), "text") for _, row in rows]
    notes = name not in (FIRE, *FIRE_SIGNS, *AT_RISK) and "text" in values and set(values) <= {"text", None}
    if notes:
        logging.getLogger(__name__).warning("The column %r has no 1 or 0, so it is not taken as a label", name)
    return notes


def _choose(options: Mapping[str, _T], cell: str, what: str, expected: str) -> _T:
    if cell.casefold() not in options:
        raise DataError(f"{what} is {cell!r}; expected {expected}")
    return options[cell.casefold()]


def _with_implied(known: dict[str, bool], labels: tuple[str, ...], place: str) -> dict[str, bool]:
    """Fill in what follows from fire meaning flame or smoke."""
    signs = [name for name in FIRE_SIGNS if name in labels]
    implied: dict[str, bool] = {}
    if any(known.get(name) for name in signs):
        implied[FIRE] = True
    elif all(known.get(name) is False for name in FIRE_SIGNS):
        implied[FIRE] = False
    elif known.get(FIRE) is False:
        implied = dict.fromkeys(signs, False)
    if any(known.get(name, value) != value for name, value in implied.items()):
        raise DataError(f"{place}: fire must be 1 exactly when flame or smoke is")
    return known | implied


def resolve_path(table: Path, cell: str) -> Path:
    """The file that a cell names, from the folder of its table."""
    return Path(os.path.normpath(table.parent / cell.replace("\\", "/")))


def _read_boxes(path: Path) -> dict[Path, list[Box]]:
    corners = ("x0", "y0", "x1", "y1")
    boxes = defaultdict(list)
    for place, row in read_table(path, {"path", "label", *corners}):
        cells = [row[name] for name in corners]
        try:
            x0, y0, x1, y1 = (float(cell.replace(",", ".")) for cell in cells)
        except ValueError:
            raise DataError(f"{place}: the corners {cells} are not all numbers") from None
        if not (x0 <= x1 and y0 <= y1 and math.isfinite(x0 + y0 + x1 + y1)):
            raise DataError(f"{place}: the corners {cells} are not left, top, right, bottom")
        boxes[resolve_path(path, row["path"])].append(Box(row["label"].casefold(), (x0, y0, x1, y1)))
    return boxes


def _read_folders(root: Path) -> Dataset:
    """Label each picture by the `fire` or `no_fire` folder that it lies in, at any depth."""
    samples = []
    for picture in walk(root, PICTURE_SUFFIXES):
        folders = ["".join(filter(str.isalpha, part)).casefold() for part in picture.relative_to(root).parts[:-1]]
        classes = [name for name in folders if name == FIRE or name in _NO_FIRE_FOLDERS]
        if not classes:
            raise DataError(f"{picture} is in neither a 'fire' nor a 'no_fire' folder")
        split = next((_SPLITS[name] for name in folders if name and name in _SPLITS), "train")
        samples.append(Sample(picture, {FIRE: classes[-1] == FIRE}, picture.relative_to(root).as_posix(), split=split))
    return Dataset((FIRE,), tuple(samples))


def check_learnable(dataset: Dataset, labels: Iterable[str]) -> None:
    """Refuse a label that lacks pictures with it, or without it."""
    for name in labels:
        for value, side in ((1, "with"), (0, "without")):
            if not (dataset.truth(name) == value).any():
                raise DataError(f"the label {name!r} cannot be learnt: there is no training picture {side} it")
