"""Telling the kinds of live source apart, and taking frames from any of them."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.media.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from emberwatch.media.pictures import is_still
from emberwatch.watch import clock
from emberwatch.watch.addresses import Address
from emberwatch.watch.captures import Capture, recorded
from emberwatch.watch.streams import stream_captures
from emberwatch.watch.uploads import OverwrittenPicture, UploadFolder, Uploads


def captures_of(source: Address | Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """Connect once, and yield frames at the camera's rate. Raises `MediaError`; ends with a video, or on `stop`."""
    if isinstance(source, Address):
        yield from stream_captures(source, every_s, stop)
        return
    uploads = uploads_to(source, every_s)
    if uploads is None:
        yield from played(source, every_s, stop)
        return
    leftover = uploads.leftover()
    if leftover:
        yield leftover.capture
    yield from uploads.captures(stop)
    if uploads.trouble:
        raise MediaError(uploads.trouble)


def uploads_to(path: Path, every_s: float | None) -> Uploads | None:
    """The pictures that a camera writes to the path, or None if it is a video."""
    if path.is_dir():
        return UploadFolder(path, every_s)
    return OverwrittenPicture(path, every_s) if _is_picture_file(path) else None


def played(video: Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """A video at the pace of a live camera."""
    offset_s = None
    for capture in recorded(video, every_s):
        if isinstance(capture, Failure):
            raise MediaError(capture.error)
        if offset_s is None:
            offset_s = clock.now() - capture.time
        if stop.wait(capture.time + offset_s - clock.now()):
            return
        yield Capture(time.time(), capture.decode, capture.burst)


def _is_picture_file(path: Path) -> bool:
    """A camera may be writing the file just now, so a picture's name counts for more than its content."""
    suffix = path.suffix.lower()
    if suffix in PICTURE_SUFFIXES and suffix != ".gif":
        return True
    try:
        return is_still(path)
    except MediaError:
        is_device = path.exists() and not path.is_file()
        return suffix not in VIDEO_SUFFIXES and not is_device
