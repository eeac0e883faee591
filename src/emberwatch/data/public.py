"""The public fire datasets, in the layouts in which they are downloaded. Extra folders and any letter case are fine."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from PIL import Image

from emberwatch.core.errors import DataError, choose, why_unreadable
from emberwatch.core.labels import FIRE
from emberwatch.core.progress import track
from emberwatch.core.results import Pixels
from emberwatch.data.labelled import Dataset, Sample, letters, split_named_in
from emberwatch.data.loading import fire_by_folder
from emberwatch.media.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES, walk
from emberwatch.media.pictures import full_size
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
    if {"gt", "train"}.intersection(_folders(path)):
        return None
    return {"fire": True, "notfire": False}.get(letters(path.stem))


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
    folder = letters(path.parent.name)
    if folder.endswith("flame"):
        return True
    if folder.endswith(("smoke", "movingobject")):
        return False
    return None


def _visifire(path: Path) -> bool | None:
    """As for KMU, the smoke clips count as without fire."""
    folder = letters(path.parent.name)
    if folder in ("fireclips", "fire"):
        return True
    if re.search("smoke|other|no[nt]?fire", folder):
        return False
    return None


def _figlib(path: Path) -> bool | None:
    times = figlib_times(path)
    if not times:
        return None
    since_ignition_s = times[1]
    return since_ignition_s >= 0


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
    rule = (_CLIP_SETS | _PICTURE_SETS)[name]
    found = {}
    for path in walk(root, VIDEO_SUFFIXES if name in _CLIP_SETS else PICTURE_SUFFIXES):
        fire = rule(path.relative_to(root))
        if fire is not None:
            found[path] = fire
    for value, side in ((True, "with"), (False, "without")):
        if value not in found.values():
            raise DataError(f"{root} has nothing {side} fire in the layout of {name}; give the folder as downloaded")
    return found


def read_public(name: str, root: Path, frames_to: Path, per_class: int = FRAMES_PER_CLASS) -> Dataset:
    """Pictures stay where they are. Of clips, `per_class` frames with fire and as many without go to `frames_to`."""
    name = choose("the dataset", name, PUBLIC_SETS)
    found = find_public(name, root)
    samples: list[Sample] = []
    if name in _CLIP_SETS:
        for fire, folder in ((True, FIRE), (False, "no_fire")):
            clips = [path for path in found if found[path] is fire]
            samples += _sample_clips(clips, name, frames_to / name / folder, per_class, fire=fire)
    else:
        for index, (path, fire) in enumerate(found.items()):
            samples.append(_picture_sample(name, root, path, index, fire=fire))
    return Dataset((FIRE,), tuple(samples))


def _picture_sample(name: str, root: Path, path: Path, index: int, *, fire: bool) -> Sample:
    inside = path.relative_to(root)
    group = inside.as_posix()
    domain = name
    split = split_named_in(inside.parts[:-1])
    if name == "flame":
        group = f"{inside.parent.as_posix()}/{index // _FLAME_RUN}"
    elif name == "figlib":
        group = unquote(path.parent.name).rpartition("_")[2]  # The camera's name ends the folder's.
    elif any("challeng" in folder for folder in _folders(inside)):
        domain = f"{name}-challenging"
        split = "test"
    return Sample(path, {FIRE: fire}, f"{name}/{group}", domain, split)


def even_shares(lengths: Sequence[int], total: int) -> list[int]:
    """Share `total` out as evenly as the lengths allow: what a short clip lacks, the longer ones make up."""
    shares = [0] * len(lengths)
    left = total
    shortest_first = np.argsort(lengths, kind="stable").tolist()
    for done, index in enumerate(shortest_first):
        shares[index] = min(lengths[index], left // (len(lengths) - done))
        left -= shares[index]
    return shares


def _sample_clips(clips: Sequence[Path], name: str, folder: Path, total: int, *, fire: bool) -> Iterator[Sample]:
    lengths = [_count_frames(clip) for clip in track(clips, "Counting frames")]
    if sum(lengths) < total:
        _log.warning("%s has only %d frames %s fire", name, sum(lengths), "with" if fire else "without")
    shares = even_shares(lengths, total)
    folder.mkdir(parents=True)
    for index in track(range(len(clips)), "Saving frames"):
        stem = f"{index + 1:02}-{clips[index].stem}"
        for number, pixels in _spread_frames(clips[index], lengths[index], shares[index]):
            path = folder / f"{stem}-{number:06}.jpg"
            Image.fromarray(pixels).save(path, quality=95)
            yield Sample(path, {FIRE: fire}, f"{name}/{folder.name}/{stem}", name)


def _count_frames(clip: Path) -> int:
    """How many frames can be read. A clip that is cut off is used as far as it goes."""
    count = 0
    try:
        for _ in read_video(clip, _EVERY_FRAME_FPS):
            count += 1
    except Exception as error:
        if not count:
            raise DataError(f"{clip}: {why_unreadable(error)}") from error
        _log.warning("Only the first %d frames of %s are used: %s", count, clip, why_unreadable(error))
    return count


def _spread_frames(clip: Path, length: int, share: int) -> Iterator[tuple[int, Pixels]]:
    """The middle frame of each of `share` equal parts of the first `length` frames, with its number."""
    wanted = {(2 * part + 1) * length // (2 * share) for part in range(share)}
    try:
        for number, (_, decode) in enumerate(islice(read_video(clip, _EVERY_FRAME_FPS), length)):
            if number in wanted:
                yield number, decode(full_size).pixels
    except Exception as error:
        raise DataError(f"{clip}: {why_unreadable(error)}") from error
