"""Telling a picture that shows nothing from a quiet scene."""

import cv2
import numpy as np

from emberwatch.core.results import Pixels
from emberwatch.media.resizing import resize

DARK = "the picture is black"
BLANK = "the picture is blank"
COVERED = "the lens is covered, fogged or far out of focus"
NOISE = "the picture is only noise"

_SIDE = 112
_CAPTION_ROWS = 14
"""Cameras print their name and the time along the top or bottom, even when they are blind."""
_FAINTEST_DETAIL = 5.0
"""In grey levels, against the pixel's surroundings."""
_ABOVE_NOISE = 6.0


def why_blind(pixels: Pixels) -> str | None:
    """The reason why nothing can be seen in the picture, or None. One sharp lamp at night is enough to see by."""
    small = resize(pixels, (_SIDE, _SIDE))[_CAPTION_ROWS:-_CAPTION_ROWS]
    grey = cv2.transform(small.astype(np.float32), np.full((1, 3), 1 / 3))
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.5)
    detail = np.abs(grey - smooth)[3:-3, 3:-3]
    peak, noise = float(detail.max()), 1.25 * float(detail.mean())
    if peak >= _FAINTEST_DETAIL and (peak > _ABOVE_NOISE * noise or smooth.std() > 0.5 * noise + 0.5):
        return None
    if smooth.mean() < 25:
        return DARK
    if peak >= 3 * _FAINTEST_DETAIL:
        return None if _is_pattern(grey) else NOISE
    return BLANK if smooth.std() < 3 else COVERED


def _is_pattern(grey: np.ndarray) -> bool:
    """Whether pixels follow their neighbours, as in rows of crops seen from above. In static they do not."""
    neighbours = (grey[1:, 1:-1], grey[:-1, 2:], grey[1:, 2:], grey[1:, :-2])
    correlations = np.corrcoef([part.ravel() for part in (grey[:-1, 1:-1], *neighbours)])[0, 1:]
    return bool(np.abs(correlations).max() > 0.3)
