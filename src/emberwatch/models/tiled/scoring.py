"""From the raw outputs of a frame's levels to calibrated logits and grids of one size."""

from collections.abc import Sequence

import cv2
import numpy as np

from emberwatch.core.results import Floats, Tile
from emberwatch.media.resizing import Size
from emberwatch.models.logits import sigmoid
from emberwatch.models.spec import ModelSpec
from emberwatch.models.tiled.observation import LevelOutputs
from emberwatch.models.verdict import labels_found

_CELL_STEPS = 2
"""Heatmaps have this many steps across each cell of the finest level, so that boxes are not bound to cells."""


def level_logits(spec: ModelSpec, levels: Sequence[LevelOutputs]) -> np.ndarray:
    """The calibrated logit of each level for each output. The frame's is the largest."""
    raw = np.stack([level.logits.max(axis=0) for level in levels]).astype(float)
    tiles_so_far = np.cumsum([len(level.logits) for level in levels[1:]])
    tiles_are_pictures = levels[-1].level.as_published and not spec.branched
    calibrated = np.empty_like(raw)
    for output, name in enumerate(spec.outputs):
        calibration = spec.calibration[name]
        calibrated[:, output] = calibration.whole(raw[:, output])
        if not tiles_are_pictures:
            calibrated[1:, output] = calibration.tile(raw[1:, output], raw[0, output], tiles_so_far)
    return calibrated


def view_scores(level: LevelOutputs, strongest_logits: np.ndarray) -> np.ndarray:
    """Each view's scores, given the calibrated logits of the level's strongest."""
    return sigmoid(level.logits - level.logits.max(axis=0) + strongest_logits)


def published_tiles(
    spec: ModelSpec, level: LevelOutputs, strongest_logits: np.ndarray, size_wh: Size
) -> tuple[Tile, ...]:
    """The tiles of the multilabel paper's tiling, each with its own labels."""
    side, (width, height) = spec.tiling.view_px, size_wh
    tiles = []
    for (x, y), scores in zip(level.level.corners_xy, view_scores(level, strongest_logits).round(4), strict=True):
        box = (x, y, min(x + side, width), min(y + side, height))
        tiles.append(Tile(box, labels_found(spec, dict(zip(spec.outputs, scores, strict=True)))))
    return tuple(tiles)


def at_heatmap_size(grids: Sequence[Floats]) -> Floats:
    """Each level's grids at one size, as levels × outputs × rows × columns."""
    _, rows, columns = grids[-1].shape
    return np.array([resize_planes(grid, (columns * _CELL_STEPS, rows * _CELL_STEPS)) for grid in grids])


def resize_planes(planes: np.ndarray, size_wh: Size) -> Floats:
    """Interpolate the last two axes."""
    flat = planes.reshape(-1, *planes.shape[-2:])
    resized = np.array([cv2.resize(plane, size_wh) for plane in flat], np.float32)
    return resized.reshape(*planes.shape[:-2], *size_wh[::-1])
