"""Flames of a few pixels, which one frame cannot show but a second of video can point at."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from emberwatch.core.results import Pixels, Region
from emberwatch.media.pictures import Decoder
from emberwatch.media.resizing import Size, fit_within, resize
from emberwatch.models.logits import sigmoid
from emberwatch.models.model import Model

_WORKING_PX, _WINDOW_PX = 320, 40
_LEAST_FLICKER = 12.0
"""How far a spot's warmth must both rise and fall, in grey levels."""
_TRIED_FRAMES = 3
_FLICKER_SAY = 1.5
"""Flicker is evidence in itself, worth this many logits."""


def flickering_flame(model: Model, burst: Sequence[Decoder], size_wh: Size) -> Region | None:
    """Take a closer look at the warm spot that flickers most, in the frames where it is brightest."""
    spec, (width, height) = model.spec, fit_within(size_wh, _WORKING_PX)
    if len(burst) < 3 or min(width, height) < _WINDOW_PX or "flame" not in model.labels:
        return None
    small = np.array([resize(decode(lambda _: (width, height)).pixels, (width, height)) for decode in burst], np.int16)
    warmth = (small[..., 0] - small[..., 2]).clip(min=0) * (small[..., 0] >= small[..., 1])
    changes = np.diff([cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 1) for plane in warmth], axis=0)
    flicker = np.minimum(changes.clip(min=0).sum(0), -changes.clip(max=0).sum(0))
    _, most, _, (x, y) = cv2.minMaxLoc(flicker)
    if most < _LEAST_FLICKER:
        return None
    corner = np.clip(np.subtract((x, y), _WINDOW_PX / 2), 0, (width - _WINDOW_PX, height - _WINDOW_PX))

    def crop(decode: Decoder) -> Pixels:
        pixels = decode(partial(fit_within, longest_px=4 * _WORKING_PX)).pixels
        left, top, side = (round(value * pixels.shape[1] / width) for value in (*corner, _WINDOW_PX))
        return pixels[top : top + side, left : left + side]

    brightness = warmth[:, max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4].sum(axis=(1, 2))
    # So small a flame has a flame's shape in only some frames.
    crops = (crop(burst[index]) for index in np.argsort(-brightness)[:_TRIED_FRAMES])
    score = float(sigmoid(np.array(model.detector.close_up(crops, "flame") + _FLICKER_SAY)))
    if score < spec.thresholds["flame"]:
        return None
    x0, y0, x1, y1 = (
        np.clip(np.add((x, y, x, y), (-5, -5, 6, 6)) * size_wh[0] / width, 0, size_wh * 2).astype(int).tolist()
    )
    return Region("flame", round(score, 4), (x0, y0, x1, y1))
