"""The brief's features as KML, with a folder and a colour for each kind."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from emberwatch.brief.exports import Feature
from emberwatch.core.text import printable
from emberwatch.report.annotation import colour_of

_COLOURS = {"camera": (255, 255, 255), "track": (40, 110, 255), "footprint": (255, 255, 255), "spread": (255, 110, 20)}
_OPACITIES = {"IconStyle": "ff", "LineStyle": "ff", "PolyStyle": "20"}


def kml(features: Sequence[Feature]) -> bytes:
    """The whole file."""
    by_kind: dict[str, list[Feature]] = {}
    for feature in features:
        by_kind.setdefault(feature["properties"]["kind"], []).append(feature)
    style_ids = {kind: f"s{number}" for number, kind in enumerate(by_kind)}

    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add(root, "Document")
    _add(document, "name", "Emberwatch brief")
    for kind, style_id in style_ids.items():
        _add_style(document, kind, style_id)
    for kind, members in by_kind.items():
        folder = _add(document, "Folder")
        _add(folder, "name", kind)
        for feature in members:
            _add_placemark(folder, feature, style_ids[kind])
    return tostring(root, "utf-8", xml_declaration=True)


def _add(parent: Element, path: str, text: str | None = None) -> Element:
    """Nest an element for each tag of a path such as `a/b`, and give the innermost."""
    element = parent
    for tag in path.split("/"):
        element = SubElement(element, tag)
    if text is not None:
        element.text = printable(text)
    return element


def _add_style(document: Element, kind: str, style_id: str) -> None:
    red, green, blue = _COLOURS.get(kind) or colour_of(kind)
    style = SubElement(document, "Style", id=style_id)
    for part, opacity in _OPACITIES.items():
        _add(style, f"{part}/color", f"{opacity}{blue:02x}{green:02x}{red:02x}")


def _add_placemark(folder: Element, feature: Feature, style_id: str) -> None:
    placemark = _add(folder, "Placemark")
    _add(placemark, "name", _name(feature["properties"]))
    _add(placemark, "styleUrl", f"#{style_id}")
    data = _add(placemark, "ExtendedData")
    for name, value in feature["properties"].items():
        text = str(value).replace("<", "‹").replace(">", "›")  # Google Earth shows a value as HTML.
        _add(SubElement(data, "Data", name=name), "value", text)
    _add_geometry(placemark, feature["geometry"]["type"], feature["geometry"]["coordinates"])


def _name(properties: Mapping[str, Any]) -> str | None:
    """Cameras have none, since a flight's hundreds would hide the findings."""
    if properties["kind"] == "camera":
        return None
    name = properties["kind"]
    if "rank" in properties:
        name = f"{properties['rank']} {name}"
    if properties.get("placement", "ground") != "ground":
        name += " seen from here"
    return name


def _add_geometry(placemark: Element, shape: str, coordinates: Any) -> None:
    geometry = _add(placemark, shape)
    if shape == "Point":
        _add(geometry, "coordinates", _listed([coordinates]))
    elif shape == "LineString":
        _add(geometry, "coordinates", _listed(coordinates))
    else:
        outline, *holes = coordinates
        _add(geometry, "outerBoundaryIs/LinearRing/coordinates", _listed(outline))
        for hole in holes:
            _add(geometry, "innerBoundaryIs/LinearRing/coordinates", _listed(hole))


def _listed(points: Sequence[Sequence[float]]) -> str:
    return " ".join(f"{longitude},{latitude}" for longitude, latitude in points)
