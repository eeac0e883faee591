import numpy as np
import pytest
from fixtures import DATA, needs_data
from flights import as_bytes, as_fractions, as_short, as_text, write_exif, write_photo

from emberwatch.media.geotags import read_pose
from emberwatch.media.poses import UNKNOWN_LENS

PIXELS = np.zeros((8, 8, 3), np.uint8)
SOUTH = as_text(1, "S")
LATITUDE = as_fractions(2, (33, 1), (30, 1), (0, 1))
LONGITUDE = [as_text(3, "W"), as_fractions(4, (70, 1), (15, 1), (0, 1))]


@pytest.mark.parametrize(
    ("tags", "latitude"),
    [
        ([SOUTH, LATITUDE], -33.5),
        ([as_text(1, "N"), LATITUDE], 33.5),
        ([as_bytes(1, b"S\0"), LATITUDE], -33.5),
        ([SOUTH, as_text(2, "33.5")], -33.5),
        ([SOUTH, as_fractions(2, (67, 2))], -33.5),
        ([as_short(1, 7), LATITUDE], None),
        ([LATITUDE], None),
        ([SOUTH, as_fractions(2, (33, 1), (30, 0), (0, 0))], None),
        ([SOUTH, as_fractions(2, *[(1, 1)] * 400)], None),
        ([SOUTH, as_bytes(2, b"\1\2\3")], None),
        ([SOUTH, LATITUDE, as_bytes(9, b"V")], None),
    ],
)
def test_odd_gps_tags_give_the_right_position_or_none(tags, latitude, tmp_path):
    pose, _ = read_pose(write_exif(tmp_path / "a.jpg", PIXELS, gps=tags + LONGITUDE))
    assert (pose and pose.position) == (latitude and (latitude, -70.25))


@pytest.mark.parametrize("value", ["1e300", "-1e300", "nan", "inf", "n/a", "1/0"])
def test_senseless_values_are_unknown(value, tmp_path):
    names = ["RelativeAltitude", "AbsoluteAltitude", "GimbalYawDegree", "GimbalPitchDegree", "CalibratedFocalLength"]
    fields = dict.fromkeys(names, value) | {"DewarpData": f"2026;3000,3000,0,0,{value},0,0,0,0"}
    pose, _ = read_pose(write_photo(tmp_path / "a.jpg", PIXELS, **fields))
    assert (pose.above_takeoff_m, pose.altitude_m, pose.yaw_deg, pose.pitch_deg) == (None,) * 4
    assert pose.lens == UNKNOWN_LENS


def test_a_stray_byte_in_xmp_joins_no_digits(tmp_path):
    photo = write_photo(tmp_path / "a.jpg", PIXELS, height_m=12.5)
    photo.write_bytes(photo.read_bytes().replace(b"+12.5", b"+12\xff5"))
    assert read_pose(photo)[0].above_takeoff_m is None


@needs_data
def test_a_real_photo():
    pose, _ = read_pose(DATA / "drone/photos/DJI_0027.JPG")
    assert (*pose.position, pose.lens.focal) == pytest.approx((46.8426, -91.9941, 0.578), abs=1e-3)
    assert (pose.yaw_deg, pose.above_takeoff_m) == (-131.3, 40)
