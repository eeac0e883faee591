"""Merging the sightings of one thing across frames."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emberwatch.brief.places import Place
from emberwatch.core.results import Region, Result
from emberwatch.geo.compass import angle_between

_SAME_VIEWPOINT_M = 50
_SAME_BEARING_DEG = 15
_Kind = tuple[str, str]
"""A label and a placement."""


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

    def see_again(self, result: Result, region: Region, place: Place, picture_of: Callable[[Region], str]) -> None:
        """Take another sighting."""
        self.sightings += 1
        if (place.radius_m or 0) < (self.place.radius_m or 0):
            self.place = replace(place, extent_m=max(place.extent_m, self.place.extent_m))
        if region.score > self.score:
            self.picture = picture_of(region)
            self.score = region.score
            self.source = result.source
            self.time_s = result.time_s


class Things:
    """Merges sightings as they come. Two regions of one frame are never the same thing."""

    def __init__(self) -> None:
        self._by_kind: dict[_Kind, list[Thing]] = defaultdict(list)

    def __iter__(self) -> Iterator[Thing]:
        return (thing for things in self._by_kind.values() for thing in things)

    def add(self, result: Result, places: Sequence[Place], picture_of: Callable[[Region], str]) -> None:
        """Take one frame's regions, with their places."""
        by_kind: dict[_Kind, list[tuple[Region, Place]]] = defaultdict(list)
        for region, place in zip(result.regions, places, strict=True):
            by_kind[region.label, place.placement].append((region, place))
        for kind, sightings in by_kind.items():
            known = self._by_kind[kind]
            matches = _matches([place for _, place in sightings], [thing.place for thing in known])
            for index, (region, place) in enumerate(sightings):
                if index in matches:
                    known[matches[index]].see_again(result, region, place, picture_of)
                else:
                    picture = picture_of(region)
                    known.append(Thing(region.label, place, region.score, result.source, result.time_s, picture))


def _matches(new: Sequence[Place], old: Sequence[Place]) -> dict[int, int]:
    """From new places to the old ones that they may be, by index. The best fit is paired first, and each only once."""
    if not old:
        return {}
    misfits = _misfits(new, old)
    matches = {}
    while misfits.min() <= 1:
        row, column = np.unravel_index(misfits.argmin(), misfits.shape)
        matches[int(row)] = int(column)
        misfits[row, :] = np.inf
        misfits[:, column] = np.inf
    return matches


def _misfits(new: Sequence[Place], old: Sequence[Place]) -> np.ndarray:
    """New × old: 1 or less where two places of one placement may be the same."""

    def pairs(of: Callable[[Place], object]) -> tuple[np.ndarray, np.ndarray]:
        """A value of the new places down the rows, and of the old ones across the columns."""
        return np.array([of(place) for place in new])[:, None], np.array([of(place) for place in old])[None]

    apart_m = np.linalg.norm(np.subtract(*pairs(lambda place: place.xy)), axis=2)
    error_m = np.hypot(*pairs(lambda place: place.radius_m or _SAME_VIEWPOINT_M))
    extent_m = np.maximum(*pairs(lambda place: place.extent_m))
    turned_deg = angle_between(*pairs(lambda place: place.bearing_deg or 0))
    return np.maximum(apart_m / (error_m + extent_m), turned_deg / _SAME_BEARING_DEG)
