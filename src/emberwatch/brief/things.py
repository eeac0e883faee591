"""Regions put on the ground, and the sightings of one thing merged across frames."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from emberwatch.core.results import Region, Result
from emberwatch.geo.rays import PosedCamera

_STEEP_DEG = -70
_SAME_VIEWPOINT_M, _SAME_BEARING_DEG = 50, 15


@dataclass(frozen=True)
class Place:
    """On the ground, `xy` is the thing and `radius_m` its error. Otherwise `xy` is where the camera was."""

    placement: Literal["ground", "bearing", "drone"]
    xy: np.ndarray
    radius_m: float | None = None
    extent_m: float = 0
    """Half of its own width."""
    bearing_deg: float | None = None
    note: str = ""


@dataclass
class Thing:
    """It has the place of its most exact sighting, and the picture of its surest."""

    label: str
    place: Place
    score: float
    source: str
    time_s: float | None
    picture: str
    sightings: int = 1


def places_of(result: Result, camera: PosedCamera) -> Iterator[Place]:
    """A place for each region. Smoke is placed by its base, and all else by its centre."""
    if not result.regions:
        return
    boxes = np.array([region.box for region in result.regions]) / np.tile((result.width, result.height), 2)
    from_above = (camera.pose.pitch_deg or 0) < _STEEP_DEG
    by_base = np.array([region.label == "smoke" and not from_above for region in result.regions])
    x, y = boxes[:, ::2].mean(1), np.where(by_base, boxes[:, 3], boxes[:, 1::2].mean(1))
    points, limit = np.stack([x, y], 1), camera.limit
    if camera.pose.yaw_deg is None or (limit and from_above):
        yield from [Place("drone", camera.xy, note=f"This is the drone's position: {limit}.")] * len(boxes)
        return
    bearings, (places, radii) = camera.bearings(points), (points, x * np.nan) if limit else camera.place(points)
    sides = np.concatenate([np.stack([boxes[:, 0], y], 1), np.stack([x, boxes[:, 3]], 1)])
    extents = np.nan_to_num(np.linalg.norm(camera.hits(sides).reshape(2, -1, 2) - places, axis=2)).max(axis=0)
    for index, region in enumerate(result.regions):
        if math.isnan(radius_m := float(radii[index])):
            why = limit or "it is too near the horizon, or above it"
            yield Place("bearing", camera.xy, bearing_deg=bearings[index], note=f"Only its bearing is known: {why}.")
            continue
        notes, extent_m = [], float(extents[index])
        if region.label == "smoke":  # The base may be anywhere along the box.
            radius_m, extent_m = math.hypot(radius_m, extent_m), 0
            notes += ["Seen from above, its base may be anywhere under it."] * from_above
            notes += ["Its base may be nearer, below the picture's edge."] * bool(y[index] > 0.99)
        if not (camera.terrain.is_level or camera.terrain.covers(places[index])):
            notes.append("The terrain file has no height here.")
        yield Place("ground", places[index], radius_m, extent_m, note=" ".join(notes))


class Things:
    """Merges sightings as they come. Two regions of one frame are never the same thing."""

    def __init__(self) -> None:
        self._by_kind: dict[tuple[str, str], list[Thing]] = defaultdict(list)

    def __iter__(self) -> Iterator[Thing]:
        return (thing for things in self._by_kind.values() for thing in things)

    def add(self, result: Result, places: Sequence[Place], picture_of: Callable[[Region], str]) -> None:
        """Take one frame's regions, with their places."""
        kinds = defaultdict(list)
        for region, place in zip(result.regions, places, strict=True):
            kinds[region.label, place.placement].append((region, place))
        for kind, sightings in kinds.items():
            known = self._by_kind[kind]
            misfits, matches = _misfits([place for _, place in sightings], [thing.place for thing in known]), {}
            while misfits.size and misfits.min() <= 1:
                new, old = np.unravel_index(misfits.argmin(), misfits.shape)
                matches[int(new)], misfits[new], misfits[:, old] = known[old], np.inf, np.inf
            for index, (region, place) in enumerate(sightings):
                if not (thing := matches.get(index)):
                    known.append(
                        Thing(region.label, place, region.score, result.source, result.time_s, picture_of(region))
                    )
                    continue
                thing.sightings += 1
                if (place.radius_m or 0) < (thing.place.radius_m or 0):
                    thing.place = replace(place, extent_m=max(place.extent_m, thing.place.extent_m))
                if region.score > thing.score:
                    thing.score, thing.source, thing.time_s = region.score, result.source, result.time_s
                    thing.picture = picture_of(region)


def _misfits(new: Sequence[Place], old: Sequence[Place]) -> np.ndarray:
    """New × old: 1 or less where two places of one placement may be the same."""
    ours, theirs = (
        np.array([(*p.xy, p.radius_m or _SAME_VIEWPOINT_M, p.extent_m, p.bearing_deg or 0) for p in side]).reshape(
            -1, 5
        )
        for side in (new, old)
    )
    allowed_m = np.hypot(ours[:, 2, None], theirs[:, 2]) + np.maximum(ours[:, 3, None], theirs[:, 3])
    turned_deg = np.abs((ours[:, 4, None] - theirs[:, 4] + 180) % 360 - 180)
    return np.maximum(
        np.linalg.norm(ours[:, None, :2] - theirs[:, :2], axis=2) / allowed_m, turned_deg / _SAME_BEARING_DEG
    )
