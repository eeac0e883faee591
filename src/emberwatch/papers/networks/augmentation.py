"""How each paper varies its training pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

import cv2
import numpy as np

from emberwatch.core.results import Pixels
from emberwatch.papers.networks.feature_extractor import VIEW_PX


def _unchanged(pixels: Pixels) -> Pixels:
    return pixels


def _brightened(pixels: Pixels, factor: float) -> Pixels:
    return cast(Pixels, cv2.convertScaleAbs(pixels, alpha=factor))


def _rotated(pixels: Pixels, angle_deg: float) -> Pixels:
    centre = (VIEW_PX - 1) / 2
    rotation = cv2.getRotationMatrix2D((centre, centre), angle_deg, 1)
    return cast(Pixels, cv2.warpAffine(pixels, rotation, (VIEW_PX, VIEW_PX), borderMode=cv2.BORDER_REFLECT))


def _mirrored(pixels: Pixels) -> Pixels:
    return cast(Pixels, cv2.flip(pixels, 1))


VARIANTS: tuple[Callable[[Pixels], Pixels], ...] = (
    _unchanged,
    partial(_brightened, factor=0.8),
    partial(_brightened, factor=1.2),
    partial(_rotated, angle_deg=10),
    partial(_rotated, angle_deg=-10),
    _mirrored,
)
"""The multilabel paper's six versions of a picture."""


def random_crop(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """The domain adaptation paper's view of a picture: a crop from anywhere, mirrored half of the time."""
    x, y = rng.integers(len(pixels) - VIEW_PX + 1, size=2)
    crop = pixels[y : y + VIEW_PX, x : x + VIEW_PX]
    return _mirrored(crop) if rng.random() < 0.5 else crop


@dataclass(frozen=True)
class Augmentation:
    """Pictures are stored at `side_px`, and an epoch shows each in the first `variants` of `VARIANTS`."""

    side_px: int = VIEW_PX
    variants: int = 1
    random_crops: bool = False

    @property
    def cacheable(self) -> "Augmentation":
        """What is left of it when features are computed only once: a random crop never comes again."""
        return PLAIN if self.random_crops else self


PLAIN = Augmentation()
SIXFOLD = Augmentation(variants=len(VARIANTS))
CROPS = Augmentation(side_px=256, random_crops=True)
