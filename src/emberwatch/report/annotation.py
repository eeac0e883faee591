"""Drawing a result's heatmaps, boxes and verdict on its picture."""

import zlib
from functools import cache
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from emberwatch.core.labels import FIRE
from emberwatch.core.results import Pixels, Result
from emberwatch.core.text import clock
from emberwatch.media.resizing import fit_within, resize, size_of

Colour = tuple[int, int, int]
_COLOURS = {FIRE: (255, 70, 50), "flame": (255, 60, 200), "smoke": (0, 210, 255), "person": (255, 235, 0)}
_COLOURS |= {"building": (110, 255, 110)}
_OTHER_COLOURS = ((255, 160, 60), (180, 150, 255), (90, 255, 210), (255, 170, 190))
_BANNERS = {FIRE: (185, 28, 28), "cannot see": (146, 84, 0)}
_TINT = 0.3


def colour_of(label: str) -> Colour:
    """The colour that stands for a label on every picture."""
    return _COLOURS.get(label) or _OTHER_COLOURS[zlib.crc32(label.encode()) % len(_OTHER_COLOURS)]


def annotate(pixels: Pixels, result: Result, *, longest_px: int = 2560) -> Image.Image:
    """Return a copy of the upright picture with what was found drawn on it."""
    pixels = resize(pixels, fit_within(size_of(pixels), longest_px))
    for label in dict.fromkeys(region.label for region in result.regions):
        if label in result.heatmaps:
            pixels = tint(pixels, result.heatmaps[label], colour_of(label))
    image = Image.fromarray(pixels)
    draw, text_px = ImageDraw.Draw(image), max(max(image.size) // 60, 11)
    scale = np.tile(np.divide(image.size, (result.width, result.height)), 2)
    for tile in result.tiles:
        x0, y0, x1, y1 = (np.multiply(tile.box, scale)).tolist()
        draw.rectangle((x0, y0, x1 - 1, y1 - 1), outline=(235, 235, 235))
        for line, label in enumerate(tile.labels):
            corner_xy = (x0 + 0.3 * (x1 - x0), y0 + 0.3 * (y1 - y0) + 15 * line)
            _tag(image, label, corner_xy, 11, (40, 44, 52), "white")
    for region in reversed(result.regions):
        x0, y0, x1, y1 = (np.multiply(region.box, scale)).tolist()
        draw.rectangle((x0, y0, max(x1 - 1, x0), max(y1 - 1, y0)), outline=colour_of(region.label), width=text_px // 7)
        top = y0 - 1.3 * text_px if y0 > 2.6 * text_px else max(y0, 1.3 * text_px)
        _tag(image, f"{region.label} {region.score:.2f}", (x0, top), text_px, colour_of(region.label), "black")
    banner = result.verdict.upper() + ("" if result.time_s is None else f"  {clock(result.time_s)}")
    _tag(image, banner, (0, 0), text_px, _BANNERS.get(result.verdict, (40, 44, 52)), "white")
    return image


def tint(pixels: Pixels, heat: np.ndarray, colour: Colour) -> Pixels:
    """Colour the picture where a heatmap, of any size, is high."""
    alpha = cv2.resize(heat * _TINT, size_of(pixels), interpolation=cv2.INTER_LINEAR)
    paint = cv2.repeat(np.array([[colour]], np.uint8), *pixels.shape[:2])
    return cast(Pixels, cv2.blendLinear(paint, pixels, alpha, 1 - alpha))


def _tag(image: Image.Image, text: str, corner_xy: tuple[float, float], text_px: int, fill: Colour, ink: str) -> None:
    draw, font = ImageDraw.Draw(image), _font(text_px)
    width = draw.textlength(text, font) + text_px / 2
    x, y = max(min(corner_xy[0], image.width - width), 0), corner_xy[1]
    draw.rectangle((x, y, x + width, y + 1.3 * text_px), fill=fill)
    draw.text((x + text_px / 4, y), text, fill=ink, font=font)


@cache
def _font(text_px: int) -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(text_px)
