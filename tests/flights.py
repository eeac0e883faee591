"""Drone photos and terrain with known geometry."""

import numpy as np
import pyproj
import rasterio
from PIL import Image

LATITUDE, LONGITUDE = 40.0, -4.5
EARTH = pyproj.Geod(ellps="WGS84")


def position(east_m, north_m):
    """Longitude and latitude."""
    return EARTH.fwd(LONGITUDE, LATITUDE, np.degrees(np.arctan2(east_m, north_m)), np.hypot(east_m, north_m))[:2]


def offset(longitude, latitude):
    """Metres east and north."""
    bearing, _, distance = EARTH.inv(*np.broadcast_arrays(LONGITUDE, LATITUDE, longitude, latitude))
    return np.array([distance * np.sin(np.radians(bearing)), distance * np.cos(np.radians(bearing))])


def write_photo(path, pixels, at=(0, 0), height_m=100, yaw=0, pitch=-90, takeoff_m=500, **more):
    """Its focal length is its width, so that it spans as many metres as it is high."""
    longitude, latitude = position(*at)
    fields = {"GpsLatitude": latitude, "GpsLongitude": longitude, "RelativeAltitude": f"+{height_m}", "NewField": "?"}
    fields |= {"AbsoluteAltitude": takeoff_m + height_m, "GimbalYawDegree": yaw, "GimbalPitchDegree": pitch}
    fields |= {"CalibratedFocalLength": 4000, "CalibratedOpticalCenterX": 2000, "RtkFlag": 50} | more
    xmp = "".join(f"<drone-dji:{name}>{v}</drone-dji:{name}>" for name, v in fields.items() if v is not None)
    exif = Image.Exif()
    exif.get_ifd(0x8769)[36867] = "2026:08:01 14:40:00"
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, xmp=xmp.encode(), exif=exif, quality=95)
    return path


def write_slope(path, crs="EPSG:32630", per_metre=1):
    """A plane at 500 m that rises by 10° to the east."""
    to_map = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    corners = np.array([to_map.transform(*position(x, y)) for x in (-1500, 1500) for y in (-1500, 1500)])
    (west, south), (east, north) = corners.min(0), corners.max(0)
    grid = rasterio.Affine((east - west) / 200, 0, west, 0, (south - north) / 200, north)
    x, y = np.meshgrid(west + (np.arange(200) + 0.5) * grid.a, north + (np.arange(200) + 0.5) * grid.e)
    heights = 500 + np.tan(np.radians(10)) * offset(*to_map.transform(x, y, direction="INVERSE"))[0]
    with rasterio.open(path, "w", "GTiff", 200, 200, 1, crs=crs, transform=grid, dtype="float32") as file:
        file.write(heights * per_metre, 1)
    return path
