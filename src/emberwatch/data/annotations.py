"""Datasets of boxes: YOLO, Pascal VOC and COCO. A picture shows the labels that it has boxes of, and no others."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml

from emberwatch.core.errors import DataError, MediaError
from emberwatch.data.labelled import SPLITS, Box, Dataset, Sample, from_sightings, split_named_in
from emberwatch.data.tables import read_text
from emberwatch.media.files import PICTURE_SUFFIXES, walk
from emberwatch.media.pictures import opened, upright_size

_log = logging.getLogger(__name__)


def read_annotated(root: Path, pictures: Sequence[Path]) -> Dataset | None:
    """The dataset in a folder, or None if the folder holds no boxes in any of the three forms."""
    files = list(walk(root, {".json", ".xml", ".yaml", ".yml", ".names", ".txt"}))
    if found := [f for f in files if f.suffix.lower() == ".json" and b'"categories"' in f.read_bytes()]:
        return read_coco(found, root)
    if found := [f for f in files if f.suffix.lower() == ".xml" and b"<annotation" in f.read_bytes()]:
        return _read_voc(found, root, pictures)
    for file in files:
        if file.suffix.lower() == ".names" or file.name.lower() == "classes.txt":
            return _read_yolo(dict(enumerate(read_text(file).splitlines())), root, pictures)
        if file.suffix.lower() in (".yaml", ".yml"):
            with _reading(file):
                names = dict(yaml.safe_load(read_text(file)) or {}).get("names")
            if names:
                return _read_yolo(names if isinstance(names, dict) else dict(enumerate(names)), root, pictures)
    if any(_yolo_file(picture, root).is_file() for picture in pictures):
        raise DataError(f"{root} looks like YOLO boxes, but has no data.yaml or classes.txt that names the classes")
    return None


@contextmanager
def _reading(place: Path | str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: {error} is missing, or is no known class") from error
    except (ValueError, TypeError, MediaError, yaml.YAMLError, ElementTree.ParseError) as error:
        raise DataError(f"{place}: {error}") from error


def _box(label: object, corners: Sequence[float]) -> Box:
    x0, y0, x1, y1 = map(float, corners)
    if not (x0 <= x1 and y0 <= y1 and np.isfinite(corners).all()):
        raise ValueError(f"the corners {[x0, y0, x1, y1]} are not left, top, right, bottom")
    return Box(" ".join(str(label).casefold().split()), (x0, y0, x1, y1))


def _sample(picture: Path, boxes: Sequence[Box], split: str) -> Sample:
    # Roboflow's varied copies of one picture differ only after `.rf.`, and belong in one fold.
    group = picture.name.partition(".rf.")[0]
    return Sample(picture, {box.label: True for box in boxes}, group, split=split, boxes=tuple(boxes))


class _Finder:
    """Finds the picture that an annotation names, wherever in the dataset it lies."""

    def __init__(self, pictures: Sequence[Path]) -> None:
        self._by_stem = defaultdict(list)
        for picture in pictures:
            self._by_stem[picture.stem.casefold()].append(picture)

    def find(self, annotation: Path, *names: str) -> Path:
        """Of namesakes, the one whose path has most in common with the annotation's."""
        for name in map(Path, (name.replace("\\", "/") for name in names)):
            hints = {*annotation.parent.parts, *re.split("[_.-]", annotation.stem), *name.parts}
            found = self._by_stem[name.stem.casefold()]
            likeness = [len(hints & set(path.parts)) - ("Segmentation" in path.parent.name) for path in found]
            if found and likeness.count(max(likeness)) > 1:
                raise DataError(f"{annotation}: {name.name!r} could be any of {', '.join(map(str, found))}")
            if found:
                return found[likeness.index(max(likeness))]
        raise DataError(f"{annotation}: there is no picture {names[-1]!r}")


def read_coco(files: Sequence[Path], root: Path) -> Dataset:
    """COCO files, whose pictures lie anywhere below `root`."""
    finder, samples = _Finder(list(walk(root, PICTURE_SUFFIXES))), dict[Path, Sample]()
    for file in files:
        with _reading(file):
            content, boxes = json.loads(file.read_bytes()), defaultdict(list)
            names = {category["id"]: category["name"] for category in content["categories"]}
            for entry in content["annotations"]:
                x, y, width, height = entry["bbox"]
                boxes[entry["image_id"]].append(_box(names[entry["category_id"]], (x, y, x + width, y + height)))
            split = split_named_in([*re.split("[_.-]", file.stem), *file.relative_to(root).parts[:-1]])
            for image in content["images"]:
                picture = finder.find(file, image["file_name"])
                samples.setdefault(picture, _sample(picture, boxes[image["id"]], split))
    return from_sightings(list(samples.values()))


def _read_voc(files: Sequence[Path], root: Path, pictures: Sequence[Path]) -> Dataset:
    listed = {
        stem: SPLITS[file.stem]
        for file in root.glob("**/ImageSets/Main/*.txt")
        if file.stem in SPLITS
        for stem in read_text(file).split()
    }
    finder, samples = _Finder(pictures), []
    for file in files:
        with _reading(file):
            tree, boxes = ElementTree.parse(file), []
            for thing in tree.findall("object"):
                corners = [thing.findtext(f"bndbox/{edge}", "") for edge in ("xmin", "ymin", "xmax", "ymax")]
                boxes.append(_box(thing.findtext("name", ""), [float(edge.replace(",", ".")) for edge in corners]))
        picture = finder.find(file, file.name, tree.findtext("filename") or file.stem)
        samples.append(_sample(picture, boxes, listed.get(file.stem) or split_named_in(file.relative_to(root).parts)))
    if (others := len(pictures) - len(samples)) > 0:
        _log.warning("%d pictures have no XML file, so their labels are unknown and they are left out", others)
    return from_sightings(samples)


def _yolo_file(picture: Path, root: Path) -> Path:
    parts = ["labels" if part.casefold() == "images" else part for part in picture.relative_to(root).parts]
    apart = root.joinpath(*parts).with_suffix(".txt")
    return apart if apart.is_file() else picture.with_suffix(".txt")


def _read_yolo(names: dict[int, str], root: Path, pictures: Sequence[Path]) -> Dataset:
    """As in YOLO itself, a picture without a file of boxes shows nothing."""
    samples = []
    for picture in pictures:
        file, boxes = _yolo_file(picture, root), []
        with _reading(picture), opened(picture) as image:
            size_wh = upright_size(image)
        for number, line in enumerate(read_text(file).splitlines() if file.is_file() else (), start=1):
            if line.strip():
                with _reading(f"{file}, line {number}"):
                    boxes.append(_yolo_box(names, [float(part) for part in line.replace(",", ".").split()], size_wh))
        samples.append(_sample(picture, boxes, split_named_in(picture.relative_to(root).parts[:-1])))
    return from_sightings(samples)


def _yolo_box(names: dict[int, str], numbers: Sequence[float], size_wh: tuple[int, int]) -> Box:
    """A class, then a centre and a size or the points of an outline, as shares of the picture."""
    if len(numbers) < 5 or len(numbers) % 2 == 0 or not all(-0.5 <= share <= 1.5 for share in numbers[1:]):
        raise ValueError("expected a class, then x, y, width and height as shares from 0 to 1")
    points = np.reshape(numbers[1:], (-1, 2))
    if len(points) == 2:
        points = points[0] + points[1] * [[-0.5], [0.5]]
    corners = np.concatenate([points.min(0), points.max(0)]).clip(0, 1) * np.tile(size_wh, 2)
    return _box(names[numbers[0]], corners.round(2).tolist())  # type: ignore[index]
