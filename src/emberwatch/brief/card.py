"""What is on a drone's card: photos and videos with their poses, and subtitles on their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyproj

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.media.files import walk
from emberwatch.media.pictures import is_still
from emberwatch.media.poses import Pose, read_pose
from emberwatch.media.resizing import Size
from emberwatch.media.sources import Item, find_items
from emberwatch.media.subtitles import Flight, parse_flight, read_subtitles

SUBTITLES = ".srt"
_SITE_M = 20_000
_EARTH = pyproj.Geod(ellps="WGS84")


@dataclass(frozen=True)
class Recording:
    """A photo (with `size_wh`), a video, or subtitles without their video (with no `item`)."""

    name: str
    item: Item | None
    flight: Flight | None
    size_wh: Size | None = None

    @property
    def poses(self) -> list[Pose]:
        """All of them, in order of time."""
        return self.flight.poses if self.flight else []


def read_card(inputs: Sequence[Path], dem: Path | None = None) -> tuple[list[Recording], list[Failure]]:
    """Read the metadata of all inputs, and no pixels yet. A terrain file among them is not a photo."""
    subtitles: dict[Path, Path] = {}
    items: dict[str, Item] = {}
    for path in inputs:
        found = list(walk(path, {SUBTITLES})) if path.is_dir() else [path] * (path.suffix.lower() == SUBTITLES)
        subtitles |= {file.resolve().with_suffix(""): file for file in found}
        if path not in found:
            items |= {i.name: i for i in find_items(path) if not (found and i.name == str(path))}
    kept = [item for item in items.values() if not (dem and Path(item.name).resolve() == dem.resolve())]
    entries = [entry for item in kept for entry in _read_item(item, subtitles)]
    for file in subtitles.values():
        try:
            entries.append(Recording(str(file), None, read_subtitles(file)))
        except MediaError as error:
            entries.append(Failure(str(file), str(error)))
    return [e for e in entries if isinstance(e, Recording)], [e for e in entries if isinstance(e, Failure)]


def _read_item(item: Item, subtitles: dict[Path, Path]) -> Iterator[Recording | Failure]:
    """A video takes its subtitles out of `subtitles`."""
    if isinstance(path := item.content, Failure):
        yield path
        return
    assert isinstance(path, Path)
    try:
        if is_still(path):
            pose, size_wh = read_pose(path)
            yield Recording(item.name, item, Flight([0], [pose], None) if pose else None, size_wh)
            return
        from emberwatch.media.video import embedded_subtitles

        beside = (file for file in (path.with_suffix(".SRT"), path.with_suffix(SUBTITLES)) if file.is_file())
        file = subtitles.pop(path.resolve().with_suffix(""), None) or next(beside, None)
        cues = [] if file else embedded_subtitles(path)
    except MediaError as error:
        yield Failure(item.name, str(error))
        return
    try:
        yield Recording(item.name, item, read_subtitles(file) if file else parse_flight(cues) if cues else None)
    except MediaError as error:
        yield Failure(str(file or item.name), str(error))
        yield Recording(item.name, item, None)


def by_site(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """The recordings that have a position, in groups that lie within 20 km of their first."""
    sites: list[tuple[Pose, list[Recording]]] = []
    for recording in recordings:
        if recording.poses:
            here = recording.poses[len(recording.poses) // 2]
            gaps_m = [_EARTH.inv(at.longitude, at.latitude, here.longitude, here.latitude)[2] for at, _ in sites]
            if gaps_m and min(gaps_m) < _SITE_M:
                sites[int(np.argmin(gaps_m))][1].append(recording)
            else:
                sites.append((here, [recording]))
    return [members for _, members in sites]
