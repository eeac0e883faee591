"""From pixels to places on the ground, each with an error radius."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from emberwatch.geo.terrain import REACH_M, UNKNOWN_SLOPE, Terrain, bearing_of, towards
from emberwatch.media.poses import Lens, Pose
from emberwatch.media.resizing import Size

_STEPS = 256
_TILT_ERROR_DEG, _RTK_YAW_ERROR_DEG, _COMPASS_ERROR_DEG, _YAWS_DISAGREE_DEG = 1.0, 1.5, 5.0, 20.0
_UNKNOWN_DISTORTION = 0.05


def lens_rays(lens: Lens, shares_xy: np.ndarray, size_wh: Size) -> np.ndarray:
    """From shares of the picture to steps right and down for each step forward, with the distortion undone."""
    seen = ((shares_xy - 0.5) * size_wh / max(size_wh) - lens.centre_offset) / lens.focal
    true, (k1, k2, p1, p2, k3) = seen, lens.distortion or (0,) * 5
    for _ in range(30 if lens.distortion else 0):
        x, y = true.T
        r2 = x * x + y * y
        shift = np.stack([2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y], 1)
        true = (seen - shift) / np.maximum(1 + r2 * (k1 + r2 * (k2 + r2 * k3)), 0.5)[:, None]
    return true


def world_rays(rays: np.ndarray, yaw_deg: float, pitch_deg: float, roll_deg: float) -> np.ndarray:
    """Unit vectors east, north and up, for a camera turned by yaw, then pitch, then roll."""
    yaw, pitch, roll = np.radians([yaw_deg, pitch_deg, roll_deg])
    forward = np.array([np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.array([np.cos(yaw), -np.sin(yaw), 0])
    down = np.cross(forward, right)
    axes = [right * np.cos(roll) + down * np.sin(roll), down * np.cos(roll) - right * np.sin(roll)]
    vectors = forward + rays @ axes
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def cast(terrain: Terrain, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Where each ray first meets the ground, as east and north; NaN above the horizon and beyond reach."""
    origins, fall = np.broadcast_to(origins, directions.shape), np.maximum(-directions[:, 2], 1e-9)
    lowest, highest = terrain.height_range
    near, far = (np.clip((origins[:, 2] - height) / fall, 0, REACH_M) for height in (highest + 0.01, lowest - 0.01))
    lengths = np.linspace(near, far, 2 if lowest == highest else _STEPS, axis=1)
    points = origins[:, None] + lengths[..., None] * directions[:, None]
    clearance = points[..., 2] - terrain.height_at(points[..., :2])
    each, under = np.arange(len(origins)), (clearance <= 0).argmax(axis=1)
    above, below = clearance[each, under - 1], clearance[each, under]
    share = np.divide(above, above - below, out=np.full(len(each), np.nan), where=(under > 0) & (directions[:, 2] < 0))
    return points[each, under - 1, :2] + share[:, None] * (points[each, under, :2] - points[each, under - 1, :2])


@dataclass(frozen=True)
class PosedCamera:
    """A pose over a terrain. `height_m` is on the terrain's datum, or None if it is not known."""

    pose: Pose
    size_wh: Size
    xy: np.ndarray
    height_m: float | None
    height_error_m: float
    terrain: Terrain

    @property
    def limit(self) -> str | None:
        """Why nothing in its picture can be put on the ground, or None."""
        if self.pose.yaw_deg is None:
            return "the camera's direction is not recorded"
        if self.pose.pitch_deg is None:
            return "the camera's tilt is not recorded"
        if self.height_m is None:
            return "the camera's height is not recorded"
        return "the camera is not above the ground" if self.height_m < self.terrain.height_at(self.xy) + 1 else None

    @property
    def yaw_error_deg(self) -> float:
        """Some aircraft report a gimbal yaw far from their own while both point the same way."""
        pose, usual = self.pose, _RTK_YAW_ERROR_DEG if self.pose.rtk else _COMPASS_ERROR_DEG
        if pose.yaw_deg is None or pose.flight_yaw_deg is None:
            return usual
        # Straight down, the same view is often written as a roll of 180° with the yaw turned about.
        apart = abs((pose.yaw_deg + 180 * (abs(pose.roll_deg) > 90) - pose.flight_yaw_deg + 180) % 360 - 180)
        return min(apart, 45) if apart >= _YAWS_DISAGREE_DEG else usual

    def _directions(self, rays: np.ndarray, turn_deg: np.ndarray | tuple[float, ...] = (0, 0, 0)) -> np.ndarray:
        return world_rays(
            rays, *np.add((self.pose.yaw_deg or 0, self.pose.pitch_deg or 0, self.pose.roll_deg), turn_deg)
        )

    def bearings(self, shares_xy: np.ndarray) -> list[float]:
        """The bearing of each point of the picture."""
        return [bearing_of(ray) for ray in self._directions(lens_rays(self.pose.lens, shares_xy, self.size_wh))]

    def hits(self, shares_xy: np.ndarray) -> np.ndarray:
        """Each point's place, or NaN."""
        directions = self._directions(lens_rays(self.pose.lens, shares_xy, self.size_wh))
        return cast(self.terrain, np.append(self.xy, self.height_m or 0), directions)

    def place(self, shares_xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place and error radius, which is NaN where the ray may miss the ground.

        The ray is cast again with each of yaw, pitch, roll, lens and height off by its likely
        error, both ways. The larger move of each counts, and the five add as independent errors.
        """
        lens, places = self.pose.lens, self.hits(shares_xy)
        rays = lens_rays(lens, shares_xy, self.size_wh)
        stretch = lens.doubt + (0 if lens.distortion else _UNKNOWN_DISTORTION * (rays**2).sum(1, keepdims=True))
        found = np.nan_to_num(places)
        unknown_m = np.where(self.terrain.covers(found), 0, UNKNOWN_SLOPE * np.linalg.norm(found - self.xy, axis=1))
        turns = np.diag([self.yaw_error_deg, _TILT_ERROR_DEG, _TILT_ERROR_DEG])
        directions, origins = [], np.tile(np.append(self.xy, self.height_m or 0), (2, 5, len(rays), 1))
        for side, sign in enumerate((1, -1)):
            directions += [self._directions(rays, sign * turn) for turn in turns]
            directions += [self._directions(rays * (1 + sign * stretch)), self._directions(rays)]
            clearance_m = origins[side, 4, :, 2] - self.terrain.height_at(self.xy)
            origins[side, 4, :, 2] += np.maximum(sign * (self.height_error_m + unknown_m), -0.9 * clearance_m)
        moved = cast(self.terrain, origins.reshape(-1, 3), np.concatenate(directions)).reshape(2, 5, -1, 2)
        moves = np.linalg.norm(moved - places, axis=-1).max(axis=0)
        return places, np.sqrt((moves**2).sum(axis=0) + self.pose.position_error_m**2)

    def footprint(self, farthest_m: float) -> np.ndarray:
        """The outline of the ground in view, cut off at a distance. It is empty if only sky is in view."""
        steps = np.linspace(0, 1, 6, endpoint=False)[:, None]
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        edge = np.concatenate([start + steps * (end - start) for start, end in pairwise(corners)])
        places = self.hits(edge)
        too_far = ~(np.linalg.norm(places - self.xy, axis=1) <= farthest_m)
        if too_far.any():
            places[too_far] = self.xy + farthest_m * towards(np.array(self.bearings(edge[too_far])))
        return places[:0] if too_far.all() else places
