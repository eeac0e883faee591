"""The public fire datasets, in the layouts in which they are downloaded. Extra folders and any letter case are fine."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from PIL import Image

from emberwatch.core.errors import DataError, MediaError, choose
from emberwatch.core.labels import FIRE
from emberwatch.core.progress import track
from emberwatch.data.labelled import Dataset, Sample, letters, split_named_in
from emberwatch.data.loading import fire_by_folder
from emberwatch.media.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES, walk
from emberwatch.media.pictures import Decoder, full_size
from emberwatch.media.times import figlib_times
from emberwatch.media.video import read_video

FRAMES_PER_CLASS = 1000
_EVERY_FRAME_FPS = 1000
_FLAME_RUN = 1000
"""FLAME's pictures are consecutive frames, so runs of this many form a group."""
_log = logging.getLogger(__name__)
_Rule = Callable[[Path], bool | None]
"""From a file's path inside its dataset to whether it shows fire; None for a file that is no part of it."""


def _folders(path: Path) -> list[str]:
    return [letters(part) for part in path.parts[:-1]]


def _bowfire(path: Path) -> bool | None:
    """`gt` holds masks and `train` holds patches."""
    return None if {"gt", "train"} & set(_folders(path)) else {"fire": True, "notfire": False}.get(letters(path.stem))


def _firesense(path: Path) -> bool | None:
    folders = _folders(path)
    if not folders or any(name in ("smoke", "smokevideos") for name in folders):
        return None
    return {"pos": True, "neg": False}.get(folders[-1])


def _mivia(path: Path) -> bool | None:
    """Every clip is named "fire", and only the first 14 show one."""
    match = re.fullmatch(r"fire(\d+)", path.stem.casefold())
    return int(match[1]) <= 14 if match else None


def _kmu(path: Path) -> bool | None:
    """As in the paper, only flame counts as fire: the smoke clips are among its 16 without."""
    folder = "".join(_folders(path)[-1:])
    return folder.endswith("flame") if folder.endswith(("flame", "smoke", "movingobject")) else None


def _visifire(path: Path) -> bool | None:
    """As for KMU, the smoke clips count as without fire."""
    folder = "".join(_folders(path)[-1:])
    return True if folder in ("fireclips", "fire") else False if re.search("smoke|other|no[nt]?fire", folder) else None


def _figlib(path: Path) -> bool | None:
    times = figlib_times(path)
    return times[1] >= 0 if times else None


def _by_folder(path: Path) -> bool | None:
    return fire_by_folder(path, Path())


_CLIP_SETS: dict[str, _Rule] = {"firesense": _firesense, "mivia": _mivia, "kmu": _kmu, "visifire": _visifire}
_PICTURE_SETS: dict[str, _Rule] = {
    "bowfire": _bowfire,
    "flame": _by_folder,
    "fd-dataset": _by_folder,
    "figlib": _figlib,
}
PUBLIC_SETS = (*_PICTURE_SETS, *_CLIP_SETS)


def find_public(name: str, root: Path) -> dict[Path, bool]:
    """The dataset's pictures or clips, and whether each shows fire."""
    name = choose("the dataset", name, PUBLIC_SETS)
    rule, suffixes = (
        (_CLIP_SETS[name], VIDEO_SUFFIXES) if name in _CLIP_SETS else (_PICTURE_SETS[name], PICTURE_SUFFIXES)
    )
    found = {path: fire for path in walk(root, suffixes) if (fire := rule(path.relative_to(root))) is not None}
    for value, side in ((True, "with"), (False, "without")):
        if value not in found.values():
            raise DataError(f"{root} has nothing {side} fire in the layout of {name}; give the folder as downloaded")
    return found


def read_public(name: str, root: Path, frames_to: Path, per_class: int = FRAMES_PER_CLASS) -> Dataset:
    """Pictures stay where they are. Of clips, `per_class` frames with fire and as many without go to `frames_to`."""
    name, found, samples = choose("the dataset", name, PUBLIC_SETS), find_public(name, root), list[Sample]()
    if name in _CLIP_SETS:
        for fire in (True, False):
            clips = [path for path in found if found[path] is fire]
            samples += _sample_clips(clips, fire, name, frames_to / name / (FIRE if fire else "no_fire"), per_class)
        return Dataset((FIRE,), tuple(samples))
    for index, (path, fire) in enumerate(found.items()):
        inside, domain = path.relative_to(root), name
        group, split = inside.as_posix(), split_named_in(inside.parts[:-1])
        if name == "flame":
            group = f"{inside.parent.as_posix()}/{index // _FLAME_RUN}"
        elif name == "figlib":
            group = unquote(path.parent.name).rpartition("_")[2]
        elif any("challeng" in folder for folder in _folders(inside)):
            domain, split = f"{name}-challenging", "test"
        samples.append(Sample(path, {FIRE: fire}, f"{name}/{group}", domain, split))
    return Dataset((FIRE,), tuple(samples))


def even_shares(lengths: Sequence[int], total: int) -> list[int]:
    """Share `total` out as evenly as the lengths allow: what a short clip lacks, the longer ones make up."""
    shares, left = [0] * len(lengths), total
    for done, index in enumerate(np.argsort(lengths, kind="stable").tolist()):
        shares[index] = min(lengths[index], left // (len(lengths) - done))
        left -= shares[index]
    return shares


def _frames(clip: Path, faults: dict[Path, str]) -> Iterator[Decoder]:
    try:
        yield from (decoder for _, decoder in read_video(clip, _EVERY_FRAME_FPS))
    except MediaError as error:
        faults[clip] = str(error)


def _sample_clips(clips: Sequence[Path], fire: bool, name: str, folder: Path, total: int) -> Iterator[Sample]:
    faults: dict[Path, str] = {}
    lengths = [sum(1 for _ in _frames(clip, faults)) for clip in track(clips, "Counting frames")]
    for clip, fault in faults.items():
        if not lengths[clips.index(clip)]:
            raise DataError(f"{clip}: {fault}")
        _log.warning("Only the first %d frames of %s are used: %s", lengths[clips.index(clip)], clip, fault)
    if sum(lengths) < total:
        _log.warning("%s has only %d frames %s fire", name, sum(lengths), "with" if fire else "without")
    folder.mkdir(parents=True)
    plan = list(enumerate(zip(clips, lengths, even_shares(lengths, total), strict=True), start=1))
    for number, (clip, length, share) in track(plan, "Saving frames"):
        wanted, stem = {(2 * part + 1) * length // (2 * share) for part in range(share)}, f"{number:02}-{clip.stem}"
        for index, decode in enumerate(_frames(clip, faults)):
            if index in wanted:
                Image.fromarray(decode(full_size).pixels).save(path := folder / f"{stem}-{index:06}.jpg", quality=95)
                yield Sample(path, {FIRE: fire}, f"{name}/{folder.name}/{stem}", name)
