"""Ignore zones: the parts of a view in which signs of fire do not count."""

from collections.abc import Sequence

import numpy as np

from emberwatch.core.boxes import Shares

_IGNORED_SHARE = 0.6


def is_ignored(box: Shares, zones: Sequence[Shares]) -> bool:
    """Whether the zones hold most of the box. A fire that outgrows a zone is seen again."""
    left, top, right, bottom = box
    steps = (np.arange(10) + 0.5) / 10
    x, y = np.meshgrid(left + steps * (right - left), top + steps * (bottom - top))
    inside = np.zeros(x.shape, bool)
    for x0, y0, x1, y1 in zones:
        inside |= (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
    return bool(inside.mean() >= _IGNORED_SHARE)
