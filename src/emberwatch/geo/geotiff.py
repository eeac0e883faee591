"""Reading terrain from a GeoTIFF in any projection. Needs the `geo` extra."""

import math
import warnings
from pathlib import Path

import numpy as np
import pyproj
import rasterio
from rasterio.coords import BoundingBox
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.fill import fillnodata
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from emberwatch.core.errors import EmberwatchError
from emberwatch.geo.projection import LocalProjection
from emberwatch.geo.terrain import REACH_M, Terrain

_MOST_CELLS = 2000
"""Along each side of the grid."""
_WIDEST_HOLE_CELLS = 100
_LOWEST_M, _HIGHEST_M = -500, 9000
_FOOT_M = 0.3048


def read_terrain(path: Path, projection: LocalProjection, points_xy: np.ndarray) -> Terrain | None:
    """The part of a terrain file that is within reach of the points; None if there is none."""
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
            part = _part_within_reach(file, projection, points_xy)
            return None if part is None else _resampled(file, projection, part)
    except RasterioError as error:
        raise EmberwatchError(f"{path} cannot be read as a GeoTIFF") from error


def _part_within_reach(
    file: rasterio.DatasetReader, projection: LocalProjection, points_xy: np.ndarray
) -> BoundingBox | None:
    """In the file's own projection."""
    south_west = points_xy.min(axis=0) - REACH_M
    north_east = points_xy.max(axis=0) + REACH_M
    wanted = transform_bounds(projection.crs, file.crs, *south_west, *north_east)
    # A file whose rows run from south to north gives its corners the other way round.
    own_lower, own_upper = np.sort(np.reshape(file.bounds, (2, 2)), axis=0)
    lower = np.maximum(wanted[:2], own_lower)
    upper = np.minimum(wanted[2:], own_upper)
    return BoundingBox(*lower, *upper) if (lower < upper).all() else None


def _resampled(file: rasterio.DatasetReader, projection: LocalProjection, part: BoundingBox) -> Terrain | None:
    """A part of the file, on a grid of square cells in the site's projection."""
    west, south, east, north = transform_bounds(file.crs, projection.crs, *part)
    own_cell_m = (north - south) / (part.top - part.bottom) * file.res[1]
    cell_m = max(own_cell_m, (east - west) / _MOST_CELLS, (north - south) / _MOST_CELLS)
    own_crs = pyproj.CRS(file.crs.to_wkt())
    with WarpedVRT(
        file,
        src_crs=own_crs.to_2d().to_wkt(),
        crs=projection.crs,
        transform=rasterio.Affine(cell_m, 0, west, 0, -cell_m, north),
        width=max(math.ceil((east - west) / cell_m), 2),
        height=max(math.ceil((north - south) / cell_m), 2),
        resampling=Resampling.bilinear,
        dtype="float32",
        nodata=np.nan,
    ) as warped:
        stored = warped.read(1)
    heights = (stored * file.scales[0] + file.offsets[0]) * _metres_per_unit(own_crs, file.units[0])
    known = (heights > _LOWEST_M) & (heights < _HIGHEST_M)  # Not every file declares its mark for no data.
    if not known.any():
        return None
    heights = np.where(known, heights, np.median(heights[known])).astype(np.float32)
    return Terrain(fillnodata(heights, known, _WIDEST_HOLE_CELLS), known, (west, north), cell_m)


def _metres_per_unit(crs: pyproj.CRS, band_unit: str | None) -> float:
    """By the band's unit, or else the vertical axis's. A map in feet is taken to have its heights in feet."""
    if band_unit:
        return _FOOT_M if band_unit.lower().startswith(("f", "us")) else 1
    axis = crs.axis_info[-1]
    return axis.unit_conversion_factor if "f" in axis.unit_name.lower() else 1
