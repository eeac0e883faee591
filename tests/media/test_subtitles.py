import pytest
from fixtures import DATA, needs_data
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.core.errors import MediaError
from emberwatch.media.subtitles import read_subtitles

DIALECTS = [
    "HOME({lon},{lat}) 2020.1.2 03:04:05\nGPS({lon},{lat},16) BAROMETER:12.5\nISO:100 EV: Fnum:2.2",
    "F/2.8, SS 30, GPS ({lon}, {lat}, 17), D 221.21m, H 12.50m, H.S n/a, V.S n/a",
    "RTK ({lon}, {lat}, 20), HOME (1.0, 2.0, -57.98m), H 12.50m, H.S 3.0m/s, G.PRY (-24.4°, 0.0°, 110.4°)",
    "GPS({lon},{lat},16) Hb:12.50",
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
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_each_dialect_gives_its_position(dialect, read, latitude, longitude, encoding, newline):
    cue = dialect.format(lat=f"{-latitude:.6f}", lon=f"{longitude:.6f}")
    flight = read(dialect.format(lat="0.0", lon="0.0"), cue, cue, encoding=encoding, newline=newline)
    pose = flight.poses[0]
    assert flight.times_s == [1, 2] and pose.above_takeoff_m == 12.5
    assert (pose.latitude, pose.longitude) == pytest.approx((-latitude, longitude), abs=1e-6)
    assert (pose.yaw_deg, pose.pitch_deg) == ((110.4, -24.4) if "110.4" in dialect else (None, None))


def srt(dialect, entries):
    """Either order of its latitude and longitude would be a position."""
    cue = dialect.format(lat="-41.25", lon="23.75")
    return "".join(f"{n + 1}\n00:00:1{n},000 --> 00:00:1{n + 1},000\n{cue}\n\n" for n in range(entries))


def flight_in(content, folder):
    (folder / "flight.srt").write_bytes(content)
    return read_subtitles(folder / "flight.srt")


def timed(flight):
    return set(zip(flight.times_s, flight.poses, strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_file_cut_at_any_byte_changes_no_number(dialect, encoding, tmp_path):
    content = srt(dialect, 3).encode(encoding)
    whole = timed(flight_in(content, tmp_path))
    for length in range(len(srt(dialect, 2).encode(encoding)), len(content)):
        assert timed(flight_in(content[:length], tmp_path)) <= whole, content[:length]
    assert timed(flight_in(srt(dialect, 3).rstrip().encode(encoding), tmp_path)) == whole


@pytest.mark.parametrize("stray", [b"\xff", b"\0"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_stray_byte_changes_no_number_and_is_told(dialect, stray, tmp_path):
    content = srt(dialect, 4).encode()
    whole = timed(flight_in(content, tmp_path))
    for at in range(len(content) // 4, len(content) // 2):
        for rest in (content[at:], content[at + 1 :]):  # It is added, or takes another's place.
            flight = flight_in(content[:at] + stray + rest, tmp_path)
            assert timed(flight) < whole and len(flight.poses) >= 2 and flight.damaged, content[:at]


def test_utf_16_that_slips_by_a_byte_is_told(tmp_path):
    content = srt(DIALECTS[1], 4).encode("utf-16")
    at = content.rindex("41.25".encode("utf-16-le"), 0, len(content) // 2)
    flight = flight_in(content[:at] + content[at + 1 :], tmp_path)
    assert flight.times_s == [10] and flight.damaged


@pytest.mark.parametrize("written", ["−41.25", "–41.25", "41,25", "41.2é5", "4 1.25", "4_1.25", "41..25", "4e1"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_part_of_a_number_is_not_taken_for_it(dialect, written, read):
    with pytest.raises(MediaError, match="no position"):
        read(dialect.format(lat=written, lon="23.75"))


def test_unknown_fields_and_senseless_values_are_ignored(read):
    (pose,) = read(f"[temp: 21℃] [latitude: 1.5] [longitude: 2.5] [rel_alt: {'9' * 400}] [focal_len: -24]").poses
    assert (pose.position, pose.above_takeoff_m) == ((1.5, 2.5), None) and pose.lens.focal > 0


def test_an_unreadable_roll_is_not_taken_as_level(read):
    (pose,) = read("GPS\N{NO-BREAK SPACE}(2.5, 1.5, 9), G.PRY (-24.4°, 18x0.0°, 110.4°)").poses
    assert (pose.position, pose.pitch_deg, pose.yaw_deg) == ((1.5, 2.5), None, 110.4)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(MediaError, match="UTF-16 with a byte-order mark"):
        flight_in(srt(DIALECTS[0], 2).encode("utf-16-le"), tmp_path)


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
