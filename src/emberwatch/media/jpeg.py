"""JPEG in memory: to keep a frame small, or to give a made picture a camera's compression."""

from typing import cast

import cv2
import numpy as np

from emberwatch.core.results import Pixels


def to_jpeg(pixels: Pixels, quality: int) -> np.ndarray:
    """The bytes of a JPEG file."""
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


def from_jpeg(packed: np.ndarray) -> Pixels:
    """The reverse of `to_jpeg`, less what compression lost."""
    return cast(Pixels, cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB))
