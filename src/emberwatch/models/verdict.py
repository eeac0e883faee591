"""From what a model saw in a frame to scores, labels, heatmaps and regions."""

from collections.abc import Sequence

import cv2
import numpy as np

from emberwatch.core.labels import FIRE
from emberwatch.core.results import Floats, Result, Tile
from emberwatch.media.resizing import Size
from emberwatch.media.visibility import DARK
from emberwatch.models.calibration import sigmoid
from emberwatch.models.looking import LevelOutputs, Observation
from emberwatch.models.model import ModelSpec
from emberwatch.models.regions import find_cam_regions, find_regions

_CELL_STEPS = 2
"""Heatmaps have this many steps across each cell of the finest look, so that boxes are not bound to cells."""
_CAM_STEPS = 28
"""A view's Grad-CAM is made this fine before tiles are joined, since their corners fall between its cells."""


def _look_logits(spec: ModelSpec, looks: Sequence[LevelOutputs]) -> np.ndarray:
    """The calibrated logit of each look for each output. The frame's is the largest."""
    strongest = np.stack([look.logits.max(axis=0) for look in looks]).astype(float)
    tiles = np.cumsum([len(look.logits) for look in looks[1:]])
    for name, logits in zip(spec.outputs, strongest.T, strict=True):
        calibration = spec.calibration[name]
        if _judges_tiles_as_pictures(spec, looks[-1]):
            logits[1:] = calibration.whole(logits[1:])
        else:
            logits[1:] = calibration.tile(logits[1:], logits[0], tiles)
        logits[0] = calibration.whole(logits[0])
    return strongest


def _judges_tiles_as_pictures(spec: ModelSpec, look: LevelOutputs) -> bool:
    return look.level.as_published and not spec.branched


def interpret(spec: ModelSpec, seen: Observation) -> Result:
    """Calibrate and merge the looks at a frame, and only then make regions."""
    looks = seen.settled_looks()
    logits = _look_logits(spec, looks)
    scores = dict(zip(spec.outputs, sigmoid(logits.max(axis=0)).round(4).tolist(), strict=True))
    own = [name for name in spec.outputs if name in spec.labels and (name != FIRE or FIRE in spec.fire_signs)]
    found, size_wh = [name for name in own if scores[name] >= spec.thresholds[name]], seen.frame.size_wh
    if spec.evidence == "logits":
        maps = dict(zip(spec.outputs, _merged_maps(spec, looks, logits), strict=True))
        heatmaps = {name: sigmoid(merged) for name, merged in maps.items()}
        regions = [r for name in found for r in find_regions(name, maps[name], size_wh, spec.thresholds[name])]
    else:
        heatmaps = dict(zip(spec.outputs, _merged_cams(spec, looks, logits), strict=True))
        regions = [region for name in found for region in find_cam_regions(name, heatmaps[name], size_wh)]
    if spec.fire_signs:
        scores[FIRE] = max(scores[name] for name in spec.fire_signs)
        heatmaps[FIRE] = np.max([heatmaps[name] for name in spec.fire_signs], axis=0)
        found += [FIRE] if set(found).intersection(spec.fire_signs) else []
    return Result(
        seen.shot.name,
        seen.shot.time_s,
        *seen.frame.size_wh,
        scores={name: scores[name] for name in spec.labels},
        labels=tuple(name for name in spec.labels if name in found),
        regions=tuple(sorted(regions, key=lambda region: -region.score)),
        # A flame too small to count as detail is still something seen.
        cannot_see=None if seen.cannot_see == DARK and FIRE in found else seen.cannot_see,
        tiles=_tiles(spec, looks[-1], logits[-1], own, size_wh) if looks[-1].level.as_published else (),
        heatmaps={name: heatmaps[name] for name in (*spec.labels, *spec.unlisted)},
    )


def _view_scores(look: LevelOutputs, look_logits: np.ndarray) -> np.ndarray:
    """Each view's scores, given the calibrated logits of the strongest."""
    return sigmoid(look.logits - look.logits.max(axis=0) + look_logits)


def _tiles(
    spec: ModelSpec, look: LevelOutputs, look_logits: np.ndarray, own: Sequence[str], size_wh: Size
) -> tuple[Tile, ...]:
    tiles = []
    for (x, y), scores in zip(look.level.corners_xy, _view_scores(look, look_logits).round(4), strict=True):
        found = {name for name in own if scores[spec.outputs.index(name)] >= spec.thresholds[name]}
        found |= {FIRE} if found.intersection(spec.fire_signs) else set()
        box = (x, y, min(x + spec.tiling.view_px, size_wh[0]), min(y + spec.tiling.view_px, size_wh[1]))
        tiles.append(Tile(box, tuple(name for name in spec.labels if name in found)))
    return tuple(tiles)


def _merged_cams(spec: ModelSpec, looks: Sequence[LevelOutputs], logits: np.ndarray) -> Floats:
    """Join the views' Grad-CAMs on one scale, each times its view's score, and make the peak the frame's score.

    No view is rescaled alone, which would give an empty tile a hot spot.
    """
    grids = []
    for look, look_logits in zip(looks, logits, strict=True):
        weighted = look.evidence * _view_scores(look, look_logits).astype(np.float32)[..., None, None]
        grids.append(spec.tiling.merge(look.level, _resized(weighted, (_CAM_STEPS, _CAM_STEPS))))
    size_wh = (grids[-1].shape[2] * _CELL_STEPS, grids[-1].shape[1] * _CELL_STEPS)
    cams = np.max([_resized(grid, size_wh) for grid in grids], axis=0) + np.float32(1e-30)
    return cams / cams.max(axis=(1, 2), keepdims=True) * sigmoid(logits.max(axis=0)).astype(np.float32)[:, None, None]


def _resized(planes: np.ndarray, size_wh: Size) -> Floats:
    """Interpolate the last two axes."""
    resized = np.array([cv2.resize(plane, size_wh) for plane in planes.reshape(-1, *planes.shape[-2:])], np.float32)
    return resized.reshape(*planes.shape[:-2], *size_wh[::-1])


def _merged_maps(spec: ModelSpec, looks: Sequence[LevelOutputs], logits: np.ndarray) -> Floats:
    """Shift each look's evidence so that its peak is the look's calibrated logit, and keep the strongest."""
    grids = [spec.tiling.merge(look.level, look.evidence) for look in looks]
    size_wh = (grids[-1].shape[2] * _CELL_STEPS, grids[-1].shape[1] * _CELL_STEPS)
    maps = np.array([_resized(grid, size_wh) for grid in grids])
    maps += (logits - maps.max(axis=(2, 3)))[..., None, None]
    return maps.max(axis=0)
