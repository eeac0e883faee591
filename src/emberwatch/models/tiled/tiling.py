"""Cutting a picture into overlapping tiles, and joining the tiles' evidence again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from emberwatch.core.results import Floats
from emberwatch.media.resizing import Size
from emberwatch.models.detail import Detail

_ZOOM = 2
"""How much larger a closer look shows things than a tile does."""
_SPARE = 1.19
"""Pictures are decoded a little larger than their tiles, which leaves a closer look more to see."""


@dataclass(frozen=True)
class Level:
    """The picture at one working size, and the top left corners of the tiles that cover it."""

    size_wh: Size
    corners_xy: tuple[tuple[int, int], ...]
    as_published: bool = False


class Tiling(BaseModel):
    """How a model sees a picture: as square views of `view_px`, whole and in tiles."""

    model_config = ConfigDict(frozen=True)

    view_px: int = Field(default=224, ge=16, le=2048)
    stride_px: int = Field(default=210, ge=8)
    working_area_px: int = Field(default=300_000, gt=0, description="The picture's area at detail 1.")

    @property
    def whole(self) -> Level:
        """The whole picture, stretched to one view."""
        return Level((self.view_px, self.view_px), ((0, 0),))

    def levels(self, size_wh: Size, detail: Detail) -> list[Level]:
        """The tiled levels of a picture, coarse to fine. A small picture has none."""
        if detail == "paper":
            level = self._paper_level(size_wh)
            return [level] if len(level.corners_xy) > 1 else []
        found: list[Level] = []
        scale = math.sqrt(self.working_area_px / (size_wh[0] * size_wh[1]))
        step = 0
        while detail == "native" or step < detail:
            last = scale >= 1 or (step > 0 and scale > 0.75)
            level = self._level([side * (1 if last else scale) for side in size_wh])
            if len(level.corners_xy) > 1 and level not in found:
                found.append(level)
            if last:
                break
            scale *= 2
            step += 1
        return found

    def _level(self, size_wh: Sequence[float]) -> Level:
        """Stretch each side to a whole number of tiles, so that no tile is padded."""
        counts = [max(round((side - self.view_px) / self.stride_px + 1.05), 1) for side in size_wh]
        across, down = (range(0, count * self.stride_px, self.stride_px) for count in counts)
        corners = tuple((x, y) for y in down for x in across)
        return Level((across[-1] + self.view_px, down[-1] + self.view_px), corners)

    def _paper_level(self, size_wh: Size) -> Level:
        """Evenly spaced tiles that overlap by a fifth or more: 7 × 4 for 1280 × 720."""
        slack = [max(side - self.view_px, 0) for side in size_wh]
        across, down = (
            np.linspace(0, room, math.ceil(room / (0.8 * self.view_px)) + 1).round().astype(int).tolist()
            for room in slack
        )
        corners = tuple((x, y) for y in down for x in across)
        return Level((slack[0] + self.view_px, slack[1] + self.view_px), corners, as_published=True)

    def finest(self, size_wh: Size, detail: Detail) -> Level:
        """The last of a picture's levels, or the whole view if it has none."""
        return [self.whole, *self.levels(size_wh, detail)][-1]

    def needed_size(self, size_wh: Size, detail: Detail) -> Size:
        """The smallest decoded size from which every view can be cut."""
        finest = self.finest(size_wh, detail)
        if finest == self.whole:
            return finest.size_wh
        width, height = finest.size_wh
        return round(width * _SPARE), round(height * _SPARE)

    def windows(self, level: Level) -> Iterator[tuple[slice, slice]]:
        """Each tile's rows and columns."""
        return (np.s_[y : y + self.view_px, x : x + self.view_px] for x, y in level.corners_xy)

    def around_peak(self, level: Level, tile: int, grid: Floats, size_wh: Size) -> tuple[int, int, int, int]:
        """The x, y, width and height, in a picture of `size_wh`, of a closer look at a tile's strongest cell."""
        cell_xy = np.array(np.unravel_index(grid.argmax(), grid.shape))[::-1]
        return self.around(level, level.corners_xy[tile] + (cell_xy + 0.5) * self.view_px / len(grid), size_wh)

    def around(self, level: Level, point_xy: np.ndarray, size_wh: Size) -> tuple[int, int, int, int]:
        """As `around_peak`, for a point in the level's own pixels."""
        scale = np.divide(size_wh, level.size_wh)
        extent = np.clip(np.rint(scale * self.view_px / _ZOOM), 1, size_wh)
        x, y = np.clip(np.rint(point_xy * scale - extent / 2), 0, size_wh - extent)
        return int(x), int(y), int(extent[0]), int(extent[1])

    def merge(self, level: Level, grids: Floats) -> Floats:
        """Join the tiles' evidence (labels × rows × columns each), keeping the stronger where they overlap."""
        labels, side, _ = grids[0].shape
        cell_px = self.view_px / side
        corners = [(round(x / cell_px), round(y / cell_px)) for x, y in level.corners_xy]
        merged = np.full((labels, corners[-1][1] + side, corners[-1][0] + side), -np.inf, np.float32)
        for (x, y), grid in zip(corners, grids, strict=True):
            window = merged[:, y : y + side, x : x + side]
            np.maximum(window, grid, out=window)
        return merged
