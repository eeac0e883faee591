"""The weather at the time of a flight, and what it means for a fire."""

import math
from dataclasses import dataclass

from emberwatch.core.errors import EmberwatchError

_RANGES = {
    "wind_kmh": (0, 400),
    "wind_from_deg": (0, 360),
    "gusts_kmh": (0, 400),
    "temperature_c": (-70, 60),
    "humidity_percent": (0, 100),
}
_CALM_KMH = 3
_KM_PER_MILE = 1.609344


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
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise EmberwatchError(f"{name} must be from {low} to {high}, not {value!r}")

    @property
    def downwind_deg(self) -> float | None:
        """Where the wind blows to, if that is known and it blows at all."""
        is_calm = self.wind_kmh is not None and self.wind_kmh < _CALM_KMH
        if is_calm or self.wind_from_deg is None:
            return None
        return (self.wind_from_deg + 180) % 360

    @property
    def fuel_moisture_percent(self) -> float | None:
        """Of fine dead fuel in balance with the air, as in the Fosberg index."""
        humidity = self.humidity_percent
        if self.temperature_c is None or humidity is None:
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
        moisture = self.fuel_moisture_percent
        if moisture is None or self.wind_kmh is None:
            return None
        wetness = min(moisture / 30, 1)
        damping = 1 - 2 * wetness + 1.5 * wetness**2 - 0.5 * wetness**3
        wind_mph = self.wind_kmh / _KM_PER_MILE
        return damping * math.hypot(1, wind_mph) / 0.3002
