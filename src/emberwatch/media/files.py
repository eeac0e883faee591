"""Finding pictures and videos in folders, and room for new files and folders."""

import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import Path

from emberwatch.core.errors import EmberwatchError

PathLike = str | os.PathLike[str]
PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".mxf"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".h265", ".hevc"}
)
OUTPUT_MARKER = ".emberwatch-output"
"""Marks a folder of annotated copies, which a scan of the folder above it must not read again."""


def listed(paths: PathLike | Sequence[PathLike]) -> list[str]:
    """One path or several, as a list."""
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def walk(folder: Path, suffixes: Set[str], on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """Yield the files below `folder` in natural order, leaving out hidden ones and links that loop."""
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        real = os.path.realpath(parent)
        is_output_below = bool(seen) and OUTPUT_MARKER in files
        if real in seen or is_output_below:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = _visible(folders)
        for name in _visible(files):
            if os.path.splitext(name)[1].lower() in suffixes:
                yield Path(parent, name)


def check_free(folder: Path) -> None:
    """Make sure, before the work starts, that a folder can be made there and will replace nothing."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise EmberwatchError(f"{folder} exists already; choose another name, or remove it first")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        os.rmdir(tempfile.mkdtemp(dir=folder.parent))
    except OSError as error:
        raise EmberwatchError(f"cannot write to {folder.parent}: {error.strerror}") from error


def claim(path: Path, first: int = 1) -> Path:
    """Create an empty file with this name or, if it is taken, with a number added."""
    for number in itertools.count(first):
        free = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
        try:
            free.touch(exist_ok=False)
        except FileExistsError:
            continue
        return free
    raise AssertionError


def _visible(names: list[str]) -> list[str]:
    return sorted((name for name in names if not name.startswith(".")), key=_natural)


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sort `frame2` before `frame10`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
