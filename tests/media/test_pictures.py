import io
import struct
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

from emberwatch.core.errors import MediaError
from emberwatch.media.pictures import detached, from_memory, is_still, opened, read_picture
from emberwatch.media.times import exif_time

STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture(scope="module")
def clean(drawn):
    return Image.fromarray(drawn["fire"]).resize((320, 180))


def assert_shows(frame, picture):
    assert frame.size_wh == picture.size
    assert np.abs(frame.pixels.astype(int) - np.asarray(picture.convert("RGB"))).mean() < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_turned_picture_reads_upright(tmp_path, clean, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    clean.transpose(STORED[orientation]).save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes(), quality=95)
    assert_shows(read_picture(path), clean)
    with Image.open(path) as image:
        assert_shows(from_memory(image), clean)


@pytest.mark.parametrize(
    ("name", "mode", "form"),
    [
        ("cmyk.jpg", "CMYK", "JPEG"),
        ("cmyk.tif", "CMYK", "TIFF"),
        ("jpeg-inside.png", "RGB", "JPEG"),
        ("alpha.png", "RGBA", "PNG"),
        ("no-suffix", "RGB", "WEBP"),
    ],
)
def test_pixel_formats_read_like_the_clean_file(tmp_path, clean, name, mode, form):
    clean.convert(mode).save(tmp_path / name, form, quality=95)
    assert_shows(read_picture(tmp_path / name), clean)


def test_a_camera_mpo_gives_its_first_picture(tmp_path, clean):
    clean.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[Image.new("RGB", (32, 18))], quality=95)
    assert_shows(read_picture(tmp_path / "a.jpg"), clean)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("gain", [257, 16])
def test_deep_grey_keeps_its_shades(tmp_path, clean, suffix, gain):
    grey = clean.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * gain).save(tmp_path / f"a.{suffix}")
    assert_shows(read_picture(tmp_path / f"a.{suffix}"), grey)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_reduced_decoding_keeps_the_full_size_and_what_is_needed(tmp_path, drawn, suffix):
    Image.fromarray(drawn["fire"]).save(tmp_path / f"a.{suffix}")
    frame = read_picture(tmp_path / f"a.{suffix}", lambda _: (300, 150))
    assert (frame.size_wh, frame.pixels.shape) == ((1280, 720), (180, 320, 3))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic"])
def test_a_cut_off_file_is_an_error(tmp_path, clean, suffix):
    clean.save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(MediaError, match=r"ends early|cut off"):
        read_picture(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    content, header = path.read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(MediaError, match="limit of 260 megapixels"):
        read_picture(path)


@pytest.mark.parametrize("convert", [lambda a: a / 255, lambda a: a.astype(float), lambda a: a.astype(np.uint16) * 257])
def test_arrays_of_any_usual_range(clean, convert):
    assert_shows(from_memory(convert(np.asarray(clean))), clean)


@pytest.mark.parametrize(
    "array", [np.zeros((3, 40, 40)), np.zeros((0, 4, 3)), np.full((4, 4), np.nan), -np.ones((4, 4))]
)
def test_an_array_that_is_no_picture_is_an_error(array):
    with pytest.raises(MediaError):
        from_memory(array)


BYTE, TEXT, SHORT, LONG = 1, 2, 3, 4
SIDEWAYS = (0x0112, SHORT, 1, b"\6")


def raw_exif(*entries):
    """From each entry's tag, type, count and value of up to 4 bytes."""
    packed = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + packed + bytes(4)


def encoded(image, form, **options):
    image.save(packed := io.BytesIO(), form, **options)
    return packed.getvalue()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "entries",
    [
        pytest.param([SIDEWAYS, (0x011A, TEXT, 3, b"72")], id="resolution as text"),
        pytest.param([(0x010F, SHORT, 1, b"\7"), SIDEWAYS], id="make as a number"),
        pytest.param([SIDEWAYS, (0x8769, TEXT, 3, b"ab")], id="directory as text"),
        pytest.param([SIDEWAYS, (0x8769, LONG, 1, b"\xff\xff\xff")], id="directory beyond the end"),
        pytest.param([(0x0112, TEXT, 2, b"6")], id="orientation as text"),
        pytest.param([(0x0112, BYTE, 1, b"\6")], id="orientation as a byte"),
    ],
)
def test_odd_exif_still_gives_the_upright_picture(clean, form, entries):
    content = encoded(clean.transpose(STORED[6]), form, exif=raw_exif(*entries), quality=95)
    assert_shows(read_picture(content), clean)
    with opened(content) as image:
        assert exif_time(image) is None
        assert_shows(from_memory(detached(image)), clean)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.sampled_from(["JPEG", "PNG", "WEBP"]),
    st.binary(max_size=30).map(b"Exif\0\0".__add__)
    | st.lists(
        st.tuples(
            st.sampled_from([0x010F, 0x0110, 0x0112, 0x011A, 0x0128, 0x0132, 0x8769, 0x8825]),
            st.integers(0, 13),
            st.integers(0, 5),
            st.binary(max_size=4),
        )
    ).map(lambda entries: raw_exif(*entries)),
)
def test_no_exif_costs_the_picture(form, exif):
    content = encoded(Image.new("RGB", (8, 8)), form, exif=exif)
    assert read_picture(content).size_wh == (8, 8)
    with opened(content) as image:
        assert exif_time(image) is None


@pytest.mark.parametrize("clock", ["0001:01:01 00:00:00", "0000:00:00 00:00:00", "9999:12:31 23:59:59"])
def test_a_clock_that_was_never_set_is_no_time(clock):
    image = Image.new("RGB", (8, 8))
    image.getexif()[0x0132] = clock
    assert exif_time(image) is None


@pytest.mark.parametrize("fault", [TypeError, KeyError, struct.error, ZeroDivisionError, MemoryError])
def test_whatever_a_decoder_raises_is_a_media_error(tmp_path, clean, monkeypatch, fault):
    def fail(*_, **__):
        raise fault

    clean.save(path := tmp_path / "a.png")
    monkeypatch.setattr(Image, "open", fail)
    monkeypatch.setattr(Image.Image, "load", fail)
    for read, picture in ((is_still, path), (read_picture, path), (from_memory, clean), (detached, clean)):
        with pytest.raises(MediaError):
            read(picture)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "GIF"]), st.integers(0, 400), st.integers(0, 255))
def test_a_changed_byte_gives_a_picture_or_a_media_error(form, place, value):
    content = bytearray(encoded(Image.linear_gradient("L").resize((16, 16)).convert("RGB"), form))
    content[place % len(content)] = value
    with suppress(MediaError):
        assert read_picture(bytes(content)).pixels.shape[2] == 3


def test_a_jpeg_may_lack_only_its_last_rows(clean):
    content = encoded(clean, "JPEG", quality=95)
    assert np.array_equal(read_picture(content[:-2]).pixels, read_picture(content).pixels)
    assert np.array_equal(read_picture(content[:-100]).pixels[:160], read_picture(content).pixels[:160])
    for cut in (content[: len(content) * 8 // 10], encoded(clean, "JPEG", progressive=True)[:-100]):
        with pytest.raises(MediaError, match="ends early"):
            read_picture(cut)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("gain", [4, 16, 4095 / 255, 64, 257])
@pytest.mark.parametrize("opaque", [False, True])
def test_deep_colour_is_the_clean_picture(tmp_path, clean, suffix, gain, opaque):
    deep = np.rint(np.asarray(clean, float)[..., ::-1] * gain).astype(np.uint16)
    if opaque:
        deep = np.dstack([deep, np.full(deep.shape[:2], 65535, np.uint16)])
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), deep)
    assert np.array_equal(read_picture(path).pixels, clean)
    for file in (path, io.BytesIO(path.read_bytes())):
        with Image.open(file) as image:
            assert np.array_equal(from_memory(detached(image)).pixels, clean)


@pytest.mark.parametrize("planar", [False, True])
def test_deep_colour_in_a_turned_tiff_of_either_layout(clean, planar):
    deep = np.asarray(clean.transpose(STORED[6])).astype("<u2") * 16
    height, width, _ = deep.shape
    strips = [deep[..., channel].tobytes() for channel in range(3)] if planar else [deep.tobytes()]
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({256: width, 257: height, 258: (16, 16, 16), 259: 1, 262: 2, 274: 6, 277: 3, 278: height})
    tags[273] = tuple(index * len(strip) for index, strip in enumerate(strips))  # Counted from the tags' end.
    tags[279] = tuple(map(len, strips))
    tags[284] = 2 if planar else 1
    content = b"II*\0\x08\0\0\0" + tags.tobytes(8)
    assert np.array_equal(read_picture(content + b"".join(strips)).pixels, clean)


def test_a_dark_8_bit_picture_stays_dark(clean):
    dark = np.asarray(clean) // 16
    assert np.array_equal(read_picture(encoded(Image.fromarray(dark), "PNG")).pixels, dark)


@pytest.mark.parametrize("size_wh", [(1, 3_000_000), (1001, 10)])
def test_too_thin_a_picture_is_refused(size_wh):
    image = Image.new("L", size_wh)
    for read, picture in ((read_picture, encoded(image, "PNG")), (from_memory, image), (detached, np.asarray(image))):
        with pytest.raises(MediaError, match="too thin: the limit is one side 100 times the other"):
            read(picture)
    assert from_memory(np.zeros((10, 1000), np.uint8)).size_wh == (1000, 10)
