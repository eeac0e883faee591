"""Where a camera was and how it looked, at one moment and over a flight."""

import bisect
import math
from dataclasses import dataclass, replace
from datetime import datetime

GPS_ERROR_M = 5.0
Range = tuple[float, float]
ANGLES_DEG: Range = (-360, 360)
HEIGHTS_M: Range = (-20_000, 20_000)
FOCAL_LENGTHS_MM: Range = (1, 10_000)
ZOOMS: Range = (1, 1000)
"""What a camera can record. A value outside its range is damaged, or marks that there is none."""
_LONGEST_GAP_S = 3.0


@dataclass(frozen=True)
class Lens:
    """Lengths are shares of the picture's longer side. `doubt` is how far the focal length may be off, as a share."""

    focal: float
    doubt: float
    centre_offset: tuple[float, float] = (0, 0)
    distortion: tuple[float, ...] | None = None
    """OpenCV's k1, k2, p1, p2 and k3; None if it is not known."""

    @classmethod
    def like_35mm(cls, focal_mm: float, aspect: float = 4 / 3, doubt: float = 0.03) -> "Lens":
        """From the equivalent focal length, which goes by the diagonal. A 16:9 picture is cut from a 4:3 sensor."""
        width_mm = 36 if abs(aspect - 1.5) < 0.05 else 34.6
        return cls(focal_mm / width_mm, doubt)


UNKNOWN_LENS = Lens.like_35mm(30, doubt=0.5)


@dataclass(frozen=True)
class Pose:
    """Angles are absolute: yaw is clockwise from north, and pitch is 0 at the horizon and −90 straight down."""

    latitude: float
    longitude: float
    above_takeoff_m: float | None = None
    altitude_m: float | None = None
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float = 0
    flight_yaw_deg: float | None = None
    lens: Lens = UNKNOWN_LENS
    position_error_m: float = GPS_ERROR_M
    rtk: bool = False
    time: datetime | None = None

    @property
    def position(self) -> tuple[float, float]:
        """Its latitude and longitude."""
        return self.latitude, self.longitude

    @property
    def takeoff_altitude_m(self) -> float | None:
        """The altitude of take-off, on the drone's own datum."""
        if self.altitude_m is None or self.above_takeoff_m is None:
            return None
        return self.altitude_m - self.above_takeoff_m


@dataclass(frozen=True)
class Flight:
    """Poses by their seconds in the video. `home` is the latitude and longitude of take-off, if that is known.

    `damaged` counts the entries of its subtitles that had to be left out.
    """

    times_s: list[float]
    poses: list[Pose]
    home: tuple[float, float] | None = None
    damaged: int = 0

    def at(self, time_s: float) -> Pose | None:
        """The pose at a frame, between its neighbours; None where the subtitles have no position for seconds."""
        after = min(bisect.bisect(self.times_s, time_s), len(self.poses) - 1)
        before = max(after - 1, 0)
        start_s = self.times_s[before]
        end_s = self.times_s[after]
        nearest = before if time_s - start_s <= end_s - time_s else after
        if abs(self.times_s[nearest] - time_s) > _LONGEST_GAP_S:
            return None
        if not start_s < time_s < end_s or end_s - start_s > _LONGEST_GAP_S:
            return self.poses[nearest]
        share = (time_s - start_s) / (end_s - start_s)
        start, end = self.poses[before], self.poses[after]
        northward_deg = end.latitude - start.latitude
        eastward_deg = math.remainder(end.longitude - start.longitude, 360)  # The short way, across the date line too.
        return replace(
            self.poses[nearest],
            latitude=start.latitude + share * northward_deg,
            longitude=start.longitude + share * eastward_deg,
        )


def number(value: object, within: Range = (-math.inf, math.inf)) -> float | None:
    """A recorded value as a finite number in its range; None for `n/a`, a zero denominator and the like."""
    try:
        found = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return found if math.isfinite(found) and within[0] <= found <= within[1] else None


def position_of(latitude: float | None, longitude: float | None) -> tuple[float, float] | None:
    """The two, if they are a position. A receiver without a fix writes 0, 0."""
    if latitude is None or longitude is None:
        return None
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    has_fix = max(abs(latitude), abs(longitude)) > 1e-4
    return (latitude, longitude) if on_earth and has_fix else None
