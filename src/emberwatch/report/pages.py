"""Self-contained HTML pages: every picture and style is inside the file."""

import base64
import io
import os
from typing import Any

import jinja2
from PIL import Image

from emberwatch.core.text import clock, frame_name, printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("emberwatch.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"clock": clock, "frame_name": frame_name, "printable": printable, "percent": "{:.1%}".format}
_TEMPLATES.filters["last_name"] = os.path.basename


def render_page(template: str, **values: Any) -> bytes:
    """Fill one of the templates beside this file."""
    return _TEMPLATES.get_template(template).render(**values).encode(errors="backslashreplace")


def thumbnail(image: Image.Image, longest_px: int = 720) -> str:
    """A reduced JPEG of the image, as a `data:` address."""
    small = image.copy()
    small.thumbnail((longest_px, longest_px))
    return data_address("image/jpeg", jpeg_bytes(small, quality=78))


def jpeg_bytes(image: Image.Image, *, quality: int) -> bytes:
    """The image as a JPEG file."""
    packed = io.BytesIO()
    image.save(packed, "JPEG", quality=quality)
    return packed.getvalue()


def data_address(media_type: str, content: bytes) -> str:
    """A file's content, in a form that a page can hold."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
