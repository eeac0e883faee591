"""All that a network said of one frame's views."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from emberwatch.core.results import Floats
from emberwatch.media.pictures import Frame
from emberwatch.media.sources import Shot
from emberwatch.models.tiled.network import ViewOutputs
from emberwatch.models.tiled.tiling import Level


@dataclass(frozen=True)
class LevelOutputs:
    """The outputs for the views of one level. The first axis of each is the view."""

    level: Level
    logits: Floats
    evidence: Floats
    features: Floats | None = None

    @classmethod
    def of(cls, level: Level, views: Sequence[ViewOutputs]) -> "LevelOutputs":
        """Stack the outputs of a level's views."""
        features = [view.features for view in views if view.features is not None]
        return cls(
            level,
            np.stack([view.logits for view in views]),
            np.stack([view.evidence for view in views]),
            np.stack(features) if features else None,
        )


@dataclass(frozen=True)
class CloserLook:
    """A second opinion on one output of one tile of `levels[level]`."""

    level: int
    tile: int
    output: int
    job: Future[ViewOutputs]


@dataclass(frozen=True)
class Observation:
    """A frame and its levels: the whole view first, then tiles from coarse to fine."""

    shot: Shot
    frame: Frame
    cannot_see: str | None
    levels: Sequence[LevelOutputs] = ()
    closer: Sequence[CloserLook] = ()
