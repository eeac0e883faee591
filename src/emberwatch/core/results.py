"""What a scan finds, and the record that is printed for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emberwatch.core.labels import FIRE

Pixels = NDArray[np.uint8]
"""Height × width × 3, in RGB order."""
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Region:
    """A place where a label shows. `box` is x0, y0, x1, y1 in pixels of the upright picture."""

    label: str
    score: float
    box: tuple[int, int, int, int]


@dataclass(frozen=True)
class Tile:
    """One tile of the multilabel paper's tiling, and the labels found in it."""

    box: tuple[int, int, int, int]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    """What one picture, or one frame of a video, shows.

    Each of `heatmaps` spans the whole picture, with values from 0 to 1. Where `cannot_see` is set,
    empty `labels` do not mean that there is no fire.
    """

    source: str
    time_s: float | None
    width: int
    height: int
    scores: Mapping[str, float]
    labels: tuple[str, ...]
    regions: tuple[Region, ...]
    cannot_see: str | None = None
    heatmaps: Mapping[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    tiles: tuple[Tile, ...] = ()

    @property
    def verdict(self) -> str:
        """The finding in words. It is 'no fire' only if the model could have seen one."""
        if FIRE in self.labels:
            return FIRE
        if self.cannot_see:
            return "cannot see"
        return "no fire" if FIRE in self.scores else "fire not checked"

    def to_record(self) -> dict[str, Any]:
        """The JSON record."""
        record = {
            "source": self.source,
            "time_s": self.time_s,
            "width": self.width,
            "height": self.height,
            "scores": dict(self.scores),
            "labels": list(self.labels),
            "regions": [{"label": r.label, "score": r.score, "box": list(r.box)} for r in self.regions],
        }
        if self.tiles:
            record["tiles"] = [{"box": list(tile.box), "labels": list(tile.labels)} for tile in self.tiles]
        return record | ({"cannot_see": self.cannot_see} if self.cannot_see else {})


@dataclass(frozen=True)
class Failure:
    """An input that could not be read, or not to its end."""

    source: str
    error: str

    def to_record(self) -> dict[str, Any]:
        """The JSON record."""
        return {"source": self.source, "error": self.error}


def from_record(record: Mapping[str, Any]) -> Result | Failure:
    """The reverse of `to_record`, without the heatmaps."""
    if "error" in record:
        return Failure(record["source"], record["error"])
    return Result(
        **{key: record[key] for key in ("source", "time_s", "width", "height", "scores")},
        labels=tuple(record["labels"]),
        regions=tuple(Region(one["label"], one["score"], tuple(one["box"])) for one in record["regions"]),
        cannot_see=record.get("cannot_see"),
        tiles=tuple(Tile(tuple(one["box"]), tuple(one["labels"])) for one in record.get("tiles", ())),
    )
