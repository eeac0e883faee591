"""What is on a drone's card: photos and videos with their poses, and subtitles on their own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from emberwatch.core.errors import why_unreadable
from emberwatch.core.results import Failure
from emberwatch.media.files import walk
from emberwatch.media.geotags import read_pose
from emberwatch.media.pictures import is_still
from emberwatch.media.poses import Flight, Pose
from emberwatch.media.resizing import Size
from emberwatch.media.sources import Item, find_items
from emberwatch.media.subtitles import read_subtitles

_SUBTITLES = ".srt"
_SubtitleFiles = dict[str, Path]
"""By the path that they share with their video, which is all but the suffix."""


@dataclass(frozen=True)
class Recording:
    """A photo (with `size_wh`), a video, or subtitles without their video (with no `item`)."""

    name: str
    item: Item | None
    flight: Flight | None = None
    size_wh: Size | None = None

    @property
    def is_photo(self) -> bool:
        """Whether it is a still picture."""
        return self.size_wh is not None

    @property
    def poses(self) -> list[Pose]:
        """All of them, in order of time."""
        return self.flight.poses if self.flight else []

    @property
    def middle(self) -> Pose:
        """The pose halfway through a recording that has any."""
        return self.poses[len(self.poses) // 2]


@contextmanager
def reporting(source: str, failures: list[Failure]) -> Iterator[None]:
    """Turn whatever one input raises into a failure, so that the brief goes on with the others."""
    try:
        yield
    except Exception as error:
        failures.append(Failure(source, why_unreadable(error)))


def read_card(inputs: Sequence[Path], dem: Path | None = None) -> tuple[list[Recording], list[Failure]]:
    """Read the metadata of all inputs, and no pixels yet. A terrain file among them is not a photo.

    A picture or video whose metadata cannot be read is still a recording, so that a fire in it is not lost.
    """
    failures: list[Failure] = []
    items: dict[str, Item] = {}
    subtitles: _SubtitleFiles = {}
    for path in inputs:
        with reporting(str(path), failures):
            found_items, found_subtitles = _files_at(path, dem)
            items |= {item.name: item for item in found_items}
            subtitles |= {_shared_path(file): file for file in found_subtitles}

    recordings = []
    for item in items.values():
        if isinstance(item.content, Failure):
            failures.append(item.content)
            continue
        recording = Recording(item.name, item)
        with reporting(item.name, failures):
            recording = _with_poses(item, subtitles, failures)
        recordings.append(recording)
    for file in subtitles.values():  # Those that no video took.
        flight = _read_subtitle_file(file, failures)
        if flight:
            recordings.append(Recording(str(file), None, flight))
    return recordings, failures


def _files_at(path: Path, dem: Path | None) -> tuple[list[Item], list[Path]]:
    """The pictures and videos, and the subtitle files, that one input names."""
    if os.path.isdir(path):
        subtitles = list(walk(path, {_SUBTITLES}))
    elif path.suffix.lower() == _SUBTITLES:
        return [], [path]
    else:
        subtitles = []
    items = list(find_items(path))
    if subtitles:  # A folder that holds only subtitles is not an empty one.
        items = [item for item in items if item.name != str(path)]
    if dem:
        items = [item for item in items if os.path.realpath(item.name) != os.path.realpath(dem)]
    return items, subtitles


def _shared_path(file: Path) -> str:
    return os.path.splitext(os.path.realpath(file))[0]


def _with_poses(item: Item, subtitles: _SubtitleFiles, failures: list[Failure]) -> Recording:
    """A video takes its subtitles out of `subtitles`."""
    path = Path(item.name)
    if is_still(path):
        pose, size_wh = read_pose(path)
        return Recording(item.name, item, Flight([0], [pose]) if pose else None, size_wh)
    file = subtitles.pop(_shared_path(path), None) or _subtitles_beside(path)
    if file:
        return Recording(item.name, item, _read_subtitle_file(file, failures))
    # FFmpeg takes long to load, and a card of photos does not need it.
    from emberwatch.media.subtitle_track import read_subtitle_track

    flight = read_subtitle_track(path)
    _report_damage(flight, item.name, failures)
    return Recording(item.name, item, flight)


def _subtitles_beside(video: Path) -> Path | None:
    files = (video.with_suffix(suffix) for suffix in (_SUBTITLES.upper(), _SUBTITLES))
    return next((file for file in files if file.is_file()), None)


def _read_subtitle_file(file: Path, failures: list[Failure]) -> Flight | None:
    flight = None
    with reporting(str(file), failures):
        flight = read_subtitles(file)
    _report_damage(flight, str(file), failures)
    return flight


def _report_damage(flight: Flight | None, source: str, failures: list[Failure]) -> None:
    if flight and flight.damaged:
        failures.append(Failure(source, f"damage in {flight.damaged} of its subtitle entries; the others are used"))
