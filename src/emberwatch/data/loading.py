"""Telling what form labelled data has, and reading it."""

from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.core.labels import FIRE, FIRE_SIGNS
from emberwatch.data.annotations import read_annotated, read_coco
from emberwatch.data.labelled import NO_FIRE_NAMES, SPLITS, Dataset, Sample, from_sightings, letters, split_named_in
from emberwatch.data.manifest import MANIFEST_FILE, read_manifest
from emberwatch.media.files import PICTURE_SUFFIXES, PathLike, walk

_NOTHING = {"none", "neutral", "normal", "negative", "background", *NO_FIRE_NAMES}


def load_dataset(data: PathLike | Dataset) -> Dataset:
    """Read a CSV manifest, class folders, or a dataset of YOLO, VOC or COCO boxes."""
    if isinstance(data, Dataset):
        return data
    path = Path(data)
    if path.is_dir():
        dataset = _read_folder(path)
    elif path.suffix.lower() == ".json" and path.is_file():
        dataset = read_coco([path], path.parent.parent if letters(path.parent.name) == "annotations" else path.parent)
    elif path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        dataset = _read_folder(path.parent)
    else:
        dataset = read_manifest(path)
    if not dataset.samples or not dataset.labels:
        raise DataError(f"{path} holds no labelled pictures")
    return dataset


def fire_by_folder(picture: Path, root: Path) -> bool | None:
    """What the nearest `fire` or `no_fire` folder above the picture says, if there is one."""
    names = map(letters, reversed(picture.relative_to(root).parts[:-1]))
    return next((name == FIRE for name in names if name == FIRE or name in NO_FIRE_NAMES), None)


def _read_folder(root: Path) -> Dataset:
    if (root / MANIFEST_FILE).is_file():
        return read_manifest(root / MANIFEST_FILE)
    pictures = list(walk(root, PICTURE_SUFFIXES))
    fire = [fire_by_folder(picture, root) for picture in pictures]
    if set(fire) != {True, False} and (annotated := read_annotated(root, pictures)):
        return annotated
    samples, has_no_fire = [], False in fire
    for picture, burning in zip(pictures, fire, strict=True):
        parts = picture.relative_to(root).parts
        classes = [" ".join(part.casefold().split()) for part in parts[:-1] if letters(part) not in SPLITS]
        if not classes:
            raise DataError(f"{picture} is in no class folder, such as 'fire' or 'no_fire'")
        if burning is None and has_no_fire and classes[0] not in FIRE_SIGNS:
            raise DataError(f"{picture} is in neither a 'fire' nor a 'no_fire' folder")
        shown = {FIRE: burning} if burning is not None else {classes[0]: letters(classes[0]) not in _NOTHING}
        samples.append(Sample(picture, shown, "/".join(parts), split=split_named_in(parts[:-1])))
    return from_sightings(samples, exhaustive=False) if None in fire else Dataset((FIRE,), tuple(samples))
