"""A flight from DJI's video subtitles. An entry that is damaged or cut off is left out whole."""

import codecs
import io
import re
from collections.abc import Iterable
from pathlib import Path

from emberwatch.core.errors import MediaError
from emberwatch.media.dialects import SubtitleEntry
from emberwatch.media.poses import Flight, Pose

MAX_BYTES = 256 << 20
Cue = tuple[float | None, str]
"""An entry's time in the video, if it has one, and its text."""
_COUNTER_LINE = re.compile(r"^[ \t]*[0-9]+[ \t]*$", re.MULTILINE)
_TIMECODE = re.compile(r"(?<!\d)(\d{1,4}):(\d\d):(\d\d)[,.](\d+) *-->")
_DAMAGE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]")
"""Control characters, and the mark that decoding leaves for a byte that is no character."""
_ANGLES_WITHOUT_SIGNS = re.compile(r"PRY ?\((?:[-+]?\d+\.\d+\ufffd(?:, *|\))){3}")
"""The degree sign is all that is not ASCII in DJI's subtitles, and all that a Windows code page loses of them."""
_ON_THE_GROUND_M = 3


def read_subtitles(path: Path) -> Flight:
    """Read an SRT file. One that is cut off gives the poses that it has."""
    text = subtitle_text(_read_bytes(path))
    if not text.strip():
        raise MediaError("the subtitle file is empty")
    entries = _COUNTER_LINE.split(text)
    if len(entries) > 1 and not text.endswith("\n"):
        # Only the entry before it can tell whether the last one is whole.
        last, before = _layout(entries[-1]), _layout(entries[-2])
        if last == before:
            entries[-1] += "\n"
        elif len(last) < len(before):
            entries.pop()
    return parse_flight((_start_s(entry), entry) for entry in entries)


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise MediaError(f"the subtitles are over the limit of {MAX_BYTES >> 20} MB")
        if not path.is_file():
            raise MediaError("not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise MediaError(str(error.strerror).lower()) from error


def subtitle_text(content: bytes) -> str:
    """UTF-8, or UTF-16 by its byte-order mark. A byte that is no character leaves a mark, so it joins no digits."""
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()


def _layout(entry: str) -> str:
    """What a flight's entries have in common: their words, and how many decimals each number has."""
    without_whole_parts = re.sub(r"[-+\s]|(?<![.\d])\d+", "", entry)
    return re.sub(r"\d", "0", without_whole_parts)


def _start_s(entry: str) -> float | None:
    timecode = _TIMECODE.search(entry)
    if not timecode:
        return None
    hours, minutes, seconds, fraction = timecode.groups()
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def parse_flight(cues: Iterable[Cue]) -> Flight:
    """From the entries of a subtitle file, or of a video's own track."""
    timed: list[tuple[float, Pose]] = []
    home = None
    first_clock = None
    damaged = 0
    for time_s, text in cues:
        text = _ANGLES_WITHOUT_SIGNS.sub(lambda angles: angles[0].replace("\ufffd", "°"), text)
        if _DAMAGE.search(text):
            damaged += 1
            continue
        entry = SubtitleEntry(text)
        pose = entry.pose
        if pose is None:
            continue
        home = home or entry.home
        first_clock = first_clock or pose.time
        if time_s is None:
            # Without a timecode the clock tells the time, and without that DJI's usual one entry a second.
            time_s = (pose.time - first_clock).total_seconds() if pose.time and first_clock else len(timed)
        timed.append((time_s, pose))
    if not timed and damaged:
        raise MediaError("the subtitles are damaged, or are not saved as UTF-8 or as UTF-16 with a byte-order mark")
    if not timed:
        raise MediaError("the subtitles hold no position: the drone had no GPS fix, or they are not DJI's")
    timed.sort(key=lambda pair: pair[0])
    poses = [pose for _, pose in timed]
    return Flight([time_s for time_s, _ in timed], poses, home or _takeoff(poses[0]), damaged)


def _takeoff(first: Pose) -> tuple[float, float] | None:
    """A recording that starts on the ground starts at the take-off point."""
    if first.above_takeoff_m is not None and abs(first.above_takeoff_m) < _ON_THE_GROUND_M:
        return first.position
    return None
