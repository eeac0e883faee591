"""From what a model saw in a frame to scores, labels, heatmaps and regions."""

from collections.abc import Sequence

import cv2
import numpy as np

from emberwatch.inference.calibration import sigmoid
from emberwatch.inference.looking import Look, Observation
from emberwatch.inference.model import ModelSpec
from emberwatch.inference.regions import find_regions
from emberwatch.media.visibility import DARK
from emberwatch.results import FIRE, Floats, Result

_CELL_STEPS = 2
"""Heatmaps have this many steps across each cell of the finest look, so that boxes are not bound to cells."""


def _look_logits(spec: ModelSpec, looks: Sequence[Look]) -> np.ndarray:
    """The calibrated logit of each look for each output. The frame's is the largest."""
    strongest = np.stack([look.logits.max(axis=0) for look in looks]).astype(float)
    tiles = np.cumsum([len(look.logits) for look in looks[1:]])
    for name, logits in zip(spec.outputs, strongest.T, strict=True):
        calibration = spec.calibration[name]
        logits[1:] = calibration.tile(logits[1:], logits[0], tiles)
        logits[0] = calibration.whole(logits[0])
    return strongest


def interpret(spec: ModelSpec, seen: Observation) -> Result:
    """Calibrate and merge the looks at a frame, and only then make regions."""
    looks = seen.settled_looks()
    logits = _look_logits(spec, looks)
    scores = dict(zip(spec.outputs, sigmoid(logits.max(axis=0)).round(4).tolist(), strict=True))
    maps = dict(zip(spec.outputs, _merged_maps(spec, looks, logits), strict=True))
    heatmaps = {name: sigmoid(merged) for name, merged in maps.items()}
    own = [name for name in spec.outputs if name != FIRE or FIRE in spec.fire_signs]
    found = {name for name in own if scores[name] >= spec.thresholds[name]}
    regions = [
        region
        for name in own
        if name in found
        for region in find_regions(name, maps[name], seen.frame.size_wh, spec.thresholds[name])
    ]
    if spec.fire_signs:
        scores[FIRE] = max(scores[name] for name in spec.fire_signs)
        heatmaps[FIRE] = np.max([heatmaps[name] for name in spec.fire_signs], axis=0)
        found |= {FIRE} if found.intersection(spec.fire_signs) else set()
    return Result(
        seen.shot.name,
        seen.shot.time_s,
        *seen.frame.size_wh,
        scores={name: scores[name] for name in spec.labels},
        labels=tuple(name for name in spec.labels if name in found),
        regions=tuple(sorted(regions, key=lambda region: -region.score)),
        # A flame too small to count as detail is still something seen.
        cannot_see=None if seen.cannot_see == DARK and FIRE in found else seen.cannot_see,
        heatmaps={name: heatmaps[name] for name in spec.labels},
    )


def _merged_maps(spec: ModelSpec, looks: Sequence[Look], logits: np.ndarray) -> Floats:
    """Shift each look's evidence so that its peak is the look's calibrated logit, and keep the strongest."""
    grids = [spec.tiling.merge(look.level, look.evidence) for look in looks]
    size_wh = (grids[-1].shape[2] * _CELL_STEPS, grids[-1].shape[1] * _CELL_STEPS)
    maps = np.array([[cv2.resize(plane, size_wh) for plane in grid] for grid in grids])
    maps += (logits - maps.max(axis=(2, 3)))[..., None, None]
    return maps.max(axis=0)
