"""Boxes, as x0, y0, x1, y1."""

from collections.abc import Iterable, Sequence

import numpy as np

Shares = tuple[float, float, float, float]
"""x0, y0, x1, y1, as shares of a picture's width and height."""


def gap(first: Shares, second: Shares) -> float:
    """The larger of the horizontal and vertical gaps between two boxes; 0 or less if they touch."""
    return max(first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3])


def area(box: Sequence[float]) -> float:
    """What a box covers, in the square of its own unit."""
    return (box[2] - box[0]) * (box[3] - box[1])


def union(boxes: Iterable[Shares]) -> Shares:
    """The smallest box that holds them all."""
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def box_iou(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union."""
    sides = np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])
    overlap = float(sides.clip(min=0).prod())
    covered = area(first) + area(second) - overlap
    return float(overlap / covered) if covered else 0.0
