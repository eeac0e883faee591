"""The reasons not to adapt on some footage at all."""

from collections.abc import Sequence

import numpy as np

from emberwatch.adapt.footage import SiteFrame
from emberwatch.adapt.guards import neighbour_mean
from emberwatch.core.errors import DataError
from emberwatch.core.text import frame_name
from emberwatch.models.adapter import unit_length
from emberwatch.models.detector import Stage
from emberwatch.models.points import Points

FEWEST_FRAMES, FEWEST_DISTINCT = 20, 5
_SAME = 0.995
"""The cosine above which two frames differ by no more than noise and compression."""
_PLAIN_MARGIN = 4.0


def check_enough(frames: Sequence[SiteFrame], left_out: int) -> None:
    """Refuse too few frames, and frames that are all alike."""
    advice = "Give footage from different hours and weather, ideally a few hundred frames."
    if len(frames) < FEWEST_FRAMES:
        unusable = f" ({left_out} more could not be read or show nothing)" if left_out else ""
        raise DataError(
            f"adaptation needs at least {FEWEST_FRAMES} usable frames, and got {len(frames)}{unusable}. "
            f"{advice} A higher --fps takes more frames from a video."
        )
    rest = unit_length(np.concatenate([frame.scene.features for frame in frames]))
    for distinct in range(FEWEST_DISTINCT):
        if not len(rest):
            raise DataError(
                f"the {len(frames)} frames are all alike: adaptation needs at least {FEWEST_DISTINCT} that differ, "
                f"and got {distinct}. {advice}"
            )
        rest = rest[rest @ rest[0] < _SAME]


def plain_fire(stage: Stage, memory: Points, frames: Sequence[SiteFrame]) -> np.ndarray:
    """Which frames the stage that judges scenes is sure of, and that resemble the source's pictures of fire as well."""
    points = Points.stack([frame.scene for frame in frames])
    plain: np.ndarray = stage.margins(points) > _PLAIN_MARGIN
    return plain & (neighbour_mean(points.features, memory.features, memory.fire) > 0.7)


def check_fire_free(stage: Stage, memory: Points, frames: Sequence[SiteFrame], corrections: np.ndarray) -> None:
    """Refuse to learn, from footage declared fire-free, that fire is not fire."""
    rows = np.flatnonzero(
        plain_fire(stage, memory, frames) & np.isnan(corrections) & [not f.marked for f in frames]
    ).tolist()
    if rows:
        raise DataError(
            f"the footage is declared fire-free, but {len(rows)} of its frames plainly show fire. Remove them or, "
            "if they are false alarms, give them fire = 0 in a --labels file:\n"
            + "\n".join(f"  {frame_name(frames[row].result)}" for row in rows)
        )
