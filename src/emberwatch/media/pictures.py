"""Decoding still pictures to upright 8-bit RGB, no larger than the job needs."""

import io
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Pixels
from emberwatch.media.modality import MODALITY_KEY, Modality, modality_of
from emberwatch.media.resizing import Size, size_of

MAX_PIXELS = 260_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF")
"""Pillow knows more, some of which start other programs."""
Need = Callable[[Size], Size]
"""From a picture's upright size to the smallest decoded size that serves the caller."""

pillow_heif.register_heif_opener()
# Pillow's own limit is below a 200-megapixel phone photo, and it has no setting for one call.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class _NotAPictureError(MediaError):
    """The file is in no picture format that Emberwatch reads."""


@dataclass(frozen=True)
class Frame:
    """An upright picture. `size_wh` is its full size; `pixels` may be a reduced copy."""

    pixels: Pixels
    size_wh: Size
    modality: Modality = Modality.VISIBLE


Decoder = Callable[[Need], Frame]


def full_size(size_wh: Size) -> Size:
    """The need of a caller that wants every pixel."""
    return size_wh


def check_size(size_wh: Size) -> None:
    """Refuse a picture with no pixels or too many."""
    width, height = size_wh
    if width * height > MAX_PIXELS:
        raise MediaError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if not width * height:
        raise MediaError("the picture has no pixels")


@contextmanager
def opened(file: Path | bytes) -> Iterator[Image.Image]:
    """Open a file, or its bytes, by its content, whatever its name says."""
    try:
        if isinstance(file, Path) and not stat.S_ISREG(file.stat().st_mode):
            raise MediaError("not a regular file")
        if not (file.stat().st_size if isinstance(file, Path) else file):
            raise MediaError("the file is empty")
        with Image.open(file if isinstance(file, Path) else io.BytesIO(file), formats=FORMATS) as image:
            check_size(image.size)
            yield image
    except UnidentifiedImageError:
        raise _NotAPictureError("not a picture that Emberwatch can read") from None
    except Image.DecompressionBombError:
        raise MediaError(f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise MediaError(_cause(error)) from error


def is_still(path: Path) -> bool:
    """Whether the file's header is that of a still picture. An animated GIF counts as a video."""
    try:
        with opened(path) as image:
            return not (image.format == "GIF" and getattr(image, "is_animated", False))
    except _NotAPictureError:
        return False


def upright_size(image: Image.Image) -> Size:
    """The size that a viewer shows, from the header alone. Pillow's TIFF reader reports that size already."""
    sideways = image.format != "TIFF" and _orientation(image) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


def read_picture(file: Path | bytes, need: Need = full_size, *, name: str = "") -> Frame:
    """Decode a picture file. `name` is what its camera called it, if `file` does not say."""
    with opened(file) as image:
        modality = modality_of(image, name)
        size_wh = upright_size(image)
        needed = need(size_wh)
        image.draft("RGB", needed if size_wh == image.size else (needed[1], needed[0]))
        ImageOps.exif_transpose(image, in_place=True)
        return Frame(_reduced_rgb(image, needed), size_wh, modality)


def from_memory(picture: Image.Image | np.ndarray, need: Need = full_size) -> Frame:
    """Take a PIL image, or an array of height × width with 1, 3 (RGB) or 4 channels. It is not changed."""
    image = picture if isinstance(picture, Image.Image) else _from_array(picture)
    check_size(image.size)
    try:
        modality = modality_of(image)
        if _orientation(image) != 1:
            image = ImageOps.exif_transpose(image)
        return Frame(_reduced_rgb(image, need(image.size)), image.size, modality)
    except (OSError, ValueError) as error:
        raise MediaError(_cause(error)) from error


def detached(image: Image.Image) -> Image.Image:
    """A copy that outlives the image's file, and keeps what only that file could tell."""
    copy = image.copy()
    copy.info[MODALITY_KEY] = modality_of(image)
    return copy


def _orientation(image: Image.Image) -> int:
    orientation: int = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "uif" or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise MediaError(f"expected numbers of height × width × 1, 3 or 4 channels, not {array.dtype} {array.shape}")
    check_size(size_of(array))
    return Image.fromarray(_eight_bits(array))


def _eight_bits(values: np.ndarray) -> Pixels:
    """Scale by the smallest usual range that holds the values: 12-bit sensors save 16-bit files."""
    if values.dtype == np.uint8:
        return values
    lowest, highest = float(values.min()), float(values.max())
    if not 0 <= lowest <= highest <= 65535:
        raise MediaError(f"pixel values run from {lowest:g} to {highest:g}; expected 0 to 1, 255 or 65535")
    ranges = (255, 1023, 4095, 16383, 65535)
    white = 1 if values.dtype.kind == "f" and highest < 1.5 else next(top for top in ranges if highest <= top)
    scaled = np.multiply(values, 255 / white, dtype=np.float32)
    pixels: Pixels = np.rint(scaled, out=scaled).clip(max=255, out=scaled).astype(np.uint8)
    return pixels


def _reduced_rgb(image: Image.Image, needed_wh: Size) -> Pixels:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    if image.mode not in ("RGB", "RGBA", "L"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    factor = min(image.width // needed_wh[0], image.height // needed_wh[1])
    if factor > 1:
        image = image.reduce(factor)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    text = " ".join(str(error).split())
    if any(sign in text.lower() for sign in ("truncated", "end of file", "not enough", "buffer is not large")):
        return "the file ends early"
    return f"the picture is damaged or cut off ({text})"
