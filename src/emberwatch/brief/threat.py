"""A rough sector of spread for the next hour, and the ranking of people and buildings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from emberwatch.brief.things import Thing
from emberwatch.brief.weather import Weather
from emberwatch.geo.terrain import Terrain, bearing_of, towards

RINGS_M = (100, 250, 500, 1000)
LEAST_WIND_KMH, MOST_MOISTURE_PERCENT, HALF_ANGLE_DEG = 30, 10, 30
_CALM_KMH, _STEEPEST_DEG, _NOTABLE_SLOPE_DEG = 3, 30, 3
_DOWNWIND, _FLANK, _PERSON = 5, 2, 2
"""How many times nearer a thing counts, in the ranking."""
_FIRES_TRIED = 6
"""Each thing is weighed against this many of the nearest fires, and as many of the nearest upwind of it."""
_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def compass(bearing_deg: float) -> str:
    """The nearest of eight points."""
    return _POINTS[round(bearing_deg / 45) % 8]


def metres(distance_m: float) -> str:
    """A distance, no more exact than it can be."""
    return f"{distance_m / 1000:.1f} km" if distance_m >= 995 else f"{round(distance_m, -(distance_m >= 100)):.0f} m"


def upslope_factor(slope_deg: float) -> float:
    """Speed doubles every 10° uphill. Downhill is taken as level."""
    return math.exp(0.069 * min(max(slope_deg, 0), _STEEPEST_DEG))


def why_no_rate(weather: Weather) -> str | None:
    """Why the 10% rule does not apply, or None."""
    if weather.wind_kmh is None or weather.wind_from_deg is None:
        return "the wind's speed or direction is unknown"
    if weather.wind_kmh <= LEAST_WIND_KMH:
        return f"the rule is meant for wind over {LEAST_WIND_KMH} km/h"
    if (weather.fuel_moisture_percent or 0) > MOST_MOISTURE_PERCENT:
        return "the rule is meant for dry fuel, and the air is humid"
    return None


def downwind_deg(weather: Weather) -> float | None:
    """Where the wind blows to, if that is known and it blows at all."""
    calm = weather.wind_kmh is not None and weather.wind_kmh < _CALM_KMH
    return None if weather.wind_from_deg is None or calm else (weather.wind_from_deg + 180) % 360


@dataclass(frozen=True)
class Spread:
    """A sector with its `reach_m` in an hour, or a ring that says nothing of time."""

    shape: shapely.Geometry
    reach_m: float
    is_sector: bool


def spread_from(fires: Sequence[Thing], weather: Weather, terrain: Terrain) -> list[Spread]:
    """One sector for all the fires, widened by their errors; or rings around them."""
    if not fires:
        return []
    if why_no_rate(weather) or (heading_deg := downwind_deg(weather)) is None:
        points = shapely.MultiPoint([fire.place.xy for fire in fires])
        return [Spread(points.buffer(radius_m), radius_m, is_sector=False) for radius_m in RINGS_M]
    sectors, reaches_m = [], []
    for fire in fires:
        slope_deg, aspect_deg = terrain.slope_at(fire.place.xy) or (0, 0)
        rise = -math.tan(math.radians(slope_deg)) * math.cos(math.radians(heading_deg - aspect_deg))
        reaches_m.append(100 * (weather.wind_kmh or 0) * upslope_factor(math.degrees(math.atan(rise))))
        arc = fire.place.xy + reaches_m[-1] * towards(heading_deg + np.linspace(-HALF_ANGLE_DEG, HALF_ANGLE_DEG, 13))
        sectors.append(shapely.Polygon([fire.place.xy, *arc]).buffer(_margin_m(fire), quad_segs=4))
    return [Spread(shapely.union_all(sectors), max(reaches_m), is_sector=True)]


def _margin_m(thing: Thing) -> float:
    return (thing.place.radius_m or 0) + thing.place.extent_m


@dataclass(frozen=True)
class Threat:
    """A person or building, and why it ranks where it does. Lower `weight` is more urgent."""

    thing: Thing
    reasons: tuple[str, ...]
    weight: float = math.inf
    distance_m: float | None = None
    downwind: bool | None = None
    upslope: bool | None = None
    arrival_min: float | None = None


def rank(things: Sequence[Thing], fires: Sequence[Thing], weather: Weather, terrain: Terrain) -> list[Threat]:
    """The most urgent first, each against the fire that threatens it most. What has no place on the ground is last."""
    threats, fires_xy = [], np.array([fire.place.xy for fire in fires])
    for thing in things:
        if thing.place.placement != "ground":
            threats.append(Threat(thing, ("Its distance from any fire is unknown.",)))
        elif not fires:
            threats.append(Threat(thing, ("No fire has a place on the ground, so there is no distance to give.",)))
        else:
            steps = thing.place.xy - fires_xy
            distances_m = np.linalg.norm(steps, axis=1)
            downwind = steps @ towards(downwind_deg(weather) or 0) >= distances_m * math.cos(
                math.radians(HALF_ANGLE_DEG)
            )
            near = np.union1d(
                *(np.argsort(d)[:_FIRES_TRIED] for d in (distances_m, np.where(downwind, distances_m, np.inf)))
            )
            each = [_threat(thing, fires[index], weather, terrain) for index in near.tolist()]
            threats.append(min(each, key=lambda threat: threat.weight))
    return sorted(threats, key=lambda threat: (threat.weight, threat.thing.label != "person", -threat.thing.score))


def _threat(thing: Thing, fire: Thing, weather: Weather, terrain: Terrain) -> Threat:
    ends = np.array([fire.place.xy, thing.place.xy])
    distance_m, bearing_deg = float(np.linalg.norm(ends[1] - ends[0])), bearing_of(ends[1] - ends[0])
    gap_m, doubt_m = (
        max(distance_m - fire.place.extent_m - thing.place.extent_m, 0),
        math.hypot(*map(_margin_m, (fire, thing))),
    )
    origin = "the base of the smoke" if fire.label == "smoke" else "the fire"
    reasons = [f"It is {metres(distance_m)} {compass(bearing_deg)} of {origin}."]
    reasons += ["Within the error of the two places, the fire may be there already."] * (distance_m <= doubt_m)
    nearer, downwind, upslope, arrival_min = 1.0, None, None, None
    if terrain.covers(ends).all():
        slope_deg = math.degrees(math.atan2(np.diff(terrain.height_at(ends))[0], distance_m))
        nearer, upslope = upslope_factor(slope_deg), slope_deg >= _NOTABLE_SLOPE_DEG
        reasons += [f"It is upslope, by {slope_deg:.0f}°, and fire runs faster uphill."] * upslope
    if (heading_deg := downwind_deg(weather)) is not None:
        off_deg = abs((bearing_deg - heading_deg + 180) % 360 - 180)
        downwind = off_deg <= HALF_ANGLE_DEG + math.degrees(math.asin(min(doubt_m / max(distance_m, 1e-6), 0.5)))
        if downwind and not why_no_rate(weather):
            arrival_min = 60 * gap_m / (100 * (weather.wind_kmh or 0) * nearer)
            time = "under a minute" if arrival_min < 1 else f"about {arrival_min:.0f} min"
            reasons.append(f"It is downwind: by a rough estimate, the fire reaches it {time} after the flight.")
        else:
            side = "downwind" if downwind else "on the flank" if off_deg <= 120 else "upwind"
            reasons.append(f"It is {side}." if downwind else f"It is {side}, but wind can turn and embers carry.")
        nearer *= _DOWNWIND if downwind else _FLANK if off_deg <= 120 else 1
    weight = gap_m / nearer / (_PERSON if thing.label == "person" else 1)
    return Threat(thing, tuple(reasons), weight, distance_m, downwind, upslope, arrival_min)
