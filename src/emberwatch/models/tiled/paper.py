"""The detector of the papers' networks: each view is judged as a picture, and Grad-CAM says where."""

from collections.abc import Sequence

import numpy as np

from emberwatch.core.results import Floats
from emberwatch.media.resizing import Size
from emberwatch.models.logits import sigmoid
from emberwatch.models.regions import find_cam_regions
from emberwatch.models.tiled.detector import Locate, TiledDetector
from emberwatch.models.tiled.observation import LevelOutputs
from emberwatch.models.tiled.scoring import at_heatmap_size, resize_planes, view_scores

_CAM_STEPS = 28
"""A view's Grad-CAM is made this fine before tiles are joined, since their corners fall between its cells."""


class PaperTiling(TiledDetector):
    """Joins the views' Grad-CAMs on one scale, each times its view's score, and makes the peak the frame's score.

    No view is rescaled alone, which would give an empty tile a hot spot.
    """

    def _merge(
        self, levels: Sequence[LevelOutputs], logits: np.ndarray, size_wh: Size
    ) -> tuple[dict[str, Floats], Locate]:
        grids = []
        for level, strongest_logits in zip(levels, logits, strict=True):
            scores = view_scores(level, strongest_logits).astype(np.float32)
            weighted = resize_planes(level.evidence * scores[..., None, None], (_CAM_STEPS, _CAM_STEPS))
            grids.append(self._tiling.merge(level.level, weighted))
        cams = at_heatmap_size(grids).max(axis=0) + np.float32(1e-30)
        frame_scores = sigmoid(logits.max(axis=0)).astype(np.float32)
        scaled = cams / cams.max(axis=(1, 2), keepdims=True) * frame_scores[:, None, None]
        heatmaps = dict(zip(self._spec.outputs, scaled, strict=True))
        return heatmaps, lambda name: find_cam_regions(name, heatmaps[name], size_wh)
