"""Frames as they come from a source, and the frames of recorded footage on its own clock."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.media.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES, walk
from emberwatch.media.pictures import Decoder, is_still, opened, read_picture
from emberwatch.media.times import exif_time, figlib_times
from emberwatch.media.video import read_video, recording_start

VIDEO_EVERY_S, SNAPSHOT_EVERY_S = 1.0, 5.0
BURST_FPS = 10


@dataclass(frozen=True)
class Capture:
    """A frame, and when it was taken, in seconds since 1970. From video, `burst` is the last second up to it."""

    time: float
    decode: Decoder
    burst: tuple[Decoder, ...] = ()
    since_ignition_s: float | None = None
    name: str = ""
    time_s: float | None = None
    """For recorded footage: the file, and the place in a video."""


def from_video(frames: Iterable[tuple[float, Decoder]], every_s: float, name: str = "") -> Iterator[Capture]:
    """A capture for each `every_s` of timed frames."""
    burst: deque[Decoder] = deque(maxlen=BURST_FPS)
    first, slot, burst_slot = math.nan, -1, -1
    for time, decode in frames:
        first = time if math.isnan(first) else first
        if (now := math.floor((time - first) * BURST_FPS + 1e-3)) != burst_slot:
            burst_slot = now
            burst.append(decode)
        if (now := math.floor((time - first) / every_s + 1e-3)) != slot:
            slot = now
            yield Capture(time, decode, tuple(burst), name=name, time_s=round(time - first, 3) if name else None)


def from_file(path: Path) -> Capture:
    """A picture, timed by its FIgLib name, or else its EXIF, or else its file. A clock with no zone is local."""
    decode = partial(read_picture, path)
    if times := figlib_times(path):
        return Capture(times[0].timestamp(), decode, since_ignition_s=times[1], name=str(path))
    with opened(path) as image:
        taken = exif_time(image)
    return Capture(taken.timestamp() if taken else path.stat().st_mtime, decode, name=str(path))


def recorded(source: Path, every_s: float | None) -> Iterator[Capture | Failure]:
    """A video's or a folder's frames in order of time.

    Pictures whose only times are those of a hasty copy are taken in order of name, a minute apart.
    """
    pictures, videos = [], []
    for path in walk(source, PICTURE_SUFFIXES | VIDEO_SUFFIXES) if source.is_dir() else [source]:
        try:
            if is_still(path):
                pictures.append(from_file(path))
            else:
                videos.append((recording_start(path), path))
        except MediaError as error:
            yield Failure(str(path), str(error))
    if not pictures and not videos and source.is_dir():
        yield Failure(str(source), "the folder holds no pictures or videos")
    times = [capture.time for capture in pictures]
    if len(times) > 1 and max(times) - min(times) < 0.5 * (len(times) - 1):
        pictures = [
            Capture(min(times) + index * (every_s or 60), capture.decode, name=capture.name)
            for index, capture in enumerate(pictures)
        ]
    end = -math.inf
    for capture in sorted(pictures, key=lambda capture: capture.time):
        if capture.time >= end + 0.9 * (every_s or 0):
            end = capture.time
            yield capture
    every_s = every_s or VIDEO_EVERY_S
    for start, path in sorted(videos, key=lambda video: round(video[0] / 10)):
        start = max(start, end + every_s)
        frames = ((start + time_s, decode) for time_s, decode in read_video(path, max(BURST_FPS, 1 / every_s)))
        try:
            for capture in from_video(frames, every_s, str(path)):
                end = capture.time
                yield capture
        except MediaError as error:
            yield Failure(str(path), str(error))
