import pytest
from fixtures import DATA, needs_data
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.core.errors import MediaError
from emberwatch.media.poses import read_pose
from emberwatch.media.subtitles import read_subtitles

DIALECTS = [
    "HOME({lon},{lat}) 2020.1.2 03:04:05\nGPS({lon},{lat},16) BAROMETER:12.5\nISO:100 EV: Fnum:2.2",
    "F/2.8, SS 30, GPS ({lon}, {lat}, 17), D 221.21m, H 12.50m, H.S n/a, V.S n/a",
    "RTK ({lon}, {lat}, 20), HOME (1.0, 2.0, -57.98m), H 12.50m, H.S 3.0m/s, G.PRY (-24.4°, 0.0°, 110.4°)",
    "GPS({lat},{lon},0.0M) BAROMETER:12.5M",
    "[focal_len : 240] [latitude : {lat}] [longtitude : {lon}] [rel_alt: 12.5 abs_alt: 9] [new: x] "
    "[gb_yaw: 110.4 gb_pitch: -24.4]",
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(*cues, encoding="utf-8", newline="\n", cut=None):
        text = "".join(f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{cue}\n\n" for n, cue in enumerate(cues))
        (path := tmp_path_factory.getbasetemp() / "flight.srt").write_text(text[:cut], encoding, newline=newline)
        return read_subtitles(path)

    return read


@pytest.mark.parametrize("dialect", DIALECTS)
@given(
    st.floats(1, 85),
    st.floats(-179, 179),
    st.sampled_from(["utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_each_dialect_gives_its_position(dialect, read, latitude, longitude, encoding, newline):
    cue = dialect.format(lat=f"{-latitude:.6f}", lon=f"{longitude:.6f}")
    flight = read(dialect.format(lat="0.0", lon="0.0"), cue, cue, encoding=encoding, newline=newline)
    pose = flight.poses[0]
    assert flight.times_s == [1, 2] and pose.above_takeoff_m == 12.5
    assert (pose.latitude, pose.longitude) == pytest.approx((-latitude, longitude), abs=1e-6)
    assert (pose.yaw_deg, pose.pitch_deg) == ((110.4, -24.4) if "110.4" in dialect else (None, None))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_file_cut_anywhere_gives_no_wrong_position(dialect, read):
    cue = dialect.format(lat="41.25", lon="123.75")
    for cut in range(1, len(cue) + 30):
        assert {(pose.latitude, pose.longitude) for pose in read(cue, cue, cut=-cut).poses} == {(41.25, 123.75)}


def test_frames_between_cues_and_beyond_them(read):
    flight = read(*(DIALECTS[1].format(lat=lat, lon="5.0") for lat in ("40.0", "40.2")))
    assert flight.at(0.25).latitude == pytest.approx(40.05) and flight.at(30) is None
    with pytest.raises(MediaError, match="no position"):
        read("Hello there", "GPS (n/a, n/a, 0)")


PLACES = {
    "air2s": (41, 2),
    "broken_incomplete": (-35, -58),
    "matrice_300": (37, -6),
    "mavic3": (3, -3),
    "p4_rtk": (-34, -59),
}
PLACES |= {"mavic_mini": (48, -122)} | dict.fromkeys(("mavic_2_style", "mavic_pro", "old_format"), (-20, 149))


@needs_data
@pytest.mark.parametrize("path", sorted(DATA.glob("drone/srt/*")), ids=lambda path: path.stem)
def test_real_subtitles(path):
    if path.stem == "broken_empty":
        with pytest.raises(MediaError, match="is empty"):
            read_subtitles(path)
    else:
        assert {(round(p.latitude), round(p.longitude)) for p in read_subtitles(path).poses} == {PLACES[path.stem]}


@needs_data
def test_real_photos():
    (nadir, _), (thermal, _) = (
        read_pose(DATA / "drone/photos" / name) for name in ("DJI_0027.JPG", "issue-exifr-3.jpg")
    )
    assert (nadir.latitude, nadir.longitude, nadir.lens.focal) == pytest.approx((46.8426, -91.9941, 0.578), abs=1e-3)
    assert (nadir.yaw_deg, nadir.above_takeoff_m, nadir.thermal, thermal.thermal) == (-131.3, 40, False, True)
