"""Tying a drone's heights to the terrain's datum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emberwatch.geo.terrain import UNKNOWN_SLOPE, LocalProjection, Terrain
from emberwatch.media.poses import Pose

_NEARBY_M, _PLAUSIBLE_M = 300, 3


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
        return None if pose.above_takeoff_m is None else self.takeoff_m + pose.above_takeoff_m


def tie(poses: Sequence[Pose], frame: LocalProjection, terrain: Terrain, home: tuple[float, float] | None) -> Datum:
    """For the poses of one flight. The drone's own altitude may be on any datum, so the terrain must bear it out."""
    if terrain.is_level:
        # The ground under the drone is not that of take-off, which is taken to be as far off as the drone is high.
        away_m = float(np.median([abs(pose.above_takeoff_m or 0) for pose in poses]))
        how = "The ground is taken as level with the take-off point. On hills, places can be far off."
        return Datum(0, _PLAUSIBLE_M + UNKNOWN_SLOPE * away_m, how)
    if home and terrain.covers(home_xy := frame.to_xy(*home)):
        height_m = float(terrain.height_at(home_xy))
        return Datum(height_m, 2, f"Heights are from the take-off point, which is at {height_m:.0f} m on the terrain.")
    first_xy = frame.to_xy(poses[0].latitude, poses[0].longitude)
    nearby = terrain.heights_around(first_xy, _NEARBY_M)[1]
    low, middle, high = np.percentile(nearby if len(nearby) else terrain.heights[terrain.known], (2, 50, 98)).tolist()
    implied = [
        p.altitude_m - p.above_takeoff_m for p in poses if p.altitude_m is not None and p.above_takeoff_m is not None
    ]
    if implied and low - _PLAUSIBLE_M <= (takeoff_m := float(np.median(implied))) <= high + _PLAUSIBLE_M:
        error_m = 0.5 if all(pose.rtk for pose in poses) else min(15, high - low + _PLAUSIBLE_M)
        how = (
            f"The drone's own altitude is used: it puts take-off at {takeoff_m:.0f} m, and the ground nearby is at "
            f"{low:.0f} to {high:.0f} m. If the terrain has another datum, give the take-off point."
        )
        return Datum(takeoff_m, error_m, how, trusts_altitude=True)
    how = (
        f"The drone gives no altitude that fits the terrain, so take-off is taken to be at {middle:.0f} m, the usual "
        "height near the first picture. Give the take-off point for better places."
    )
    return Datum(middle, max((high - low) / 2, 2), how)
