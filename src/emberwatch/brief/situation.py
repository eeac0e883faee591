"""One site's findings, put together: fires, spread, ranking, and the ground that was not seen."""

from dataclasses import dataclass
from datetime import datetime

import shapely

from emberwatch.brief.survey import FlightSite
from emberwatch.brief.things import Thing
from emberwatch.brief.threat import Spread, Threat, rank, spread_from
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


def times_of(site: FlightSite) -> list[datetime]:
    """The clock of every pose that has one, in order."""
    return sorted((pose.time for one in site.recordings for pose in one.poses if pose.time), key=datetime.isoformat)


def assess(site: FlightSite, weather: Weather) -> Situation:
    """Flames say where a fire is. Smoke does so only where no flame lies within its error."""
    fires = sorted((thing for thing in site.things if thing.label in (FIRE, *FIRE_SIGNS)), key=lambda one: -one.score)
    placed = [fire for fire in fires if fire.place.placement == "ground"]
    flames = shapely.MultiPoint([fire.place.xy for fire in placed if fire.label != "smoke"])
    origins = [
        fire
        for fire in placed
        if fire.label != "smoke" or not flames.dwithin(shapely.Point(fire.place.xy), fire.place.radius_m)
    ]
    spread = spread_from(origins, weather, site.terrain)
    centres = [fire.place.xy for fire in origins] or [xy for track in site.tracks.values() for xy in track]
    points = shapely.MultiPoint(centres)
    around = (points if origins else points.convex_hull).buffer(AROUND_M)
    return Situation(
        site,
        weather,
        fires,
        threats=rank([thing for thing in site.things if thing.label in AT_RISK], origins, weather, site.terrain),
        others=[thing for thing in site.things if thing.label not in (FIRE, *FIRE_SIGNS, *AT_RISK)],
        spread=spread,
        seen=shapely.union_all([photo.footprint for photo in site.photos if photo.searched]),
        area=shapely.union_all([around, *(one.shape for one in spread if one.is_sector)]),
    )
