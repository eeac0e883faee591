"""From a heatmap to boxes."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from emberwatch.core.results import Floats, Region
from emberwatch.media.resizing import Size
from emberwatch.models.logits import logit_of, sigmoid

MAX_REGIONS = 50
"""For each label of one frame."""
_REACH = 1.0
"""How far below the threshold, in logits, evidence still joins an area."""


def find_regions(label: str, logits: Floats, size_wh: Size, threshold: float) -> list[Region]:
    """Box the strongest area of a map of logits, and each other whose peak reaches the threshold.

    A box holds the upper half of its own area's evidence, so a strong area neither swells nor hides a weak one.
    """
    bar = min(logit_of(threshold), float(logits.max()))
    regions = []
    for peak, area in _areas(logits, bar - _REACH):
        if peak >= bar:
            box = _box(area & (logits >= (bar + peak) / 2 - _REACH), size_wh)
            regions.append(Region(label, round(float(sigmoid(np.array(peak))), 4), box))
    return regions


def find_cam_regions(label: str, heat: Floats, size_wh: Size) -> list[Region]:
    """The multilabel paper's boxes: each connected area of a Grad-CAM that holds a fifth of its peak or more."""
    areas = _areas(heat, floor=0.2 * float(heat.max()))
    return [Region(label, round(peak, 4), _box(area, size_wh)) for peak, area in areas]


def _areas(values: Floats, floor: float) -> Iterator[tuple[float, np.ndarray]]:
    """The peak and the mask of each connected area at or above `floor`, strongest first."""
    inside = values >= floor
    count, areas = cv2.connectedComponents(inside.astype(np.uint8), connectivity=8)
    peaks = np.full(count, -np.inf, np.float32)
    np.maximum.at(peaks, areas[inside].astype(np.intp), values[inside])
    for area in 1 + np.argsort(-peaks[1:], kind="stable")[:MAX_REGIONS]:
        yield float(peaks[area]), areas == area


def _box(mask: np.ndarray, size_wh: Size) -> tuple[int, int, int, int]:
    """The mask's bounds, in the pixels of a picture that it spans."""
    cell_width = size_wh[0] / mask.shape[1]
    cell_height = size_wh[1] / mask.shape[0]
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    right = min(math.ceil((x + width) * cell_width), size_wh[0])
    bottom = min(math.ceil((y + height) * cell_height), size_wh[1])
    return int(x * cell_width), int(y * cell_height), right, bottom
