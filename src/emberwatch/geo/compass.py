"""Bearings, in degrees clockwise from north, and steps on the ground, in metres east and north."""

import math
from typing import TypeVar

import numpy as np

_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_Degrees = TypeVar("_Degrees", float, np.ndarray)


def bearing_of(step_xy: np.ndarray) -> float:
    """The bearing of a step."""
    return math.degrees(math.atan2(step_xy[0], step_xy[1])) % 360


def towards(bearing_deg: float | np.ndarray) -> np.ndarray:
    """The step of one metre on a bearing."""
    bearing = np.radians(bearing_deg)
    return np.stack([np.sin(bearing), np.cos(bearing)], axis=-1)


def angle_between(first_deg: _Degrees, second_deg: _Degrees) -> _Degrees:
    """How far two bearings are apart by the shorter way round, from 0 to 180."""
    return abs((first_deg - second_deg + 180) % 360 - 180)


def compass_point(bearing_deg: float) -> str:
    """The name of the nearest of the eight points."""
    return _POINTS[round(bearing_deg / 45) % 8]
