"""The brief as GeoJSON features: WGS84, longitude first."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import shapely
from shapely.geometry import mapping

from emberwatch.brief.situation import Situation
from emberwatch.brief.things import Thing
from emberwatch.geo.projection import LocalProjection

Feature = dict[str, Any]
_Shape = tuple[shapely.Geometry, dict[str, Any]]
"""A geometry in metres, and its properties."""
_TRACK_TOLERANCE_M = 0.2


def features_of(situation: Situation) -> list[Feature]:
    """Everything that has a position."""
    shapes = [*_findings(situation), *_spread(situation), *_flight(situation)]
    return [_feature(geometry, properties, situation.site.projection) for geometry, properties in shapes]


def geojson(features: Sequence[Feature]) -> bytes:
    """A feature collection."""
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False).encode()


def _feature(geometry: shapely.Geometry, properties: dict[str, Any], projection: LocalProjection) -> Feature:
    """Outer rings run counter-clockwise, and a property that is unknown is left out."""
    in_degrees = shapely.transform(shapely.orient_polygons(geometry), lambda xy: projection.to_degrees(xy).round(7))
    known = {
        name: round(value, 2) if isinstance(value, float) else value
        for name, value in properties.items()
        if value is not None
    }
    return {"type": "Feature", "geometry": mapping(in_degrees), "properties": known}


def _findings(situation: Situation) -> Iterator[_Shape]:
    yield from map(_finding, situation.fires)
    for rank, threat in enumerate(situation.threats, start=1):
        point, properties = _finding(threat.thing)
        properties |= {
            "rank": rank,
            "distance_m": threat.distance_m,
            "downwind": threat.downwind,
            "upslope": threat.upslope,
            "arrival_min": threat.arrival_min,
            "reasons": " ".join(threat.reasons),
        }
        yield point, properties
    yield from map(_finding, situation.others)


def _finding(thing: Thing) -> _Shape:
    properties = {
        "kind": thing.label,
        "score": thing.score,
        "sightings": thing.sightings,
        "source": thing.source,
        "time_s": thing.time_s,
        "placement": thing.place.placement,
        "radius_m": thing.place.radius_m,
        "bearing_deg": thing.place.bearing_deg,
        "note": thing.place.note or None,
    }
    return shapely.Point(thing.place.xy), properties


def _spread(situation: Situation) -> Iterator[_Shape]:
    for spread in situation.spread:
        note = "A rough estimate for one hour." if spread.is_sector else "A distance only; it says nothing of time."
        properties = {
            "kind": "spread",
            "shape": "sector" if spread.is_sector else "ring",
            "reach_m": spread.reach_m,
            "note": note,
            "downwind_deg": situation.weather.downwind_deg,
        }
        for part in shapely.get_parts(spread.shape):
            yield part, properties


def _flight(situation: Situation) -> Iterator[_Shape]:
    """The tracks, and each frame's camera and footprint."""
    for name, points in situation.site.tracks.items():
        if len(points) > 1:
            yield shapely.LineString(points).simplify(_TRACK_TOLERANCE_M), {"kind": "track", "source": name}
    for photo in situation.site.photos:
        origin = {"source": photo.result.source, "time_s": photo.result.time_s}
        camera = {
            "kind": "camera",
            **origin,
            "yaw_deg": photo.camera.pose.yaw_deg,
            "pitch_deg": photo.camera.pose.pitch_deg,
            "verdict": photo.result.verdict,
            "cannot_see": photo.result.cannot_see,
            "note": photo.camera.limit,
        }
        yield shapely.Point(photo.camera.xy), camera
        if photo.footprint is not None:
            search = {"searched": photo.searched, "smallest_person_m": photo.smallest_m}
            yield photo.footprint, {"kind": "footprint", **origin, **search}
