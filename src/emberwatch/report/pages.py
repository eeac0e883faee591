"""Self-contained HTML pages: every picture and style is inside the file."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from emberwatch.report.text import clock, printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("emberwatch.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"clock": clock, "printable": printable, "percent": "{:.1%}".format}


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill one of the templates beside this file."""
    _TEMPLATES.get_template(template).stream(**values).dump(str(path), "utf-8", "backslashreplace")


def data_address(content: bytes, media_type: str) -> str:
    """A `data:` address that holds the content."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def thumbnail(image: Image.Image, longest_px: int = 720) -> str:
    """A reduced JPEG of the image, as a `data:` address."""
    small, packed = image.copy(), io.BytesIO()
    small.thumbnail((longest_px, longest_px))
    small.save(packed, "JPEG", quality=78)
    return data_address(packed.getvalue(), "image/jpeg")
