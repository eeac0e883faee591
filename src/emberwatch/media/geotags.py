"""A photo's pose, from its EXIF and DJI's XMP. A field that is unknown or makes no sense is ignored."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from PIL import ExifTags, Image

from emberwatch.media.exif import Tags, exif_tags
from emberwatch.media.pictures import opened, upright_size
from emberwatch.media.poses import (
    ANGLES_DEG,
    FOCAL_LENGTHS_MM,
    GPS_ERROR_M,
    HEIGHTS_M,
    UNKNOWN_LENS,
    ZOOMS,
    Lens,
    Pose,
    Range,
    number,
    position_of,
)
from emberwatch.media.resizing import Size
from emberwatch.media.times import exif_time

_DJI_FIELD = re.compile(r"""drone-dji:(\w+)\s*(?:=\s*["']|>)([^"'<]*)""")
_RTK_FIXED = 50
RTK_ERROR_M = 0.2
_PHONE_ERROR_M = 15.0
_LENGTHS_PX: Range = (16, 1_000_000)
_MOST_DISTORTION = 1000
DjiFields = Mapping[str, str]
"""By their names in lower case."""


def read_pose(path: Path) -> tuple[Pose | None, Size]:
    """The pose, or None for a picture without a valid position, and the picture's size."""
    with opened(path) as image:
        size_wh = upright_size(image)
        time = exif_time(image)
        tags = exif_tags(image)
        gps = exif_tags(image, ExifTags.IFD.GPSInfo)
        dji = _dji_fields(image)
    position = _position(dji, gps)
    if position is None:
        return None, size_wh
    rtk = number(dji.get("rtkflag")) == _RTK_FIXED
    usual_error_m = GPS_ERROR_M if dji else _PHONE_ERROR_M
    pose = Pose(
        *position,
        above_takeoff_m=number(dji.get("relativealtitude"), HEIGHTS_M),
        altitude_m=number(dji.get("absolutealtitude"), HEIGHTS_M),
        yaw_deg=number(dji.get("gimbalyawdegree", gps.get(ExifTags.GPS.GPSImgDirection)), ANGLES_DEG),
        pitch_deg=number(dji.get("gimbalpitchdegree"), ANGLES_DEG),
        roll_deg=number(dji.get("gimbalrolldegree"), ANGLES_DEG) or 0,
        flight_yaw_deg=number(dji.get("flightyawdegree"), ANGLES_DEG),
        lens=_lens(dji, tags, size_wh),
        position_error_m=RTK_ERROR_M if rtk else usual_error_m,
        rtk=rtk,
        time=time,
    )
    return pose, size_wh


def _text(value: object) -> str:
    """A tag's text, whether it was stored as text or as bytes."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.strip("\0 ")


def _dji_fields(image: Image.Image) -> DjiFields:
    """They come as attributes or as elements. Of several with one name, the first that is not empty counts."""
    fields: dict[str, str] = {}
    for name, text in _DJI_FIELD.findall(_text(image.info.get("xmp"))):
        if text.strip():
            fields.setdefault(name.lower(), text.strip())
    return fields


def _position(dji: DjiFields, gps: Tags) -> tuple[float, float] | None:
    is_void = dji.get("gpsstatus", "").lower() == "invalid" or _text(gps.get(ExifTags.GPS.GPSStatus)) == "V"
    if is_void:
        return None
    longitude = dji.get("gpslongitude", dji.get("gpslongtitude"))
    return position_of(number(dji.get("gpslatitude")), number(longitude)) or position_of(
        _degrees(gps.get(ExifTags.GPS.GPSLatitude), gps.get(ExifTags.GPS.GPSLatitudeRef), ("N", "S")),
        _degrees(gps.get(ExifTags.GPS.GPSLongitude), gps.get(ExifTags.GPS.GPSLongitudeRef), ("E", "W")),
    )


def _degrees(value: object, reference: object, sides: tuple[str, str]) -> float | None:
    """From degrees, minutes and seconds. Without its side of the equator or meridian, a coordinate says nothing."""
    written = value if isinstance(value, tuple) else (value,)
    parts = [part for part in map(number, written) if part is not None]
    if len(parts) != len(written) or not 1 <= len(parts) <= 3:
        return None
    degrees = sum(abs(part) / 60**place for place, part in enumerate(parts))
    positive, negative = sides
    side = _text(reference or "")[:1].upper()
    if side == negative or parts[0] < 0:
        return -degrees
    return degrees if side == positive else None


def _lens(dji: DjiFields, tags: Tags, size_wh: Size) -> Lens:
    """The best that is recorded. DJI's calibration is in pixels of the full-size picture, which the file may not be."""
    centre_px = number(dji.get("calibratedopticalcenterx"), _LENGTHS_PX)
    full_width_px = 2 * centre_px if centre_px else number(tags.get(ExifTags.Base.ExifImageWidth), _LENGTHS_PX)
    zoom = number(tags.get(ExifTags.Base.DigitalZoomRatio), ZOOMS) or 1
    is_dewarped = dji.get("dewarpflag") == "1"
    if full_width_px and zoom == 1 and not is_dewarped:
        distorting = _distorting_lens(dji.get("dewarpdata", ""), full_width_px)
        if distorting:
            return distorting
    focal_px = number(dji.get("calibratedfocallength"), _LENGTHS_PX)
    if full_width_px and focal_px:
        return Lens(zoom * focal_px / full_width_px, doubt=0.02)
    focal_mm = number(tags.get(ExifTags.Base.FocalLengthIn35mmFilm), FOCAL_LENGTHS_MM)
    if focal_mm:
        return Lens.like_35mm(zoom * focal_mm, aspect=max(size_wh) / min(size_wh))
    return UNKNOWN_LENS


def _distorting_lens(dewarp_data: str, full_width_px: float) -> Lens | None:
    """From `DewarpData`, which is `date;fx,fy,cx,cy,k1,k2,p1,p2,k3`, with the centre as an offset."""
    written = dewarp_data.rpartition(";")[2].split(",")
    values = [value for value in map(number, written) if value is not None]
    if len(values) != 9:
        return None
    focal_x_px, focal_y_px, offset_x_px, offset_y_px, *distortion = values
    focal_px = number((focal_x_px + focal_y_px) / 2, _LENGTHS_PX)
    offset = (offset_x_px / full_width_px, offset_y_px / full_width_px)
    if not focal_px or math.hypot(*offset) > 0.5 or math.hypot(*distortion) > _MOST_DISTORTION:
        return None
    return Lens(focal_px / full_width_px, doubt=0.005, centre_offset=offset, distortion=tuple(distortion))
