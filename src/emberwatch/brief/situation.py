"""One site's findings, put together: fires, spread, ranking, and the ground that was not seen."""

from dataclasses import dataclass

import shapely

from emberwatch.brief.site import FlightSite
from emberwatch.brief.spread import Spread, spread_from
from emberwatch.brief.things import Thing
from emberwatch.brief.threat import Threat, rank
from emberwatch.brief.weather import Weather
from emberwatch.core.labels import AT_RISK, FIRE, FIRE_SIGNS

AROUND_M = 500


@dataclass(frozen=True)
class Situation:
    """`area` is the ground of interest: around the placed fires and in their sector or, without any, the flight."""

    site: FlightSite
    weather: Weather
    fires: list[Thing]
    threats: list[Threat]
    others: list[Thing]
    spread: list[Spread]
    seen: shapely.Geometry
    area: shapely.Geometry

    @property
    def unseen_share(self) -> float:
        """Of `area`."""
        return float(self.area.difference(self.seen).area / self.area.area)


def assess(site: FlightSite, weather: Weather) -> Situation:
    """Put together all that was found at a site."""
    fires = [thing for thing in site.things if thing.label in (FIRE, *FIRE_SIGNS)]
    fires.sort(key=lambda fire: -fire.score)
    at_risk = [thing for thing in site.things if thing.label in AT_RISK]
    origins = _origins(fires)
    spread = spread_from(origins, weather, site.terrain)
    sectors = [one.shape for one in spread if one.is_sector]
    if origins:
        centre = shapely.MultiPoint([fire.place.xy for fire in origins])
    else:
        centre = shapely.MultiPoint([xy for track in site.tracks.values() for xy in track]).convex_hull
    return Situation(
        site,
        weather,
        fires,
        threats=rank(at_risk, origins, weather, site.terrain),
        others=[thing for thing in site.things if thing.label not in (FIRE, *FIRE_SIGNS, *AT_RISK)],
        spread=spread,
        seen=shapely.union_all([photo.footprint for photo in site.photos if photo.searched]),
        area=shapely.union_all([centre.buffer(AROUND_M), *sectors]),
    )


def _origins(fires: list[Thing]) -> list[Thing]:
    """Flames say where a fire is. Smoke does so only where no flame lies within its error."""
    placed = [fire for fire in fires if fire.place.placement == "ground"]
    flames = shapely.MultiPoint([fire.place.xy for fire in placed if fire.label != "smoke"])
    return [
        fire
        for fire in placed
        if fire.label != "smoke" or not flames.dwithin(shapely.Point(fire.place.xy), fire.place.radius_m)
    ]
