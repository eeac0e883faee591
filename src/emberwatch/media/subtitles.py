"""A flight from DJI's video subtitles, in each of their dialects."""

import bisect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from emberwatch.core.errors import MediaError
from emberwatch.media.poses import Lens, Pose, is_position, number

MAX_BYTES = 256 << 20
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_FIELD = re.compile(rf"(?<![\w.])([a-z_]+) *(?:: *| +)({_NUMBER})")
_TUPLE = re.compile(r"(?<![\w.])([a-z.]+) ?\(([^()]{1,200})\)")
_TIMECODE = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d+) *-->")
_DATE = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ t]+(\d\d?):(\d\d?):(\d\d?)")
_WIDE_LENS = Lens.like_35mm(24, doubt=0.15)
"""DJI's main cameras are all near this."""
_LONGEST_GAP_S = 3.0


@dataclass(frozen=True)
class Flight:
    """Poses by their seconds in the video. `home` is the latitude and longitude of take-off, if that is known."""

    times_s: list[float]
    poses: list[Pose]
    home: tuple[float, float] | None

    def at(self, time_s: float) -> Pose | None:
        """The pose at a frame, between its neighbours; None where the subtitles have no position for seconds."""
        after = min(bisect.bisect(self.times_s, time_s), len(self.poses) - 1)
        before = max(after - 1, 0)
        start, end = self.times_s[before], self.times_s[after]
        nearest = before if time_s - start <= end - time_s else after
        if abs(self.times_s[nearest] - time_s) > _LONGEST_GAP_S:
            return None
        if not start < time_s < end <= start + _LONGEST_GAP_S:
            return self.poses[nearest]
        share, first, second = (time_s - start) / (end - start), self.poses[before], self.poses[after]
        eastward = (second.longitude - first.longitude + 180) % 360 - 180
        latitude = first.latitude + share * (second.latitude - first.latitude)
        return replace(self.poses[nearest], latitude=latitude, longitude=first.longitude + share * eastward)


def read_subtitles(path: Path) -> Flight:
    """Read an SRT file. One that is cut off gives the poses that it has."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise MediaError(f"the subtitles are over the limit of {MAX_BYTES >> 20} MB")
        content = path.read_bytes()
    except OSError as error:
        raise MediaError(str(error.strerror).lower()) from error
    # All that we read is ASCII, whatever the file's encoding.
    text = re.sub(
        rb"[^\n -~]", b"", content.replace(b"\r\n", b"\n").replace(b"\r\0\n", b"\n").replace(b"\r", b"\n")
    ).decode()
    if not text.strip():
        raise MediaError("the subtitle file is empty")
    return parse_flight(_cues(text))


def _cues(text: str) -> Iterator[tuple[float | None, str]]:
    for cue in re.split(r"(?m)^ *\d+ *$", text):
        code = _TIMECODE.search(cue)
        yield (3600 * int(code[1]) + 60 * int(code[2]) + float(f"{code[3]}.{code[4]}") if code else None), cue


def parse_flight(cues: Iterable[tuple[float | None, str]]) -> Flight:
    """From each cue's time in the video, if it has one, and its text."""
    timed, home, first_clock = list[tuple[float, Pose]](), None, None
    for time_s, text in cues:
        pose, cue_home = _parse_cue(text.lower())
        if pose:
            first_clock = first_clock or pose.time
            if time_s is None:
                time_s = (pose.time - first_clock).total_seconds() if pose.time and first_clock else len(timed)
            timed.append((time_s, pose))
            home = home or cue_home
    if not timed:
        raise MediaError("the subtitles hold no position: the drone had no GPS fix, or they are not DJI's")
    timed.sort(key=lambda entry: entry[0])
    first = timed[0][1]
    if home is None and first.above_takeoff_m is not None and abs(first.above_takeoff_m) < 3:
        home = (first.latitude, first.longitude)
    return Flight([time_s for time_s, _ in timed], [pose for _, pose in timed], home)


def _parse_cue(text: str) -> tuple[Pose | None, tuple[float, float] | None]:
    fields = dict(_FIELD.findall(text))
    tuples = {name: [part.strip() for part in parts.split(",")] for name, parts in _TUPLE.findall(text)}

    def field(*names: str) -> float | None:
        return next((float(fields[name]) for name in names if name in fields), None)

    def values(*names: str) -> list[float | None]:
        parts = next((tuples[name] for name in names if name in tuples), [])
        return [*(number(part.rstrip("m\N{DEGREE SIGN}")) for part in parts), None, None, None]

    written = tuples.get("rtk") or tuples.get("gps")
    if written:
        # The order is longitude first, except on the Matrice 300, whose third value is in metres.
        first, second = values("rtk", "gps")[:2]
        swapped = (written[-1].endswith("m") and "barometer" in fields and abs(first or 0) <= 90) or abs(
            second or 0
        ) > 90
        latitude, longitude = (first, second) if swapped else (second, first)
        home = values("home")[:2][:: 1 if swapped else -1]
        decimals = min(len(part.partition(".")[2]) for part in written[:2])
    else:
        # A number that the end of the file cut short has no closing bracket.
        whole = re.search(rf"longt?itude *: *{_NUMBER}[\] ,]", text)
        latitude, longitude, home = field("latitude"), field("longitude", "longtitude") if whole else None, [None, None]
        decimals = len(fields.get("latitude", "").partition(".")[2])
    if latitude is None or longitude is None or not is_position(latitude, longitude):
        return None, None
    pitch, roll, yaw = values("g.pry")[:3] if "g.pry" in tuples else map(field, ("gb_pitch", "gb_roll", "gb_yaw"))
    lens, zoom = _WIDE_LENS, field("dzoom_ratio") or 1
    if focal := field("focal_len"):
        focal /= 10 if fields["focal_len"].isdigit() and focal >= 100 else 1
        lens = Lens.like_35mm(focal * (zoom / 10_000 if zoom >= 1000 else zoom), doubt=0.1)
    try:
        time = datetime(*map(int, date.groups())) if (date := _DATE.search(text)) else None  # type: ignore[arg-type]
    except ValueError:
        time = None
    pose = Pose(
        latitude,
        longitude,
        above_takeoff_m=field("rel_alt", "h", "barometer", "hb"),
        altitude_m=field("abs_alt", "altitude"),
        yaw_deg=yaw,
        pitch_deg=pitch,
        roll_deg=roll or 0,
        flight_yaw_deg=values("f.pry")[2],
        lens=lens,
        position_error_m=5 + 70_000 / 10**decimals,
        time=time,
    )
    return pose, (home[0] or 0, home[1] or 0) if is_position(*home) else None
