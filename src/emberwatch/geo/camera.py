"""A camera over terrain: from points of its picture to bearings, and to places with an error radius."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from emberwatch.geo.compass import angle_between, bearing_of, towards
from emberwatch.geo.rays import cast, lens_rays, world_rays
from emberwatch.geo.terrain import UNKNOWN_SLOPE, Terrain
from emberwatch.media.poses import Pose
from emberwatch.media.resizing import Size

_TILT_ERROR_DEG = 1.0
_RTK_YAW_ERROR_DEG = 1.5
_COMPASS_ERROR_DEG = 5.0
_YAWS_DISAGREE_DEG = 20.0
_MOST_YAW_ERROR_DEG = 45.0
_UNKNOWN_DISTORTION = 0.05
"""The k1, of either sign, that is allowed for where a lens records none."""
_USUAL_PITCH_DEG = -45
_FLATTEST_SIGHT_DEG = 10
_POINTS_PER_EDGE = 6


@dataclass(frozen=True)
class PosedCamera:
    """A pose over a terrain. `height_m` is on the terrain's datum, or None if it is not known.

    Points of the picture are given as shares of its width and height, from its top left corner.
    """

    pose: Pose
    size_wh: Size
    xy: np.ndarray
    height_m: float | None
    height_error_m: float
    terrain: Terrain

    @property
    def clearance_m(self) -> float:
        """Its height above the ground under it."""
        return (self.height_m or 0) - float(self.terrain.height_at(self.xy))

    @property
    def limit(self) -> str | None:
        """Why nothing in its picture can be put on the ground, or None."""
        if self.pose.yaw_deg is None:
            return "the camera's direction is not recorded"
        if self.pose.pitch_deg is None:
            return "the camera's tilt is not recorded"
        if self.height_m is None:
            return "the camera's height is not recorded"
        if self.clearance_m < 1:
            return "the camera is not above the ground"
        return None

    @property
    def likely_pitch_deg(self) -> float:
        """Its pitch or, where that is not recorded, a usual one. It serves for sizes, never for places."""
        return _USUAL_PITCH_DEG if self.pose.pitch_deg is None else self.pose.pitch_deg

    @property
    def metres_per_pixel(self) -> float | None:
        """At the picture's centre, over level ground; None if the height is not known."""
        if self.height_m is None:
            return None
        downward_deg = max(-self.likely_pitch_deg, _FLATTEST_SIGHT_DEG)
        range_m = max(self.clearance_m, 1) / math.sin(math.radians(downward_deg))
        return range_m / (self.pose.lens.focal * max(self.size_wh))

    @property
    def yaw_error_deg(self) -> float:
        """Some aircraft report a gimbal yaw far from their own while both point the same way."""
        pose = self.pose
        usual_deg = _RTK_YAW_ERROR_DEG if pose.rtk else _COMPASS_ERROR_DEG
        if pose.yaw_deg is None or pose.flight_yaw_deg is None:
            return usual_deg
        # Straight down, the same view is often written as a roll of 180° with the yaw turned about.
        upright_yaw_deg = pose.yaw_deg + 180 if abs(pose.roll_deg) > 90 else pose.yaw_deg
        apart_deg = angle_between(upright_yaw_deg, pose.flight_yaw_deg)
        if apart_deg < _YAWS_DISAGREE_DEG:
            return usual_deg
        return min(apart_deg, _MOST_YAW_ERROR_DEG)

    def bearings(self, shares_xy: np.ndarray) -> list[float]:
        """The bearing of each point of the picture."""
        return [bearing_of(direction) for direction in self._directions(self._rays(shares_xy))]

    def hits(self, shares_xy: np.ndarray) -> np.ndarray:
        """Each point's place, or NaN."""
        return self._cast(self._directions(self._rays(shares_xy)))

    def place(self, shares_xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place and error radius, which is NaN where the ray may miss the ground.

        The radius adds the terms of `error_budget` as independent errors.
        """
        terms_m = np.array(list(self.error_budget(shares_xy).values()))
        return self.hits(shares_xy), np.linalg.norm(terms_m, axis=0)

    def error_budget(self, shares_xy: np.ndarray) -> dict[str, np.ndarray]:
        """The metres by which each source of error may move each point's place.

        The ray is cast again with that source off by its likely error, both ways, and the larger move counts.
        """
        rays = self._rays(shares_xy)
        directions = self._directions(rays)
        places = self._cast(directions)
        stretch = self._lens_error(rays)
        height_error_m = self.height_error_m + self._ground_error_m(places)

        def move_m(cast_again: Callable[[int], np.ndarray]) -> np.ndarray:
            moved = np.array([cast_again(1), cast_again(-1)])
            return np.linalg.norm(moved - places, axis=-1).max(axis=0)

        return {
            "position": np.full(len(rays), self.pose.position_error_m),
            "yaw": move_m(lambda sign: self._cast(self._directions(rays, yaw_off_deg=sign * self.yaw_error_deg))),
            "pitch": move_m(lambda sign: self._cast(self._directions(rays, pitch_off_deg=sign * _TILT_ERROR_DEG))),
            "roll": move_m(lambda sign: self._cast(self._directions(rays, roll_off_deg=sign * _TILT_ERROR_DEG))),
            "lens": move_m(lambda sign: self._cast(self._directions(rays * (1 + sign * stretch)))),
            "height": move_m(lambda sign: self._cast(directions, raised_m=sign * height_error_m)),
        }

    def footprint(self, farthest_m: float) -> np.ndarray:
        """The outline of the ground in view, cut off at a distance. It is empty if only sky is in view."""
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        edges = [np.linspace(start, end, _POINTS_PER_EDGE, endpoint=False) for start, end in pairwise(corners)]
        border = np.concatenate(edges)
        places = self.hits(border)
        within_reach = np.linalg.norm(places - self.xy, axis=1) <= farthest_m
        if not within_reach.any():
            return places[:0]
        cut_off = self.xy + farthest_m * towards(np.array(self.bearings(border)))
        return np.where(within_reach[:, None], places, cut_off)

    def _rays(self, shares_xy: np.ndarray) -> np.ndarray:
        return lens_rays(self.pose.lens, shares_xy, self.size_wh)

    def _directions(
        self, rays: np.ndarray, *, yaw_off_deg: float = 0, pitch_off_deg: float = 0, roll_off_deg: float = 0
    ) -> np.ndarray:
        yaw_deg = (self.pose.yaw_deg or 0) + yaw_off_deg
        pitch_deg = (self.pose.pitch_deg or 0) + pitch_off_deg
        return world_rays(rays, yaw_deg, pitch_deg, self.pose.roll_deg + roll_off_deg)

    def _cast(self, directions: np.ndarray, raised_m: np.ndarray | None = None) -> np.ndarray:
        origins = np.tile(np.append(self.xy, self.height_m or 0), (len(directions), 1))
        if raised_m is not None:
            origins[:, 2] += np.maximum(raised_m, -0.9 * self.clearance_m)  # Never down into the ground.
        return cast(self.terrain, origins, directions)

    def _lens_error(self, rays: np.ndarray) -> float | np.ndarray:
        """The share by which each ray may be farther from the picture's centre, or nearer to it."""
        lens = self.pose.lens
        if lens.distortion:
            return lens.doubt
        return lens.doubt + _UNKNOWN_DISTORTION * (rays**2).sum(axis=1, keepdims=True)

    def _ground_error_m(self, places: np.ndarray) -> np.ndarray:
        """How far the ground's height may be off at each place: it grows with distance where the terrain has none."""
        places = np.nan_to_num(places)
        distances_m = np.linalg.norm(places - self.xy, axis=1)
        return np.where(self.terrain.covers(places), 0, UNKNOWN_SLOPE * distances_m)
