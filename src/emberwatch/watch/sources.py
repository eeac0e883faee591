"""Live sources. Each yields captures until its connection fails, and no error of theirs quotes an address."""

import logging
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.media.files import PICTURE_SUFFIXES, walk
from emberwatch.media.pictures import is_still, read_picture
from emberwatch.watch.addresses import Address
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, Capture, from_file, recorded
from emberwatch.watch.streams import stream_captures


def captures_of(source: Address | Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """Connect, and yield frames at the camera's rate. Raises `MediaError`; ends only with a file, or on `stop`."""
    if isinstance(source, Path):
        return _folder(source, every_s, stop) if source.is_dir() else _played(source, every_s, stop)
    return stream_captures(source, every_s, stop)


def _played(video: Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """A file at the pace of a live camera."""
    if is_still(video):  # A camera may overwrite one picture again and again.
        while not stop.is_set():
            yield Capture(time.time(), partial(read_picture, video.read_bytes()))
            stop.wait(every_s or SNAPSHOT_EVERY_S)
    offset = None
    for capture in recorded(video, every_s):
        if isinstance(capture, Failure):
            raise MediaError(capture.error)
        offset = offset or time.time() - capture.time
        if stop.wait(capture.time + offset - time.time()):
            return
        yield Capture(capture.time + offset, capture.decode, capture.burst)


def _folder(folder: Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """The newest picture, and then each new or changed one, once it has stopped growing."""
    before, done = _listing(folder), None
    while not stop.wait(min(every_s or 0.5, 0.5) + len(before) / 10_000):
        if not folder.is_dir():
            raise MediaError("the folder is gone")
        now = _listing(folder)
        if done is None:
            done = dict(sorted(before.items(), key=lambda entry: entry[1])[:-1])
        for path, stamp in now.items():
            if stamp == before.get(path) != done.get(path):
                done[path] = stamp
                try:
                    yield from_file(path)
                except MediaError as error:
                    logging.getLogger(__name__).warning("Cannot read %r: %s", str(path), error)
        before, done = now, {path: stamp for path, stamp in done.items() if path in now}


def _listing(folder: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in walk(folder, PICTURE_SUFFIXES):
        try:
            stamps[path] = ((status := path.stat()).st_mtime_ns, status.st_size)
        except OSError:  # Cameras delete their old pictures.
            continue
    return stamps
