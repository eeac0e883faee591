"""From a heatmap to boxes."""

import math

import cv2
import numpy as np

from emberwatch.inference.calibration import logit_of, sigmoid
from emberwatch.media.resizing import Size
from emberwatch.results import Floats, Region

MAX_REGIONS = 50
"""For each label of one frame."""
_REACH = 1.0
"""How far below the threshold, in logits, evidence still joins an area."""


def find_regions(label: str, logits: Floats, size_wh: Size, threshold: float) -> list[Region]:
    """Box the strongest area of a map of logits, and each other whose peak reaches the threshold.

    A box holds the upper half of its own area's evidence, so a strong area neither swells nor hides a weak one.
    """
    bar = min(logit_of(threshold), float(logits.max()))
    count, areas, stats, _ = cv2.connectedComponentsWithStats((logits >= bar - _REACH).astype(np.uint8), connectivity=8)
    peaks = np.full(count, -np.inf)
    np.maximum.at(peaks, areas.ravel().astype(np.intp), logits.ravel())
    across, down = size_wh[0] / logits.shape[1], size_wh[1] / logits.shape[0]
    regions = []
    for area in 1 + np.argsort(-peaks[1:], kind="stable")[:MAX_REGIONS]:
        if peaks[area] >= bar:
            left, top, width, height = stats[area, :4].tolist()
            window = np.s_[top : top + height, left : left + width]
            core = (areas[window] == area) & (logits[window] >= (bar + peaks[area]) / 2 - _REACH)
            x, y, width, height = np.add(cv2.boundingRect(core.astype(np.uint8)), (left, top, 0, 0)).tolist()
            right, bottom = math.ceil((x + width) * across), math.ceil((y + height) * down)
            box = (int(x * across), int(y * down), min(right, size_wh[0]), min(bottom, size_wh[1]))
            regions.append(Region(label, round(float(sigmoid(peaks[area])), 4), box))
    return regions
