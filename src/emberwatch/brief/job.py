"""A brief from end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emberwatch.brief.card import by_site, read_card
from emberwatch.brief.exports import features_of, geojson, kml
from emberwatch.brief.page import page_of, summary_of
from emberwatch.brief.situation import assess, times_of
from emberwatch.brief.survey import FlightSite, Survey, scan_flight
from emberwatch.brief.weather import OPEN_METEO, Weather, fetch_weather
from emberwatch.core.errors import EmberwatchError
from emberwatch.core.results import Failure
from emberwatch.media.files import PathLike, listed
from emberwatch.media.poses import is_position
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
    """Write `brief.html`, `brief.geojson` and `brief.kml` in `out`, from a flight's photos, videos and subtitles.

    `takeoff` is a latitude and a longitude. Nothing is sent anywhere without `open_meteo` or `weather_url`.
    """
    given = Weather(wind_kmh, wind_from_deg, None, temperature_c, humidity_percent)
    opened, out, fps = load_fire_model(model, "brief"), Path(out), check_fps(fps)
    detail = None if detail is None else parse_detail(detail)
    if takeoff and not (dem and is_position(*takeoff)):
        raise EmberwatchError("the take-off point must be a latitude and a longitude, and needs a terrain file")
    recordings, failures = read_card(list(map(Path, listed(inputs))), Path(dem) if dem else None)
    sites = [FlightSite(members, Path(dem) if dem else None, takeoff) for members in by_site(recordings)]
    if dem and sites and all(site.terrain.is_level for site in sites):
        where = f"{sites[0].frame.latitude:.4f}, {sites[0].frame.longitude:.4f}"
        raise EmberwatchError(f"{dem} has no heights near the flight, which is at {where}")
    if takeoff and sites and not any(site.terrain.covers(site.frame.to_xy(*takeoff)) for site in sites):
        raise EmberwatchError(f"{dem} has no height at the take-off point {takeoff}; give the latitude first")
    out.mkdir(parents=True, exist_ok=True)
    survey, situations = Survey(sites, failures=failures), []
    scan_flight(survey, recordings, opened, detail, fps)
    for site in sites:
        weather, times = given, times_of(site)
        if open_meteo or weather_url:
            time = times[-1] if times else None
            weather = fetch_weather(given, site.frame.latitude, site.frame.longitude, time, weather_url or OPEN_METEO)
        situations.append(assess(site, weather))
    features = [feature for situation in situations for feature in features_of(situation)]
    files = {
        "brief.html": page_of(survey, situations, opened),
        "brief.geojson": geojson(features),
        "brief.kml": kml(features),
    }
    for name, content in files.items():
        make_way(out / name).write_bytes(content)
    return Brief(out / "brief.html", summary_of(survey, situations, opened), tuple(features), tuple(survey.failures))
