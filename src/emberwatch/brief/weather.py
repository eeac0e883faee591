"""The weather at the time of a flight: as given, or from Open-Meteo when that is asked for."""

import math
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime

import httpx

from emberwatch.core.errors import EmberwatchError

OPEN_METEO = "https://api.open-meteo.com/v1/forecast"
TIMEOUT_S = 10.0
_VARIABLES = {
    "wind_kmh": ("wind_speed_10m", 0, 400),
    "wind_from_deg": ("wind_direction_10m", 0, 360),
    "gusts_kmh": ("wind_gusts_10m", 0, 400),
    "temperature_c": ("temperature_2m", -70, 60),
    "humidity_percent": ("relative_humidity_2m", 0, 100),
}
"""Open-Meteo's name for each, and its range."""


@dataclass(frozen=True)
class Weather:
    """Wind is at 10 m in the open, and its direction is where it comes from. `note` says where all this came from."""

    wind_kmh: float | None = None
    wind_from_deg: float | None = None
    gusts_kmh: float | None = None
    temperature_c: float | None = None
    humidity_percent: float | None = None
    note: str = ""

    def __post_init__(self) -> None:
        for name, (_, low, high) in _VARIABLES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise EmberwatchError(f"{name} must be from {low} to {high}, not {value!r}")

    @property
    def fuel_moisture_percent(self) -> float | None:
        """Of fine dead fuel in balance with the air, as in the Fosberg index."""
        if self.temperature_c is None or (humidity := self.humidity_percent) is None:
            return None
        heat_f = self.temperature_c * 1.8 + 32
        if humidity < 10:
            return 0.03229 + 0.281073 * humidity - 0.000578 * humidity * heat_f
        if humidity <= 50:
            return 2.22749 + 0.160107 * humidity - 0.014784 * heat_f
        return 21.0606 + 0.005565 * humidity**2 - 0.00035 * humidity * heat_f - 0.483199 * humidity

    @property
    def fosberg(self) -> float | None:
        """The Fosberg fire weather index."""
        if (moisture := self.fuel_moisture_percent) is None or self.wind_kmh is None:
            return None
        x = min(moisture / 30, 1)
        return (1 - 2 * x + 1.5 * x**2 - 0.5 * x**3) * math.hypot(1, self.wind_kmh / 1.609344) / 0.3002


def fetch_weather(given: Weather, latitude: float, longitude: float, time: datetime | None, url: str) -> Weather:
    """Fill in what is not `given`, for the nearest hour. A failure is no error: the `note` tells of it.

    Only the day and the position, to about a kilometre, are sent.
    """
    if time is None:
        return replace(given, note="The weather was not fetched: the flight's time is not recorded.")
    # A clock without a zone is taken to show the site's own time.
    zone, clock = ("GMT", time.astimezone(UTC).replace(tzinfo=None)) if time.tzinfo else ("auto", time)
    query = {"latitude": f"{latitude:.2f}", "longitude": f"{longitude:.2f}", "timezone": zone}
    query |= dict.fromkeys(("start_date", "end_date"), clock.date().isoformat())
    query["hourly"] = ",".join(name for name, _, _ in _VARIABLES.values())
    try:
        response = httpx.get(url, params=query, timeout=TIMEOUT_S)
        if not response.is_success:
            said = response.json().get("reason", "") if "json" in response.headers.get("content-type", "") else ""
            raise EmberwatchError(f"HTTP status {response.status_code} {str(said)[:200]}".strip())
        hourly = response.json()["hourly"]
        gaps_s = [abs((datetime.fromisoformat(hour) - clock).total_seconds()) for hour in hourly["time"]]
        if min(gaps_s) > 3600:
            raise EmberwatchError("it has no figures for that hour")
        hour = gaps_s.index(min(gaps_s))
        found = Weather(**{name: hourly[theirs][hour] for name, (theirs, _, _) in _VARIABLES.items()})
    except httpx.TimeoutException:
        cause = "it timed out"
    except (httpx.HTTPError, httpx.InvalidURL):
        cause = "it cannot be reached"
    except (ValueError, LookupError, TypeError, AttributeError):
        cause = "its answer is not in the expected form"
    except EmberwatchError as error:
        cause = str(error)
    else:
        own = {field.name: value for field in fields(given) if (value := getattr(given, field.name)) is not None}
        note = (
            f"From Open-Meteo.com for {hourly['time'][hour]}, except what was given. It is a model, not a measurement."
        )
        return replace(replace(found, **own), note=note)
    return replace(given, note=f"The weather could not be fetched from Open-Meteo: {cause}.")
