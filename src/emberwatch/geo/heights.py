"""Tying a drone's heights to the terrain's datum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emberwatch.geo.projection import LocalProjection
from emberwatch.geo.terrain import UNKNOWN_SLOPE, Terrain
from emberwatch.media.poses import Pose

_NEARBY_M = 300
_PLAUSIBLE_M = 3
_HOME_ERROR_M = 2
_RTK_ALTITUDE_ERROR_M = 0.5
_ALTITUDE_DRIFT_M = 15


@dataclass(frozen=True)
class Datum:
    """Take-off's height on the terrain, how far that may be off, and how it was found, in words."""

    takeoff_m: float
    error_m: float
    how: str
    trusts_altitude: bool = False

    def camera_height(self, pose: Pose) -> float | None:
        """On the terrain's datum."""
        if self.trusts_altitude and pose.altitude_m is not None:
            return pose.altitude_m
        if pose.above_takeoff_m is None:
            return None
        return self.takeoff_m + pose.above_takeoff_m


def tie(
    poses: Sequence[Pose], projection: LocalProjection, terrain: Terrain, home: tuple[float, float] | None
) -> Datum:
    """For the poses of one flight, which took off at the latitude and longitude `home`, if that is known."""
    if terrain.is_level:
        return _on_level_ground(poses)
    if home:
        home_xy = projection.to_xy(*home)
        if terrain.covers(home_xy):
            return _from_home(float(terrain.height_at(home_xy)))
    _, nearby_m = terrain.heights_around(projection.to_xy(*poses[0].position), _NEARBY_M)
    if not len(nearby_m):
        nearby_m = terrain.heights[terrain.known]
    low_m, middle_m, high_m = np.percentile(nearby_m, (2, 50, 98)).tolist()
    return _from_altitude(poses, low_m, high_m) or _from_ground_nearby(low_m, middle_m, high_m)


def _on_level_ground(poses: Sequence[Pose]) -> Datum:
    # The ground under the drone is not that of take-off, which is taken to be as far off as the drone is high.
    away_m = float(np.median([abs(pose.above_takeoff_m or 0) for pose in poses]))
    how = "The ground is taken as level with the take-off point. On hills, places can be far off."
    return Datum(0, _PLAUSIBLE_M + UNKNOWN_SLOPE * away_m, how)


def _from_home(takeoff_m: float) -> Datum:
    how = f"Heights are from the take-off point, which is at {takeoff_m:.0f} m on the terrain."
    return Datum(takeoff_m, _HOME_ERROR_M, how)


def _from_altitude(poses: Sequence[Pose], low_m: float, high_m: float) -> Datum | None:
    """The drone's own altitude may be on any datum, so the heights of the ground nearby must bear it out."""
    implied_m = [pose.takeoff_altitude_m for pose in poses if pose.takeoff_altitude_m is not None]
    if not implied_m:
        return None
    takeoff_m = float(np.median(implied_m))
    if not low_m - _PLAUSIBLE_M <= takeoff_m <= high_m + _PLAUSIBLE_M:
        return None
    if all(pose.rtk for pose in poses):
        error_m = _RTK_ALTITUDE_ERROR_M
    else:
        error_m = min(_ALTITUDE_DRIFT_M, high_m - low_m + _PLAUSIBLE_M)
    how = (
        f"The drone's own altitude is used: it puts take-off at {takeoff_m:.0f} m, and the ground nearby is at "
        f"{low_m:.0f} to {high_m:.0f} m. If the terrain has another datum, give the take-off point."
    )
    return Datum(takeoff_m, error_m, how, trusts_altitude=True)


def _from_ground_nearby(low_m: float, middle_m: float, high_m: float) -> Datum:
    how = (
        f"The drone gives no altitude that fits the terrain, so take-off is taken to be at {middle_m:.0f} m, the usual "
        "height near the first picture. Give the take-off point for better places."
    )
    return Datum(middle_m, max((high_m - low_m) / 2, _HOME_ERROR_M), how)
