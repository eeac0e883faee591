"""From a map of evidence to boxes."""

import math

import cv2
import numpy as np

from emberwatch.media.resizing import Size
from emberwatch.results import Floats, Region

MAX_REGIONS = 50
"""For each label of one frame."""


def find_regions(label: str, heat: Floats, size_wh: Size, *, floor: float, threshold: float) -> list[Region]:
    """Box each connected area above `floor` whose peak reaches `threshold`, strongest first."""
    count, areas, stats, _ = cv2.connectedComponentsWithStats((heat >= floor).astype(np.uint8), connectivity=8)
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, areas.ravel().astype(np.intp), heat.ravel())
    across, down = size_wh[0] / heat.shape[1], size_wh[1] / heat.shape[0]
    regions = []
    for area in 1 + np.argsort(-peaks[1:], kind="stable")[:MAX_REGIONS]:
        if peaks[area] >= threshold:
            x, y, width, height = stats[area, :4].tolist()
            right, bottom = math.ceil((x + width) * across), math.ceil((y + height) * down)
            box = (int(x * across), int(y * down), min(right, size_wh[0]), min(bottom, size_wh[1]))
            regions.append(Region(label, round(float(peaks[area]), 4), box))
    return regions
