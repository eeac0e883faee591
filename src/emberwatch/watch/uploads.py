"""Cameras that write their pictures to this machine: into a folder, or over one file."""

import stat
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from emberwatch.core.errors import why_unreadable
from emberwatch.media.files import PICTURE_SUFFIXES, walk
from emberwatch.media.pictures import read_picture
from emberwatch.media.resizing import fit_within
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, Capture

_POLL_S = 0.5
_POLL_S_PER_FILE = 1e-4
_SMALL = partial(fit_within, longest_px=64)


class _FileStamp(NamedTuple):
    modified: float
    size: int


@dataclass(frozen=True)
class Leftover:
    """The newest picture from before the watch began, and the file times of all such pictures, in order."""

    capture: Capture
    written_times: list[float]


class Uploads(ABC):
    """Each picture is new once, whatever becomes of its folder. `trouble` says why none can come at present."""

    def __init__(self, path: Path, every_s: float | None) -> None:
        self._path = path
        self._every_s = every_s
        self._poll_s = min(every_s or _POLL_S, _POLL_S)
        self.trouble = ""

    @abstractmethod
    def leftover(self) -> Leftover | None:
        """What is there already. After this call, `captures` yields only what is written later."""

    @abstractmethod
    def captures(self, stop: threading.Event) -> Iterator[Capture]:
        """Yield each new picture, until `stop`."""


class UploadFolder(Uploads):
    """A folder. Its pictures are read only when their turn comes, so those that wait take no memory."""

    def __init__(self, path: Path, every_s: float | None) -> None:
        super().__init__(path, every_s)
        self._known: dict[Path, _FileStamp] = {}

    def leftover(self) -> Leftover | None:
        """See `Uploads`."""
        self._known = self._listing()
        if not self._known:
            return None
        paths = sorted(self._known, key=lambda path: self._known[path].modified)
        return Leftover(_capture_of(paths[-1]), [self._known[path].modified for path in paths])

    def captures(self, stop: threading.Event) -> Iterator[Capture]:
        """Yield each new or changed picture once it has stopped growing. Those that come together go by name."""
        before = dict(self._known)
        while not stop.wait(self._poll_s + len(before) * _POLL_S_PER_FILE):
            self.trouble = "" if self._path.is_dir() else "the folder is gone"
            listing = self._listing()
            for path, stamp in listing.items():
                if stamp == before.get(path) and stamp != self._known.get(path):
                    self._known[path] = stamp
                    yield _capture_of(path)
            if listing:  # A share that is unmounted looks empty, and comes back with its old pictures.
                self._known = {path: stamp for path, stamp in self._known.items() if path in listing}
            before = listing

    def _listing(self) -> dict[Path, _FileStamp]:
        stamps = {path: _stamp_of(path) for path in walk(self._path, PICTURE_SUFFIXES)}
        return {path: stamp for path, stamp in stamps.items() if stamp}


class OverwrittenPicture(Uploads):
    """One file, which may be missing, empty or half written at any moment."""

    _known: _FileStamp | None = None

    def leftover(self) -> Leftover | None:
        """See `Uploads`."""
        stamp = _stamp_of(self._path)
        capture = self._new_picture(stamp)
        return Leftover(capture, [stamp.modified]) if capture and stamp else None

    def captures(self, stop: threading.Event) -> Iterator[Capture]:
        """Yield the picture whenever it is new and whole, but no more often than a snapshot."""
        wait_s = self._poll_s
        while not stop.wait(wait_s):
            capture = self._new_picture(_stamp_of(self._path))
            if capture:
                yield capture
                wait_s = self._every_s or SNAPSHOT_EVERY_S
            else:
                wait_s = self._poll_s

    def _new_picture(self, stamp: _FileStamp | None) -> Capture | None:
        if stamp is None:
            self.trouble = "its file is missing"
            return None
        if stamp == self._known:
            self.trouble = ""
            return None
        try:
            # A busy camera's file never rests, so only decoding can tell that it is whole.
            decode = partial(read_picture, self._path.read_bytes(), name=self._path.name)
            decode(_SMALL)
        except OSError as error:
            self.trouble = f"its file cannot be read: {error.strerror}"
            return None
        except Exception as error:
            self.trouble = f"its picture cannot be read: {why_unreadable(error)}"
            return None
        self._known = stamp
        self.trouble = ""
        return Capture(time.time(), decode)


def _capture_of(path: Path) -> Capture:
    return Capture(time.time(), partial(read_picture, path), name=str(path))


def _stamp_of(path: Path) -> _FileStamp | None:
    try:
        status = path.stat()
    except OSError:  # Cameras delete their old pictures.
        return None
    return _FileStamp(status.st_mtime, status.st_size) if stat.S_ISREG(status.st_mode) else None
