"""The one way in which pictures change size, in training and in scanning."""

from typing import cast

import cv2

from emberwatch.core.results import Pixels

Size = tuple[int, int]
"""Width and height."""


def size_of(pixels: Pixels) -> Size:
    """The width and height of an array of pixels."""
    return pixels.shape[1], pixels.shape[0]


def resize(pixels: Pixels, size_wh: Size) -> Pixels:
    """Resample without skipping pixels: halve by averaging, then interpolate the last step."""
    while True:
        width, height = size_of(pixels)
        step = (max(size_wh[0], (width + 1) // 2), max(size_wh[1], (height + 1) // 2))
        if step == (width, height):
            return pixels
        pixels = cast(Pixels, cv2.resize(pixels, step, interpolation=cv2.INTER_LINEAR))


def fit_within(size_wh: Size, longest_px: int) -> Size:
    """The size, reduced if need be so that no side is over `longest_px`."""
    scale = min(longest_px / max(size_wh), 1)
    return max(round(size_wh[0] * scale), 1), max(round(size_wh[1] * scale), 1)
