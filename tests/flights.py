"""Drone photos and terrain with known geometry, and a model that sees each label as a colour."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pyproj
import rasterio
from PIL import Image

import emberwatch
from emberwatch.models.tiled.calibration import Calibration
from emberwatch.sample import draw_hills

LATITUDE, LONGITUDE = 40.0, -4.5
EARTH = pyproj.Geod(ellps="WGS84")
COLOURS = {"flame": (255, 0, 0), "smoke": (0, 255, 255), "building": (0, 0, 255), "person": (255, 255, 0)}


def position(east_m, north_m):
    """Longitude and latitude."""
    return EARTH.fwd(LONGITUDE, LATITUDE, np.degrees(np.arctan2(east_m, north_m)), np.hypot(east_m, north_m))[:2]


def offset(longitude, latitude):
    """Metres east and north."""
    bearing, _, distance = EARTH.inv(*np.broadcast_arrays(LONGITUDE, LATITUDE, longitude, latitude))
    return np.array([distance * np.sin(np.radians(bearing)), distance * np.cos(np.radians(bearing))])


def write_photo(path, pixels, at=(0, 0), height_m=100, yaw=0, pitch=-90, takeoff_m=500, **more):
    """Its focal length is its width, so that it spans as many metres as it is high."""
    longitude, latitude = position(*at)
    fields = {"GpsLatitude": latitude, "GpsLongitude": longitude, "RelativeAltitude": f"+{height_m}", "NewField": "?"}
    fields |= {"AbsoluteAltitude": takeoff_m + height_m, "GimbalYawDegree": yaw, "GimbalPitchDegree": pitch}
    fields |= {"CalibratedFocalLength": 4000, "CalibratedOpticalCenterX": 2000, "RtkFlag": 50} | more
    xmp = "".join(f"<drone-dji:{name}>{v}</drone-dji:{name}>" for name, v in fields.items() if v is not None)
    exif = Image.Exif()
    exif.get_ifd(0x8769)[36867] = "2026:08:01 14:40:00"
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, xmp=xmp.encode(), exif=exif, quality=95)
    return path


def write_slope(path, crs="EPSG:32630", per_metre=1):
    """A plane at 500 m that rises by 10° to the east."""
    to_map = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    corners = np.array([to_map.transform(*position(x, y)) for x in (-1500, 1500) for y in (-1500, 1500)])
    (west, south), (east, north) = corners.min(0), corners.max(0)
    grid = rasterio.Affine((east - west) / 200, 0, west, 0, (south - north) / 200, north)
    x, y = np.meshgrid(west + (np.arange(200) + 0.5) * grid.a, north + (np.arange(200) + 0.5) * grid.e)
    heights = 500 + np.tan(np.radians(10)) * offset(*to_map.transform(x, y, direction="INVERSE"))[0]
    with rasterio.open(path, "w", "GTiff", 200, 200, 1, crs=crs, transform=grid, dtype="float32") as file:
        file.write(heights * per_metre, 1)
    return path


class ColourGraph:
    """Sees each label as its colour, so that only the geometry is on trial."""

    def run(self, view, _):
        near = [np.abs(view.astype(int) - colour).sum(2) < 120 for colour in COLOURS.values()]
        evidence = (
            np.array([cv2.resize(mask.astype("f"), (56, 56), interpolation=cv2.INTER_AREA) for mask in near]) * 12 - 6
        )
        return [evidence.max((1, 2)), evidence]


def colour_model():
    model = emberwatch.load_model()
    spec = model.spec.model_copy(update={"calibration": dict.fromkeys(COLOURS, Calibration())})
    return replace(model, spec=spec, graph=ColourGraph())


def marked(label, x, y, half=(6, 6)):
    pixels = draw_hills(1, (448, 448)) // 2
    pixels[round(y) - half[1] : round(y) + half[1], round(x) - half[0] : round(x) + half[0]] = COLOURS[label]
    return pixels


def of_kind(features, *kinds):
    return [(f["properties"], f["geometry"]["coordinates"]) for f in features if f["properties"]["kind"] in kinds]


def write_exif(path, pixels, main=(), gps=()):
    """A JPEG whose tags are stored just as given, which Pillow would not do: each is (tag, type, count, bytes)."""

    def directory(tags, start):
        entries = b""
        values = b""
        values_start = start + 2 + 12 * len(tags) + 4
        for tag, kind, count, content in sorted(tags):
            inline = content.ljust(4, b"\0") if len(content) <= 4 else struct.pack("<I", values_start + len(values))
            entries += struct.pack("<HHI", tag, kind, count) + inline
            values += content if len(content) > 4 else b""
        return struct.pack("<H", len(tags)) + entries + bytes(4) + values

    gps_directory = directory(gps, 8)
    main_start = 8 + len(gps_directory)
    pointer = (0x8825, 4, 1, struct.pack("<I", 8))
    tiff = b"II*\0" + struct.pack("<I", main_start) + gps_directory + directory([*main, pointer], main_start)
    Image.fromarray(pixels).save(path, "JPEG", exif=b"Exif\0\0" + tiff, quality=95)
    return path


def as_text(tag, text):
    return tag, 2, len(text) + 1, text.encode() + b"\0"


def as_bytes(tag, content):
    return tag, 7, len(content), content


def as_short(tag, value):
    return tag, 3, 1, struct.pack("<H", value)


def as_fractions(tag, *pairs):
    return tag, 5, len(pairs), b"".join(struct.pack("<II", *pair) for pair in pairs)
