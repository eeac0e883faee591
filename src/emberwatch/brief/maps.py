"""What the page's maps draw, in the units of the drawing. They need no tile server."""

import math
from typing import Any

import numpy as np
import shapely
from PIL import Image

from emberwatch.brief.situation import Situation
from emberwatch.brief.things import Thing
from emberwatch.brief.units import metres
from emberwatch.geo.compass import towards
from emberwatch.geo.terrain import Terrain
from emberwatch.report.pages import thumbnail

SIZE_WH = (900, 620)
_LEAST_M, _NUMBERED = 150, 60


def maps_of(situation: Situation) -> list[dict[str, Any]]:
    """The flight and, if the spread reaches well beyond it, that too."""
    site = situation.site
    points = [
        *site.tracks.values(),
        *(thing.place.xy[None] for thing in site.things),
        shapely.get_coordinates(situation.seen),
    ]
    close = np.concatenate(points)
    wide = np.concatenate([close, *(shapely.get_coordinates(spread.shape) for spread in situation.spread)])
    views = (
        [close, wide] if np.ptp(wide, axis=0).max() > 1.5 * np.ptp(close, axis=0).max() and situation.spread else [wide]
    )
    return [_map(situation, view) for view in views]


def _map(situation: Situation, shown_xy: np.ndarray) -> dict[str, Any]:
    centre = (shown_xy.min(0) + shown_xy.max(0)) / 2
    step_m = float((1.2 * np.maximum(np.ptp(shown_xy, axis=0), _LEAST_M) / SIZE_WH).max())

    def drawn(xy: np.ndarray) -> Any:
        return ((xy - centre) / (step_m, -step_m) + np.divide(SIZE_WH, 2)).round(1).tolist()

    def line(points: np.ndarray) -> str:
        return "M" + " ".join(f"{x},{y}" for x, y in drawn(points))

    def path(shape: shapely.Geometry) -> str:
        rings = shapely.get_rings(shapely.get_parts(shape.simplify(step_m / 2)))
        return " ".join(line(shapely.get_coordinates(ring)) + "Z" for ring in rings)

    def marker(thing: Thing, text: str) -> dict[str, Any]:
        place = thing.place
        end = None if place.bearing_deg is None else drawn(place.xy + 150 * step_m * towards(place.bearing_deg))
        radius = (place.radius_m or 0) / step_m
        return {"label": thing.label, "at": drawn(place.xy), "radius": radius, "end": end, "text": text}

    markers = [marker(t.thing, str(n) if n <= _NUMBERED else "") for n, t in enumerate(situation.threats, start=1)]
    markers = [marker(fire, f"F{n}") for n, fire in enumerate(situation.fires, start=1)][::-1] + markers[::-1]
    magnitude = 10 ** math.floor(math.log10(200 * step_m))
    bar_m = max(length for length in (magnitude, 2 * magnitude, 5 * magnitude) if length <= 200 * step_m)
    return {
        "size": SIZE_WH,
        "shading": _shading(situation.site.terrain, centre, step_m),
        "seen": path(situation.seen),
        "footprints": " ".join(
            path(p.footprint) for p in situation.site.photos[:: len(situation.site.photos) // 150 + 1] if p.footprint
        ),
        "tracks": [
            line(points[:: len(points) // 2000 + 1].repeat(2, axis=0)) for points in situation.site.tracks.values()
        ],
        "cameras": [drawn(photo.camera.xy) for photo in situation.site.photos if photo.result.time_s is None],
        "spread": [
            {
                "path": path(spread.shape),
                "is_sector": spread.is_sector,
                "text": "1 hour, roughly" if spread.is_sector else metres(spread.reach_m),
                "at": drawn(max(shapely.get_coordinates(spread.shape), key=lambda xy: xy[1])),
            }
            for spread in situation.spread
        ],
        "markers": markers,
        "wind_deg": situation.weather.downwind_deg,
        "bar": (bar_m / step_m, metres(bar_m)),
    }


def _shading(terrain: Terrain, centre: np.ndarray, step_m: float) -> str | None:
    """The terrain lit from the north-west, and white where it is not known."""
    if terrain.is_level:
        return None
    across, down = ((np.arange(side) - side / 2) * step_m for side in SIZE_WH)
    points = centre + np.stack(np.meshgrid(across, -down), -1)
    southward, eastward = np.gradient(terrain.height_at(points), step_m)
    light = (0.707 + 0.5 * (eastward + southward)) / np.sqrt(1 + eastward**2 + southward**2)
    shade = np.where(terrain.covers(points), 150 + 105 * light.clip(-0.3, 1), 255)
    return thumbnail(Image.fromarray(shade.astype(np.uint8)), max(SIZE_WH))
