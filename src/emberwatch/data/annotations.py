"""Datasets of boxes: YOLO, Pascal VOC and COCO. A picture shows the labels that it has boxes of, and no others."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml

from emberwatch.core.errors import DataError, why_unreadable
from emberwatch.data.labelled import SPLITS, Box, Dataset, Sample, from_sightings, label_name, split_named_in
from emberwatch.data.text_files import read_text
from emberwatch.media.files import PICTURE_SUFFIXES, walk
from emberwatch.media.pictures import opened, upright_size

_VOC_EDGES = ("xmin", "ymin", "xmax", "ymax")
_log = logging.getLogger(__name__)


def read_annotated(root: Path, pictures: Sequence[Path]) -> Dataset | None:
    """The dataset in a folder, or None if the folder holds no boxes in any of the three forms."""
    files = list(walk(root, {".json", ".xml", ".yaml", ".yml", ".names", ".txt"}))
    coco_files = _holding(files, ".json", b'"categories"')
    if coco_files:
        return read_coco(coco_files, root)
    voc_files = _holding(files, ".xml", b"<annotation")
    if voc_files:
        return _read_voc(voc_files, root, pictures)
    for file in files:
        classes = _yolo_classes(file)
        if classes:
            return _read_yolo(classes, root, pictures)
    if any(_yolo_file(picture, root).is_file() for picture in pictures):
        raise DataError(f"{root} looks like YOLO boxes, but has no data.yaml or classes.txt that names the classes")
    return None


def _holding(files: Sequence[Path], suffix: str, word: bytes) -> list[Path]:
    """The files of one kind that have an ASCII word, between whose letters UTF-16 puts zeros."""
    return [file for file in files if file.suffix.lower() == suffix and word in file.read_bytes().replace(b"\0", b"")]


@contextmanager
def _reading(place: Path | str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: {error} is missing, or is no known class") from error
    except (ValueError, TypeError, AttributeError, LookupError, yaml.YAMLError, ElementTree.ParseError) as error:
        raise DataError(f"{place}: {error}") from error


def _box(label: object, corners: Sequence[float]) -> Box:
    x0, y0, x1, y1 = map(float, corners)
    if not (x0 <= x1 and y0 <= y1 and np.isfinite(corners).all()):
        raise ValueError(f"the corners {[x0, y0, x1, y1]} are not left, top, right, bottom")
    return Box(label_name(str(label)), (x0, y0, x1, y1))


def _sample(picture: Path, boxes: Sequence[Box], split: str) -> Sample:
    # Roboflow's varied copies of one picture differ only after `.rf.`, and belong in one fold.
    group = picture.name.partition(".rf.")[0]
    return Sample(picture, {box.label: True for box in boxes}, group, split=split, boxes=tuple(boxes))


class _PictureFinder:
    """Finds the picture that an annotation names, wherever in the dataset it lies."""

    def __init__(self, pictures: Sequence[Path]) -> None:
        self._by_stem = defaultdict(list)
        for picture in pictures:
            self._by_stem[picture.stem.casefold()].append(picture)

    def find(self, annotation: Path, *names: str) -> Path:
        """Of namesakes, the one whose path has most in common with the annotation's."""
        for name in names:
            named = Path(name.replace("\\", "/"))
            namesakes = self._by_stem[named.stem.casefold()]
            if not namesakes:
                continue
            hints = {*annotation.parent.parts, *_words(annotation.stem), *named.parts}
            likeness = [_likeness(picture, hints) for picture in namesakes]
            best = max(likeness)
            if likeness.count(best) > 1:
                raise DataError(f"{annotation}: {named.name!r} could be any of {', '.join(map(str, namesakes))}")
            return namesakes[likeness.index(best)]
        raise DataError(f"{annotation}: there is no picture {names[-1]!r}")


def _likeness(picture: Path, hints: set[str]) -> int:
    shared = len(hints.intersection(picture.parts))
    is_voc_mask = "Segmentation" in picture.parent.name
    return shared - 1 if is_voc_mask else shared


def _words(stem: str) -> list[str]:
    return re.split("[_.-]", stem)


def read_coco(files: Sequence[Path], root: Path) -> Dataset:
    """COCO files, whose pictures lie anywhere below `root`."""
    finder = _PictureFinder(list(walk(root, PICTURE_SUFFIXES)))
    samples: dict[Path, Sample] = {}
    for file in files:
        split = split_named_in([*_words(file.stem), *file.relative_to(root).parts[:-1]])
        with _reading(file):
            content = json.loads(read_text(file))
            names = {category["id"]: category["name"] for category in content["categories"]}
            boxes = defaultdict(list)
            for entry in content["annotations"]:
                x, y, width, height = entry["bbox"]
                boxes[entry["image_id"]].append(_box(names[entry["category_id"]], (x, y, x + width, y + height)))
            for image in content["images"]:
                picture = finder.find(file, image["file_name"])
                samples.setdefault(picture, _sample(picture, boxes[image["id"]], split))
    return from_sightings(list(samples.values()))


def _read_voc(files: Sequence[Path], root: Path, pictures: Sequence[Path]) -> Dataset:
    listed_splits = _voc_splits(root)
    finder = _PictureFinder(pictures)
    samples = []
    for file in files:
        with _reading(file):
            annotation = _parse_xml(file)
            boxes = [_voc_box(thing) for thing in annotation.findall("object")]
        picture = finder.find(file, file.name, annotation.findtext("filename") or file.stem)
        split = listed_splits.get(file.stem) or split_named_in(file.relative_to(root).parts)
        samples.append(_sample(picture, boxes, split))
    unlabelled = len(pictures) - len(samples)
    if unlabelled > 0:
        _log.warning("%d pictures have no XML file, so their labels are unknown and they are left out", unlabelled)
    return from_sightings(samples)


def _voc_splits(root: Path) -> dict[str, str]:
    """The split of each picture that is listed in one, by its name without the suffix."""
    splits: dict[str, str] = {}
    for file in root.glob("**/ImageSets/Main/*.txt"):
        if file.stem in SPLITS:
            splits |= dict.fromkeys(read_text(file).split(), SPLITS[file.stem])
    return splits


def _parse_xml(file: Path) -> ElementTree.Element:
    """Valid UTF-8 is read as that, whatever the file declares. Any other file is read as it declares."""
    content = file.read_bytes()
    try:
        return ElementTree.fromstring(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return ElementTree.fromstring(content)


def _voc_box(thing: ElementTree.Element) -> Box:
    edges = [thing.findtext(f"bndbox/{edge}", "") for edge in _VOC_EDGES]
    return _box(thing.findtext("name", ""), [_written_by_program(edge) for edge in edges])


def _written_by_program(number: str) -> float:
    """Labelling programs may use their language's decimal comma, but never mark thousands."""
    return float(number.replace(",", "."))


def _yolo_classes(file: Path) -> dict[float, str]:
    """The names of the classes by their numbers, if this is the file that has them."""
    if file.suffix.lower() == ".names" or file.name.lower() == "classes.txt":
        return dict(enumerate(read_text(file).splitlines()))
    if file.suffix.lower() not in (".yaml", ".yml"):
        return {}
    with _reading(file):
        settings = dict(yaml.safe_load(read_text(file)) or {})
        names = settings.get("names") or {}
        return names if isinstance(names, dict) else dict(enumerate(names))


def _yolo_file(picture: Path, root: Path) -> Path:
    """The picture's boxes are in a `labels` folder that mirrors `images`, or else beside it."""
    parts = ["labels" if part.casefold() == "images" else part for part in picture.relative_to(root).parts]
    apart = root.joinpath(*parts).with_suffix(".txt")
    return apart if apart.is_file() else picture.with_suffix(".txt")


def _read_yolo(classes: Mapping[float, str], root: Path, pictures: Sequence[Path]) -> Dataset:
    samples = []
    for picture in pictures:
        boxes = _yolo_boxes(classes, _yolo_file(picture, root))
        sample = _sample(picture, boxes, split_named_in(picture.relative_to(root).parts[:-1]))
        samples.append(replace(sample, boxes=_in_pixels(boxes, picture)))
    return from_sightings(samples)


def _yolo_boxes(classes: Mapping[float, str], file: Path) -> list[Box]:
    """A file's boxes, as shares of the picture. As in YOLO itself, a picture without a file shows nothing."""
    if not file.is_file():
        return []
    boxes = []
    for line_number, line in enumerate(read_text(file).splitlines(), start=1):
        if line.strip():
            with _reading(f"{file}, line {line_number}"):
                class_number, *shares = map(_written_by_program, line.split())
                corners = _yolo_corners(shares)
                boxes.append(_box(classes[class_number], corners))
    return boxes


def _yolo_corners(shares: Sequence[float]) -> list[float]:
    """The corners around a centre and a size, or around the points of an outline."""
    are_pairs = len(shares) >= 4 and len(shares) % 2 == 0
    if not are_pairs or not all(-0.5 <= share <= 1.5 for share in shares):
        raise ValueError("expected a class, then x, y, width and height as shares from 0 to 1")
    points = np.reshape(shares, (-1, 2))
    if len(points) == 2:
        centre, size = points
        points = np.array([centre - size / 2, centre + size / 2])
    return np.concatenate([points.min(axis=0), points.max(axis=0)]).clip(0, 1).tolist()


def _in_pixels(boxes: Sequence[Box], picture: Path) -> tuple[Box, ...]:
    """A picture that cannot be read keeps only its labels. As in any dataset, the job that needs it names it."""
    if not boxes:
        return ()
    try:
        with opened(picture) as image:
            scale = np.tile(upright_size(image), 2)
    except Exception as error:
        _log.warning("The boxes of %r are left out: %s", str(picture), why_unreadable(error))
        return ()
    return tuple(_box(box.label, (scale * box.xyxy).round(2).tolist()) for box in boxes)
