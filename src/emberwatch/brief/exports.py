"""The brief as GeoJSON and KML: WGS84, longitude first."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import shapely
from shapely.geometry import mapping

from emberwatch.brief.situation import Situation
from emberwatch.brief.things import Thing
from emberwatch.brief.threat import downwind_deg
from emberwatch.core.text import printable
from emberwatch.report.annotation import colour_of

Feature = dict[str, Any]
_COLOURS = {"camera": (255, 255, 255), "track": (40, 110, 255), "footprint": (255, 255, 255), "spread": (255, 110, 20)}


def features_of(situation: Situation) -> Iterator[Feature]:
    """Everything that has a position."""
    site = situation.site

    def feature(kind: str, shape: shapely.Geometry, /, **properties: Any) -> Feature:
        degrees = shapely.transform(shapely.orient_polygons(shape), lambda xy: site.frame.to_degrees(xy).round(7))
        known = {name: round(v, 2) if isinstance(v, float) else v for name, v in properties.items() if v is not None}
        return {"type": "Feature", "geometry": mapping(degrees), "properties": {"kind": kind, **known}}

    def found(thing: Thing, **properties: Any) -> Feature:
        place = thing.place
        about = {"score": thing.score, "sightings": thing.sightings, "source": thing.source, "time_s": thing.time_s}
        where = {"placement": place.placement, "radius_m": place.radius_m, "bearing_deg": place.bearing_deg}
        return feature(thing.label, shapely.Point(place.xy), **about, **where, note=place.note or None, **properties)

    yield from map(found, situation.fires)
    for rank, threat in enumerate(situation.threats, start=1):
        why = {name: getattr(threat, name) for name in ("distance_m", "downwind", "upslope", "arrival_min")}
        yield found(threat.thing, rank=rank, **why, reasons=" ".join(threat.reasons))
    yield from map(found, situation.others)
    for spread in situation.spread:
        note = "A rough estimate for one hour." if spread.is_sector else "A distance only; it says nothing of time."
        about = {"shape": "sector" if spread.is_sector else "ring", "reach_m": spread.reach_m, "note": note}
        for part in shapely.get_parts(spread.shape):
            yield feature("spread", part, **about, downwind_deg=downwind_deg(situation.weather))
    for name, points in site.tracks.items():
        if len(points) > 1:
            yield feature("track", shapely.LineString(points).simplify(0.2), source=name)
    for photo in site.photos:
        frame = {"source": photo.result.source, "time_s": photo.result.time_s}
        angles = {"yaw_deg": photo.pose.yaw_deg, "pitch_deg": photo.pose.pitch_deg}
        yield feature(
            "camera", shapely.Point(photo.xy), **frame, **angles, verdict=photo.result.verdict, note=photo.limit
        )
        if photo.footprint is not None:
            yield feature(
                "footprint", photo.footprint, **frame, searched=photo.searched, smallest_person_m=photo.smallest_m
            )


def geojson(features: Sequence[Feature]) -> bytes:
    """A feature collection."""
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False).encode()


def kml(features: Sequence[Feature]) -> bytes:
    """A folder for each kind."""

    def add(parent: ElementTree.Element, path: str, text: object = None, **attributes: str) -> ElementTree.Element:
        for tag in path.split("/"):
            parent = ElementTree.SubElement(parent, tag)
        parent.text, parent.attrib = None if text is None else printable(str(text)), attributes
        return parent

    def coordinates(points: Sequence[Sequence[float]]) -> str:
        return " ".join(f"{longitude},{latitude}" for longitude, latitude in points)

    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    add(document := add(root, "Document"), "name", "Emberwatch brief")
    kinds = list(dict.fromkeys(feature["properties"]["kind"] for feature in features))
    for number, kind in enumerate(kinds):
        style, colour = (
            add(document, "Style", id=f"s{number}"),
            bytes((_COLOURS.get(kind) or colour_of(kind))[::-1]).hex(),
        )
        for part, opacity in (("IconStyle", "ff"), ("LineStyle", "ff"), ("PolyStyle", "20")):
            add(style, f"{part}/color", opacity + colour)
    folders = {kind: add(document, "Folder") for kind in kinds}
    for kind, folder in folders.items():
        add(folder, "name", kind)
    for feature in features:
        properties, shape, points = (
            feature["properties"],
            feature["geometry"]["type"],
            feature["geometry"]["coordinates"],
        )
        mark, kind = add(folders[properties["kind"]], "Placemark"), properties["kind"]
        seen_from = " seen from here" if properties.get("placement", "ground") != "ground" else ""
        add(mark, "name", f"{properties.get('rank', '')} {kind}{seen_from}".strip() if kind != "camera" else None)
        add(mark, "styleUrl", f"#s{kinds.index(kind)}")
        data = add(mark, "ExtendedData")
        for name, value in properties.items():
            # Google Earth shows a value as HTML.
            add(add(data, "Data", name=name), "value", str(value).replace("<", "‹").replace(">", "›"))
        geometry = add(mark, shape)
        if shape == "Polygon":
            for ring, outline in enumerate(points):
                add(geometry, f"{'inner' if ring else 'outer'}BoundaryIs/LinearRing/coordinates", coordinates(outline))
        else:
            add(geometry, "coordinates", coordinates([points] if shape == "Point" else points))
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)
