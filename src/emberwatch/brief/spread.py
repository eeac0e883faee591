"""How fast and which way a fire runs, and a rough sector of its spread in the next hour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from emberwatch.brief.things import Thing
from emberwatch.brief.weather import Weather
from emberwatch.geo.compass import towards
from emberwatch.geo.terrain import Terrain

HALF_ANGLE_DEG = 30
_RINGS_M = (100, 250, 500, 1000)
_SHARE_OF_WIND = 0.1
"""A fire in dry forest or shrubland runs at about this share of the open wind (Cruz and Alexander, 2019)."""
_LEAST_WIND_KMH = 30
_MOST_MOISTURE_PERCENT = 10
_STEEPEST_DEG = 30
_ARC_POINTS = 13


@dataclass(frozen=True)
class Spread:
    """A sector with its `reach_m` in an hour, or a ring that says nothing of time."""

    shape: shapely.Geometry
    reach_m: float
    is_sector: bool


def why_no_rate(weather: Weather) -> str | None:
    """Why the 10% rule does not apply, or None."""
    if weather.wind_kmh is None or weather.wind_from_deg is None:
        return "the wind's speed or direction is unknown"
    if weather.wind_kmh <= _LEAST_WIND_KMH:
        return f"the rule is meant for wind over {_LEAST_WIND_KMH} km/h"
    if (weather.fuel_moisture_percent or 0) > _MOST_MOISTURE_PERCENT:
        return "the rule is meant for dry fuel, and the air is humid"
    return None


def upslope_factor(slope_deg: float) -> float:
    """Speed doubles every 10° uphill. Downhill is taken as level."""
    return math.exp(0.069 * min(max(slope_deg, 0), _STEEPEST_DEG))


def metres_per_hour(weather: Weather, slope_deg: float) -> float:
    """The rate of spread downwind, where the 10% rule applies."""
    wind_m_per_hour = 1000 * (weather.wind_kmh or 0)
    return _SHARE_OF_WIND * wind_m_per_hour * upslope_factor(slope_deg)


def spread_from(fires: Sequence[Thing], weather: Weather, terrain: Terrain) -> list[Spread]:
    """One sector for all the fires, widened by their errors; or rings around them."""
    if not fires:
        return []
    heading_deg = weather.downwind_deg
    if heading_deg is None or why_no_rate(weather):
        points = shapely.MultiPoint([fire.place.xy for fire in fires])
        return [Spread(points.buffer(radius_m), radius_m, is_sector=False) for radius_m in _RINGS_M]
    fan = towards(heading_deg + np.linspace(-HALF_ANGLE_DEG, HALF_ANGLE_DEG, _ARC_POINTS))
    sectors = []
    reaches_m = []
    for fire in fires:
        reach_m = metres_per_hour(weather, terrain.slope_towards(fire.place.xy, heading_deg))
        arc = fire.place.xy + reach_m * fan
        sectors.append(shapely.Polygon([fire.place.xy, *arc]).buffer(fire.place.margin_m, quad_segs=4))
        reaches_m.append(reach_m)
    return [Spread(shapely.union_all(sectors), max(reaches_m), is_sector=True)]
