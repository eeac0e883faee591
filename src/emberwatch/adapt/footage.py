"""Surveying a site's footage: each frame's result, and the few features that adaptation needs of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from emberwatch.adapt.fitting import fire_margins
from emberwatch.core.errors import MediaError
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure, Result
from emberwatch.media.jpeg import from_jpeg, to_jpeg
from emberwatch.media.pictures import Frame
from emberwatch.media.sources import Shot
from emberwatch.models.detail import DEFAULT_DETAIL
from emberwatch.models.looking import LevelOutputs, Observation, observe
from emberwatch.models.memory import Points
from emberwatch.models.model import CLOSER, TILE, WHOLE, Model, ModelSpec
from emberwatch.models.verdict import interpret

MAX_FRAMES = 3000
"""Longer footage is thinned evenly."""
_CELLS_PER_TILE = 2


@dataclass(frozen=True)
class Mark:
    """An operator's word on one region of a frame. It says nothing of the rest."""

    box: tuple[float, float, float, float]
    fire: bool


@dataclass(frozen=True)
class SiteFrame:
    """One frame as the starting model sees it. The tiles' points run from the most fire-like tile down."""

    shot: Shot
    result: Result
    points: dict[int, Points]
    marked: Mapping[Mark, dict[int, Points]] = field(default_factory=dict)

    @property
    def alarm(self) -> bool:
        """Whether the starting model says fire."""
        return FIRE in self.result.labels


def survey(
    model: Model,
    shots: Iterable[Shot | Failure],
    must_keep: Callable[[Shot], bool] = lambda _: False,
    marks: Callable[[Shot], Iterable[Mark]] = lambda _: (),
) -> tuple[list[SiteFrame], list[Failure]]:
    """Look at the footage once. Each time there are too many frames, every other one is dropped."""
    frames: list[SiteFrame] = []
    failures, stride = [], 1

    def thinned() -> Iterator[Shot | Failure]:
        for index, shot in enumerate(shots):
            if isinstance(shot, Failure) or index % stride == 0 or must_keep(shot):
                yield shot

    for seen in observe(model, thinned(), DEFAULT_DETAIL, features=True):
        if isinstance(seen, Failure):
            failures.append(seen)
            continue
        result = replace(interpret(model.spec, seen), heatmaps={})
        marked = {mark: _marked_points(model.spec, seen, mark) for mark in marks(seen.shot)}
        frames.append(SiteFrame(_lasting(seen), result, _points(model.spec, seen), marked))
        if len(frames) > MAX_FRAMES and len(
            kept := [f for i, f in enumerate(frames) if i % 2 == 0 or must_keep(f.shot)]
        ) < 0.75 * len(frames):
            frames, stride = kept, stride * 2
    return frames, failures


def rescan(model: Model, shots: Sequence[Shot]) -> list[Result]:
    """Scan frames that the survey has read before."""
    results = []
    for seen in observe(model, shots, DEFAULT_DETAIL, features=True):
        if isinstance(seen, Failure):
            raise MediaError(f"{seen.source} changed while it was in use: {seen.error}")
        results.append(replace(interpret(model.spec, seen), heatmaps={}))
    return results


def _cell_points(evidence: np.ndarray, features: np.ndarray, cells: np.ndarray) -> Points:
    """Some cells of one tile."""
    logits = evidence.reshape(len(evidence), -1).T[cells]
    return Points(features[cells % len(features)], logits, np.zeros(len(cells), bool))


def view_point(logits: np.ndarray, features: np.ndarray, *, fire: bool = False) -> Points:
    """One whole view or closer look."""
    return Points(features[:1], logits[None], np.array([fire]))


def _points(spec: ModelSpec, seen: Observation) -> dict[int, Points]:
    whole, *tiled = seen.looks
    assert whole.features is not None
    points = {WHOLE: view_point(whole.logits[0], whole.features[0])}
    for look in tiled:
        assert look.features is not None
        evidence = look.evidence if spec.evidence == "logits" else look.logits[..., None, None]
        strength = evidence[:, spec.fire_columns].max(axis=1).reshape(len(evidence), -1)
        points[TILE] = Points.stack(
            [
                _cell_points(evidence[tile], look.features[tile], np.argsort(-strength[tile])[:_CELLS_PER_TILE])
                for tile in np.argsort(-strength.max(axis=1))
            ]
        )
    if closer := [look.job.result() for look in seen.closer if look.output in spec.fire_columns]:
        points[CLOSER] = Points.stack([view_point(logits, features) for logits, _, features in closer])
    return points


def _marked_points(spec: ModelSpec, seen: Observation, mark: Mark) -> dict[int, Points]:
    """The cells in a marked region, and the whole view and closer looks only if they point at it."""

    def inside(look: LevelOutputs, view: int) -> np.ndarray:
        side, scale = look.evidence.shape[-1], np.divide(look.level.size_wh, seen.frame.size_wh)
        ends = (np.reshape(mark.box, (2, 2)) * scale - look.level.corners_xy[view]) * side / spec.tiling.view_px
        across, down = ((np.arange(side) > low - 1) & (np.arange(side) < high) for low, high in ends.T)
        return np.outer(down, across).ravel()

    found = defaultdict(list)
    for level, look in enumerate(seen.looks):
        assert look.features is not None
        for view, features in enumerate(look.features):
            strength, within = look.evidence[view, spec.fire_columns].max(axis=0).ravel(), inside(look, view)
            if len(features) > 1 and within.any():
                cells = np.flatnonzero(within)[np.argsort(-strength[within])[:_CELLS_PER_TILE]]
                found[TILE].append(_cell_points(look.evidence[view], features, cells))
            elif within[strength.argmax()]:
                found[TILE if level else WHOLE].append(view_point(look.logits[view], features))
    for closer in seen.closer:
        look = seen.looks[closer.level]
        peak = look.evidence[closer.tile, closer.output].argmax()
        if closer.output in spec.fire_columns and inside(look, closer.tile)[peak]:
            found[CLOSER].append(view_point(*closer.job.result()[::2]))
    points = {branch: Points.stack(parts) for branch, parts in found.items()}
    # A whole view that raises no alarm has nothing to unlearn, and lowering it would cost smoke elsewhere.
    if WHOLE in points and not mark.fire and fire_margins(spec, WHOLE, points[WHOLE])[0] < 0:
        del points[WHOLE]
    return {
        branch: replace(part, fire=np.full(len(part), mark.fire))[
            np.argsort(-part.logits[:, spec.fire_columns].max(axis=1))[: 1 if mark.fire else None]
        ]
        for branch, part in points.items()
    }


def _lasting(seen: Observation) -> Shot:
    """A picture can be read again from its file. A video's frame is kept as a JPEG, a twentieth of its size."""
    if seen.shot.time_s is None:
        return seen.shot
    packed, size_wh = to_jpeg(seen.frame.pixels, 95), seen.frame.size_wh
    return replace(seen.shot, decode=lambda _: Frame(from_jpeg(packed), size_wh))
