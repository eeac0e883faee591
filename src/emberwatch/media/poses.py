"""Where a camera was and how it looked, from a photo's EXIF and DJI XMP. Unknown fields are ignored."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import ExifTags

from emberwatch.media.pictures import opened, upright_size
from emberwatch.media.resizing import Size
from emberwatch.media.times import exif_time

_DJI_FIELD = re.compile(rb"""drone-dji:(\w+)\s*(?:=\s*["']|>)([^"'<]*)""")
_RTK_FIXED = 50


@dataclass(frozen=True)
class Lens:
    """Lengths are shares of the picture's longer side. `doubt` is how far the focal length may be off, as a share."""

    focal: float
    doubt: float
    centre_offset: tuple[float, float] = (0, 0)
    distortion: tuple[float, ...] | None = None
    """OpenCV's k1, k2, p1, p2 and k3; None if it is not known."""

    @classmethod
    def like_35mm(cls, focal_mm: float, aspect: float = 4 / 3, doubt: float = 0.03) -> "Lens":
        """From the equivalent focal length, which goes by the diagonal. A 16:9 picture is cut from a 4:3 sensor."""
        return cls(focal_mm / (36 if abs(aspect - 1.5) < 0.05 else 34.6), doubt)


UNKNOWN_LENS = Lens.like_35mm(30, doubt=0.5)


@dataclass(frozen=True)
class Pose:
    """Angles are absolute: yaw is clockwise from north, and pitch is 0 at the horizon and −90 straight down."""

    latitude: float
    longitude: float
    above_takeoff_m: float | None = None
    altitude_m: float | None = None
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float = 0
    flight_yaw_deg: float | None = None
    lens: Lens = UNKNOWN_LENS
    position_error_m: float = 5
    rtk: bool = False
    thermal: bool = False
    time: datetime | None = None


def number(value: object) -> float | None:
    """A finite number, or None for `n/a` and the like."""
    try:
        found = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return found if math.isfinite(found) else None


def is_position(latitude: float | None, longitude: float | None) -> bool:
    """A receiver without a fix writes 0, 0."""
    if latitude is None or longitude is None:
        return False
    return abs(latitude) <= 90 and abs(longitude) <= 180 and max(abs(latitude), abs(longitude)) > 1e-4


def read_pose(path: Path) -> tuple[Pose | None, Size]:
    """The pose, or None for a picture without a valid position, and the picture's size."""
    with opened(path) as image:
        exif, size_wh, time = image.getexif(), upright_size(image), exif_time(image)
        gps, tags = exif.get_ifd(ExifTags.IFD.GPSInfo), {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        xmp = image.info.get("xmp") or b""
    texts = {
        name.decode().lower(): text.decode(errors="ignore").strip()
        for name, text in _DJI_FIELD.findall(xmp)[::-1]
        if text.strip()
    }
    dji = {name: number(text) for name, text in texts.items()}
    latitude, longitude = dji.get("gpslatitude"), dji.get("gpslongitude", dji.get("gpslongtitude"))
    if not is_position(latitude, longitude):
        latitude, longitude = (_degrees(gps.get(tag), gps.get(tag - 1)) for tag in (2, 4))
    void = texts.get("gpsstatus", "").lower() == "invalid" or gps.get(ExifTags.GPS.GPSStatus) == "V"
    if void or latitude is None or longitude is None or not is_position(latitude, longitude):
        return None, size_wh
    rtk = dji.get("rtkflag") == _RTK_FIXED
    return Pose(
        latitude,
        longitude,
        above_takeoff_m=dji.get("relativealtitude"),
        altitude_m=dji.get("absolutealtitude"),
        yaw_deg=dji.get("gimbalyawdegree", number(gps.get(ExifTags.GPS.GPSImgDirection))),
        pitch_deg=dji.get("gimbalpitchdegree"),
        roll_deg=dji.get("gimbalrolldegree") or 0,
        flight_yaw_deg=dji.get("flightyawdegree"),
        lens=_lens(texts, tags, size_wh),
        position_error_m=0.2 if rtk else 5 if dji else 15,
        rtk=rtk,
        thermal=bool(
            re.search("flir|infrared|^xt", f"{tags.get(ExifTags.Base.Model)} {texts.get('imagesource')}".lower())
        ),
        time=time,
    ), size_wh


def _degrees(parts: object, side: object) -> float | None:
    values = [number(part) for part in parts] if isinstance(parts, tuple) else [number(parts)]
    if None in values:
        return None
    degrees = sum((value or 0) / 60**place for place, value in enumerate(values))
    return -abs(degrees) if str(side).upper().startswith(("S", "W")) else degrees


def _lens(dji: Mapping[str, str], tags: Mapping[int, Any], size_wh: Size) -> Lens:
    """DJI's calibration is in pixels of the full-size picture, which the file may no longer be."""
    full_px = 2 * (number(dji.get("calibratedopticalcenterx")) or 0) or number(tags.get(ExifTags.Base.ExifImageWidth))
    zoom = max(number(tags.get(ExifTags.Base.DigitalZoomRatio)) or 1, 1)
    dewarp = [
        value for part in dji.get("dewarpdata", "").rpartition(";")[2].split(",") if (value := number(part)) is not None
    ]
    if full_px and len(dewarp) == 9 and dewarp[0] > 0 and dji.get("dewarpflag") != "1" and zoom == 1:
        offset = (dewarp[2] / full_px, dewarp[3] / full_px)
        return Lens((dewarp[0] + dewarp[1]) / 2 / full_px, 0.005, offset, tuple(dewarp[4:]))
    if full_px and (focal_px := number(dji.get("calibratedfocallength"))):
        return Lens(zoom * focal_px / full_px, 0.02)
    if focal_mm := number(tags.get(ExifTags.Base.FocalLengthIn35mmFilm)):
        return Lens.like_35mm(zoom * focal_mm, max(size_wh) / min(size_wh))
    return UNKNOWN_LENS
