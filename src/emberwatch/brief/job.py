"""A brief from end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emberwatch.brief.card import read_card
from emberwatch.brief.exports import features_of, geojson
from emberwatch.brief.kml import kml
from emberwatch.brief.open_meteo import OPEN_METEO, fetch_weather
from emberwatch.brief.page import page_of
from emberwatch.brief.site import FlightSite, by_site
from emberwatch.brief.situation import assess
from emberwatch.brief.summary import summary_of
from emberwatch.brief.survey import Survey
from emberwatch.brief.weather import Weather
from emberwatch.core.errors import EmberwatchError
from emberwatch.core.results import Failure
from emberwatch.media.files import PathLike, listed
from emberwatch.media.poses import position_of
from emberwatch.media.sources import DEFAULT_FPS, check_fps
from emberwatch.models.detail import Detail, parse_detail
from emberwatch.models.model import ModelLike, load_fire_model
from emberwatch.report.folder import make_way


@dataclass(frozen=True)
class Brief:
    """`features` are those of `brief.geojson`."""

    page: Path
    summary: str
    features: tuple[dict[str, Any], ...]
    failures: tuple[Failure, ...]


def brief(
    inputs: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    dem: PathLike | None = None,
    takeoff: tuple[float, float] | None = None,
    model: ModelLike = None,
    detail: Detail | None = None,
    fps: float = DEFAULT_FPS,
    wind_kmh: float | None = None,
    wind_from_deg: float | None = None,
    temperature_c: float | None = None,
    humidity_percent: float | None = None,
    open_meteo: bool = False,
    weather_url: str | None = None,
) -> Brief:
    """Put what a drone saw on a map, and rank people and buildings by the threat to them.

    Nothing is sent anywhere without `open_meteo` or `weather_url`.

    Args:
        inputs: A drone's card, or any of its photos, videos and subtitle files.
        out: The folder for `brief.html`, `brief.geojson` and `brief.kml`. Earlier ones are kept under other names.
        dem: A terrain GeoTIFF in any projection. Without one, the ground is level with the take-off point.
        takeoff: The latitude and longitude of take-off, which tie the drone's heights to `dem`.
        model: A model's folder, or an open model. By default, the bundled one.
        detail: As for `scan`. By default, the least that resolves a person from each frame's height.
        fps: How many frames to take from each second of video.
        wind_kmh: The wind's speed at 10 m, in the open.
        wind_from_deg: Where the wind comes from: 0 is north, and 90 east.
        temperature_c: The air's temperature.
        humidity_percent: Its relative humidity.
        open_meteo: Fetch the weather that is not given. This sends the day, and the place to about a kilometre.
        weather_url: Another Open-Meteo server to fetch it from.

    Returns:
        The path of the `page`, its `summary`, the GeoJSON `features`, and the `failures`: inputs that
        could not be read, or not in full. Such an input never ends the brief.

    Raises:
        EmberwatchError: If an argument is out of its range, or the terrain does not fit the flight.

    Example:
        >>> done = emberwatch.brief("card", "brief", dem="terrain.tif", wind_kmh=35, wind_from_deg=250)
        >>> print(done.summary)
    """
    given = Weather(wind_kmh, wind_from_deg, temperature_c=temperature_c, humidity_percent=humidity_percent)
    model = load_fire_model(model, "brief")
    out = Path(out)
    dem = Path(dem) if dem else None
    fps = check_fps(fps)
    detail = None if detail is None else parse_detail(detail)
    if takeoff and not (dem and position_of(*takeoff)):
        raise EmberwatchError("the take-off point must be a latitude and a longitude, and needs a terrain file")
    if open_meteo:
        weather_url = weather_url or OPEN_METEO

    recordings, failures = read_card([Path(name) for name in listed(inputs)], dem)
    sites = [FlightSite(members, dem, takeoff) for members in by_site(recordings)]
    if dem and sites:
        _check_terrain(dem, sites, takeoff)
    out.mkdir(parents=True, exist_ok=True)
    survey = Survey(sites, failures, model.detector)
    survey.scan(recordings, detail, fps)

    situations = [assess(site, _weather_at(site, given, weather_url)) for site in sites]
    features = [feature for situation in situations for feature in features_of(situation)]
    files = {
        "brief.html": page_of(survey, situations, model),
        "brief.geojson": geojson(features),
        "brief.kml": kml(features),
    }
    for name, content in files.items():
        make_way(out / name).write_bytes(content)
    return Brief(out / "brief.html", summary_of(survey, model), tuple(features), tuple(survey.failures))


def _check_terrain(dem: Path, sites: Sequence[FlightSite], takeoff: tuple[float, float] | None) -> None:
    if all(site.terrain.is_level for site in sites):
        centre = sites[0].projection
        where = f"{centre.latitude:.4f}, {centre.longitude:.4f}"
        raise EmberwatchError(f"{dem} has no heights near the flight, which is at {where}")
    if takeoff and not any(site.terrain.covers(site.projection.to_xy(*takeoff)) for site in sites):
        raise EmberwatchError(f"{dem} has no height at the take-off point {takeoff}; give the latitude first")


def _weather_at(site: FlightSite, given: Weather, url: str | None) -> Weather:
    """At the end of the flight."""
    if not url:
        return given
    times = site.times
    landed = times[-1] if times else None
    return fetch_weather(given, site.projection.latitude, site.projection.longitude, landed, url)
