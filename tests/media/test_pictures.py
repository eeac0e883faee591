import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from emberwatch.core.errors import MediaError
from emberwatch.media.pictures import from_memory, read_picture

STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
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
