"""Between latitude and longitude, and metres on the ground. Needs the `geo` extra."""

import numpy as np
import pyproj

_EARTH = pyproj.Geod(ellps="WGS84")


class LocalProjection:
    """A map projection in which distances and bearings from the centre are true."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self.latitude = latitude
        self.longitude = longitude
        self._proj = pyproj.Proj(proj="aeqd", lat_0=latitude, lon_0=longitude, datum="WGS84")
        self.crs = self._proj.crs.to_wkt()

    def to_xy(self, latitude: float, longitude: float) -> np.ndarray:
        """Metres east and north."""
        return np.array(self._proj(longitude, latitude))

    def to_degrees(self, xy: np.ndarray) -> np.ndarray:
        """Longitude and latitude, for points in the last axis."""
        return np.stack(self._proj(xy[..., 0], xy[..., 1], inverse=True), axis=-1)


def distance_m(start: tuple[float, float], end: tuple[float, float]) -> float:
    """Over the earth's surface, between two pairs of latitude and longitude."""
    _, _, length_m = _EARTH.inv(start[1], start[0], end[1], end[0])
    return float(length_m)
