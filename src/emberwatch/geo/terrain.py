"""The ground of one site, in metres east and north of its centre: a terrain file, or level ground."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyproj
import rasterio
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.fill import fillnodata
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from emberwatch.core.errors import EmberwatchError

REACH_M = 3000.0
"""Nothing is placed farther than this from the camera."""
UNKNOWN_SLOPE = 0.15
"""Ground without a known height is taken to rise or fall by up to this share of the distance."""
_MOST_CELLS = 2000
_SLOPE_RADIUS_M = 60


class LocalProjection:
    """A map projection in which distances and bearings from the centre are true."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self.latitude, self.longitude = latitude, longitude
        self._projection = pyproj.Proj(proj="aeqd", lat_0=latitude, lon_0=longitude, datum="WGS84")
        self.crs = self._projection.crs.to_wkt()

    def to_xy(self, latitude: float, longitude: float) -> np.ndarray:
        """Metres east and north."""
        return np.array(self._projection(longitude, latitude))

    def to_degrees(self, xy: np.ndarray) -> np.ndarray:
        """Longitude and latitude, for points in the last axis."""
        return np.stack(self._projection(xy[..., 0], xy[..., 1], inverse=True), -1)


@dataclass(frozen=True)
class Terrain:
    """Heights on a grid with north up. Holes are filled from their edges, and `known` says where they were not."""

    heights: np.ndarray
    known: np.ndarray
    corner_xy: tuple[float, float] = (0, 0)
    cell_m: float = 1

    @cached_property
    def is_level(self) -> bool:
        """Whether this stands in for a terrain file."""
        return not self.known.any()

    @cached_property
    def height_range(self) -> tuple[float, float]:
        """The lowest and the highest."""
        return float(self.heights.min()), float(self.heights.max())

    def _cells(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self.corner_xy[1] - xy[..., 1]) / self.cell_m - 0.5, (
            xy[..., 0] - self.corner_xy[0]
        ) / self.cell_m - 0.5

    def height_at(self, xy: np.ndarray) -> np.ndarray:
        """Interpolated; beyond the grid, the height at its edge."""
        row, column = (
            np.clip(at, 0, side - 1.001) for at, side in zip(self._cells(xy), self.heights.shape, strict=True)
        )
        top, left = row.astype(int), column.astype(int)
        upper, lower = (
            self.heights[line, left] * (1 - (column - left)) + self.heights[line, left + 1] * (column - left)
            for line in (top, top + 1)
        )
        return upper + (lower - upper) * (row - top)

    def covers(self, xy: np.ndarray) -> np.ndarray:
        """Where the file itself has a height."""
        (row, column), (rows, columns) = np.rint(self._cells(xy)).astype(int), self.known.shape
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return inside & self.known[row.clip(0, rows - 1), column.clip(0, columns - 1)]

    def heights_around(self, xy: np.ndarray, radius_m: float) -> tuple[np.ndarray, np.ndarray]:
        """The offsets and heights of the known points on a grid around a place."""
        steps = np.linspace(-radius_m, radius_m, 25)
        offsets = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        offsets = offsets[self.covers(xy + offsets)]
        return offsets, self.height_at(xy + offsets)

    def slope_at(self, xy: np.ndarray) -> tuple[float, float] | None:
        """The slope in degrees, and the bearing that it faces (downhill), of a plane through the ground nearby."""
        offsets, heights = self.heights_around(xy, max(_SLOPE_RADIUS_M, self.cell_m))
        if len(heights) < 100:
            return None
        east, north, _ = np.linalg.lstsq(np.column_stack([offsets, np.ones(len(offsets))]), heights)[0]
        return math.degrees(math.atan(math.hypot(east, north))), bearing_of(np.array([-east, -north]))


LEVEL = Terrain(np.zeros((2, 2)), np.zeros((2, 2), bool))


def bearing_of(step_xy: np.ndarray) -> float:
    """Degrees clockwise from north."""
    return math.degrees(math.atan2(step_xy[0], step_xy[1])) % 360


def towards(bearing_deg: float | np.ndarray) -> np.ndarray:
    """The step of one metre on a bearing."""
    return np.stack([np.sin(np.radians(bearing_deg)), np.cos(np.radians(bearing_deg))], -1)


def read_terrain(path: Path, frame: LocalProjection, points_xy: np.ndarray) -> Terrain | None:
    """The part of a GeoTIFF, in any projection, that is within reach of the points; None if there is none."""
    if not path.is_file():
        raise EmberwatchError(f"there is no terrain file {path}")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(path.absolute(), driver="GTiff") as file,
        ):
            if not file.crs or file.count >= 3:
                raise EmberwatchError(
                    f"{path} is not a terrain file: it must have a projection, and one band of heights"
                )
            reach = (*(points_xy.min(0) - REACH_M), *(points_xy.max(0) + REACH_M))
            wanted = transform_bounds(frame.crs, file.crs, *reach)
            own = np.sort(np.reshape(file.bounds, (2, 2)), axis=0).ravel()
            shared = (*np.maximum(wanted[:2], own[:2]), *np.minimum(wanted[2:], own[2:]))
            if not (shared[0] < shared[2] and shared[1] < shared[3]):
                return None
            west, south, east, north = transform_bounds(file.crs, frame.crs, *shared)
            own_cell_m = (north - south) / (shared[3] - shared[1]) * file.res[1]
            cell_m = max(own_cell_m, (east - west) / _MOST_CELLS, (north - south) / _MOST_CELLS)
            width, height = (max(math.ceil(side / cell_m), 2) for side in (east - west, north - south))
            grid = {"transform": rasterio.Affine(cell_m, 0, west, 0, -cell_m, north), "width": width, "height": height}
            flat = pyproj.CRS(file.crs.to_wkt())
            options = {"src_crs": flat.to_2d().to_wkt(), "crs": frame.crs, "dtype": "float32", "nodata": np.nan}
            with WarpedVRT(file, resampling=Resampling.bilinear, **options, **grid) as warped:
                heights = (warped.read(1) * file.scales[0] + file.offsets[0]) * _metres_per_unit(flat, file.units[0])
    except RasterioError as error:
        raise EmberwatchError(f"{path} cannot be read as a GeoTIFF") from error
    known = (heights > -500) & (heights < 9000)  # Not every file declares its mark for no data.
    if not known.any():
        return None
    filled = fillnodata(np.where(known, heights, np.median(heights[known])).astype(np.float32), known, 100)
    return Terrain(filled, known, (west, north), cell_m)


def _metres_per_unit(crs: pyproj.CRS, band_unit: str | None) -> float:
    """By the band's unit, or else the vertical axis's. A map in feet is taken to have its heights in feet."""
    if band_unit:
        return 0.3048 if band_unit.lower().startswith(("f", "us")) else 1
    axis = crs.axis_info[-1]
    return axis.unit_conversion_factor if "f" in axis.unit_name.lower() else 1
