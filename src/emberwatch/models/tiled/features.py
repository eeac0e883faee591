"""Which of a tiled detector's views and cells adaptation learns from. Its stages are the network's branches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emberwatch.media.pictures import Frame
from emberwatch.media.resizing import resize, size_of
from emberwatch.models.adapter import Adapter
from emberwatch.models.detail import DEFAULT_DETAIL
from emberwatch.models.detector import Stage, StagePoints
from emberwatch.models.logits import logit_of
from emberwatch.models.points import Points
from emberwatch.models.spec import ModelSpec
from emberwatch.models.tiled.network import BRANCHES, CLOSER, TILE, WHOLE, ViewNetwork, ViewOutputs
from emberwatch.models.tiled.observation import LevelOutputs, Observation

_CELLS_PER_TILE = 2
_SUSPECT_POINTS = 2 * _CELLS_PER_TILE
"""The points of a frame's two most fire-like tiles."""
_FIRE_MARGINS = {WHOLE: 1.5, TILE: 1.5, CLOSER: 5.5}
_NEAR_GATE = 0.5


@dataclass(frozen=True)
class TiledAdaptable:
    """An `Adaptable`, whose docstrings hold here."""

    network: ViewNetwork
    scene_stage: int = WHOLE

    @cached_property
    def stages(self) -> Mapping[int, Stage]:
        """One for each branch."""
        return {branch: _stage(self.network.spec, branch) for branch in BRANCHES}

    def teaching(self, points: StagePoints, *, fire: bool, known: bool) -> StagePoints:
        """The whole view always teaches; its parts only where the label must hold for them too."""
        if fire:
            return {branch: part[:1] for branch, part in points.items()}
        if known:
            return points
        chosen = {WHOLE: points[WHOLE]}
        if TILE in points:
            # A frame that only seems quiet may hold a faint plume, in its most fire-like tiles.
            chosen[TILE] = points[TILE][_SUSPECT_POINTS:]
        return chosen

    def at_box(self, frame: Frame, box: Sequence[float]) -> StagePoints:
        """A closer look at the box.

        The whole view barely shows a small drawing, and would learn that the site itself is fire.
        Tiles would learn to point at what looks drawn, in place of faint real smoke.
        """
        tiling, size_wh = self.network.spec.tiling, size_of(frame.pixels)
        levels = tiling.levels(frame.size_wh, DEFAULT_DETAIL)
        if not levels or not self.network.spec.branched:
            return {}
        centre = np.reshape(box, (2, 2)).mean(axis=0) * np.divide(levels[0].size_wh, size_wh)
        x, y, width, height = tiling.around(levels[0], centre, size_wh)
        view = resize(frame.pixels[y : y + height, x : x + width], tiling.whole.size_wh)
        return {CLOSER: _view_point(self.network.run(view, CLOSER, features=True))}

    def may_change(self, points: StagePoints, added: Mapping[int, Adapter], *, alarm: bool) -> bool:
        """It may if the whole view does not settle it, and the frame has an alarm or a tile near its gate."""
        spec = self.network.spec
        whole_alarms = self.stages[WHOLE].margins(points[WHOLE], added.get(WHOLE))[0] >= 0
        if whole_alarms != alarm:
            return True
        if alarm or TILE not in points:
            return False
        gates = np.array([spec.calibration[name].gate or -np.inf for name in spec.fire_signs])
        logits = points[TILE].corrected(added.get(TILE)).logits[:, spec.fire_columns]
        return bool((logits > gates - _NEAR_GATE).any())


@dataclass(frozen=True)
class TiledFeatures:
    """The `FrameFeatures` of one observation."""

    network: ViewNetwork
    seen: Observation

    def points(self) -> StagePoints:
        """The whole view, the closer looks for fire, and a few cells of each tile, the most fire-like first."""
        spec = self.network.spec
        whole, *tiled = self.seen.levels
        points = {WHOLE: _view_point(_view_of(whole, 0))}
        for level in tiled:
            assert level.features is not None
            evidence = level.evidence if spec.evidence == "logits" else level.logits[..., None, None]
            strength = evidence[:, spec.fire_columns].max(axis=1).reshape(len(evidence), -1)
            parts = []
            for tile in np.argsort(-strength.max(axis=1)):
                cells = np.argsort(-strength[tile])[:_CELLS_PER_TILE]
                parts.append(_cell_points(evidence[tile], level.features[tile], cells))
            points[TILE] = Points.stack(parts)
        closer = [_view_point(look.job.result()) for look in self.seen.closer if look.output in spec.fire_columns]
        if closer:
            points[CLOSER] = Points.stack(closer)
        return points

    def marked(self, box: Sequence[float], *, fire: bool) -> StagePoints:
        """All that points at a false alarm; of a fire, only each branch's strongest point."""
        spec = self.network.spec
        found = defaultdict(list)
        for branch, part in self._pointing_at(box):
            found[branch].append(part)
        chosen = {}
        for branch, parts in found.items():
            points = Points.stack(parts).labelled(fire=fire)
            # A whole view that raises no alarm has nothing to unlearn, and lowering it would cost smoke elsewhere.
            if branch == WHOLE and not fire and _stage(spec, WHOLE).margins(points)[0] < 0:
                continue
            strongest_first = np.argsort(-points.logits[:, spec.fire_columns].max(axis=1))
            chosen[branch] = points[strongest_first[:1] if fire else strongest_first]
        return chosen

    def _pointing_at(self, box: Sequence[float]) -> Iterator[tuple[int, Points]]:
        """The cells in the box, and the views and closer looks whose peak is in it, each with its branch."""
        columns = self.network.spec.fire_columns
        for index, level in enumerate(self.seen.levels):
            assert level.features is not None
            for view, features in enumerate(level.features):
                strength = level.evidence[view, columns].max(axis=0).ravel()
                within = self._cells_within(box, level, view)
                if len(features) > 1 and within.any():
                    cells = np.flatnonzero(within)[np.argsort(-strength[within])[:_CELLS_PER_TILE]]
                    yield TILE, _cell_points(level.evidence[view], features, cells)
                elif within[strength.argmax()]:
                    yield TILE if index else WHOLE, _view_point(_view_of(level, view))
        for look in self.seen.closer:
            level = self.seen.levels[look.level]
            peak = level.evidence[look.tile, look.output].argmax()
            if look.output in columns and self._cells_within(box, level, look.tile)[peak]:
                yield CLOSER, _view_point(look.job.result())

    def _cells_within(self, box: Sequence[float], level: LevelOutputs, view: int) -> np.ndarray:
        side = level.evidence.shape[-1]
        scale = np.divide(level.level.size_wh, self.seen.frame.size_wh)
        corners_px = np.reshape(box, (2, 2)) * scale - level.level.corners_xy[view]
        corners = corners_px * side / self.network.spec.tiling.view_px
        across, down = ((np.arange(side) > low - 1) & (np.arange(side) < high) for low, high in corners.T)
        return np.outer(down, across).ravel()


def _stage(spec: ModelSpec, branch: int) -> Stage:
    slopes, offsets = [], []
    for name in spec.fire_signs:
        calibration = spec.calibration[name]
        slopes.append(calibration.slope if branch == WHOLE else calibration.tile_slope)
        offset = calibration.offset if branch == WHOLE else calibration.tile_offset
        offsets.append(offset - logit_of(spec.thresholds[name]))
    return Stage(
        outputs=len(spec.outputs),
        columns=spec.fire_columns,
        slopes=np.array(slopes, np.float32),
        offsets=np.array(offsets, np.float32),
        fire_margin=_FIRE_MARGINS[branch],
        judges_scene=branch == WHOLE,
    )


def _view_of(level: LevelOutputs, view: int) -> ViewOutputs:
    assert level.features is not None
    return ViewOutputs(level.logits[view], level.evidence[view], level.features[view])


def _view_point(outputs: ViewOutputs) -> Points:
    assert outputs.features is not None
    return Points(outputs.features[:1], outputs.logits[None], np.zeros(1, bool))


def _cell_points(evidence: np.ndarray, features: np.ndarray, cells: np.ndarray) -> Points:
    """Some cells of one tile. A tile with one row of features lends it to them all."""
    logits = evidence.reshape(len(evidence), -1).T[cells]
    return Points(features[cells % len(features)], logits, np.zeros(len(cells), bool))
