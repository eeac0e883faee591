"""Running a model over a stream of frames, with decoding and inference overlapped.

A frame is seen whole and in tiles. Where a tile suspects something that the whole view has not
already found, that spot gets a closer look, which confirms or dismisses it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from emberwatch.core.cores import WORKERS
from emberwatch.core.errors import MediaError
from emberwatch.core.prefetch import ahead
from emberwatch.core.results import Failure, Floats, Pixels
from emberwatch.media.pictures import Frame
from emberwatch.media.resizing import resize, size_of
from emberwatch.media.sources import Shot
from emberwatch.media.visibility import why_blind
from emberwatch.models.calibration import USUAL_TILES, after_closer_look, logit_of
from emberwatch.models.detail import Detail
from emberwatch.models.model import CLOSER, TILE, WHOLE, Model
from emberwatch.models.tiling import Level

_SURE = 1.5
"""A whole view this far above its threshold, in logits, needs no closer look."""
_STANDS_OUT, _FURTHER = 0.5, 3
"""Beside a tile with such a raw logit, a search for every fire takes this many times the closer looks."""
_Outputs = Future[list[np.ndarray]]


@dataclass(frozen=True)
class LevelOutputs:
    """The graph's outputs for the views of one level. The first axis of each is the view."""

    level: Level
    logits: Floats
    evidence: Floats
    features: Floats | None = None


@dataclass(frozen=True)
class CloserLook:
    """A second opinion on one output of one tile of `looks[level]`."""

    level: int
    tile: int
    output: int
    job: _Outputs


@dataclass(frozen=True)
class Observation:
    """A frame and all looks at it: the whole view first, then tiles from coarse to fine."""

    shot: Shot
    frame: Frame
    looks: Sequence[LevelOutputs]
    cannot_see: str | None
    closer: Sequence[CloserLook] = ()

    def settled_looks(self) -> list[LevelOutputs]:
        """The looks, with each tile's logits and evidence moved to agree with the closer looks."""
        looks = list(self.looks)
        for level, output in {(closer.level, closer.output) for closer in self.closer}:
            logits, evidence = looks[level].logits.copy(), looks[level].evidence.copy()
            settled = {
                closer.tile: after_closer_look(logits[closer.tile, output], closer.job.result()[0][output])
                for closer in self.closer
                if (closer.level, closer.output) == (level, output)
            }
            best = max(settled, key=lambda tile: float(settled[tile]))
            # All tiles move with the best one, so that a plume that spans several shows no seam.
            shift = settled[best] - logits[best, output]
            logits[:, output] = np.minimum(logits[:, output] + shift, settled[best])
            logits[list(settled), output] = list(settled.values())
            evidence[:, output] += (logits - looks[level].logits)[:, output, None, None]
            looks[level] = replace(looks[level], logits=logits, evidence=evidence)
        return looks


@dataclass(frozen=True)
class _Started:
    seen: Observation
    views: list[tuple[Level, list[_Outputs]]]


class _Looker:
    """The stages that each frame goes through. Work goes to a pool, and no worker waits for another."""

    def __init__(
        self, model: Model, pool: ThreadPoolExecutor, detail: Detail, *, features: bool, every_fire: bool
    ) -> None:
        self._model, self._pool, self._detail, self._features = model, pool, detail, features
        self._tiling, self._every_fire = model.spec.tiling, every_fire

    def start(self, shot: Shot | Failure) -> _Started | Failure:
        if isinstance(shot, Failure):
            return shot
        try:
            frame = shot.decode(partial(self._tiling.needed_size, detail=self._detail))
        except MediaError as error:
            return Failure(shot.name, str(error))
        whole = resize(frame.pixels, self._tiling.whole.size_wh)
        views = [(self._tiling.whole, [self._submit(whole, WHOLE)])]
        for level in self._tiling.levels(frame.size_wh, self._detail):
            working = resize(frame.pixels, level.size_wh)
            views.append((level, [self._submit(working[window], TILE) for window in self._tiling.windows(level)]))
        return _Started(Observation(shot, frame, (), why_blind(whole)), views)

    def look_closer(self, started: _Started | Failure) -> Observation | Failure:
        if isinstance(started, Failure):
            return started
        looks = [
            LevelOutputs(level, *map(np.stack, zip(*(job.result() for job in jobs), strict=True)))
            for level, jobs in started.views
        ]
        pixels, closer = started.seen.frame.pixels, []
        for level, tile, output in self._suspects(looks):
            look = looks[level]
            x, y, width, height = self._tiling.around_peak(
                look.level, tile, look.evidence[tile, output], size_of(pixels)
            )
            view = resize(pixels[y : y + height, x : x + width], self._tiling.whole.size_wh)
            closer.append(CloserLook(level, tile, output, self._submit(view, CLOSER)))
        return replace(started.seen, looks=looks, closer=closer)

    def _suspects(self, looks: Sequence[LevelOutputs]) -> Iterator[tuple[int, int, int]]:
        """For each output, the strongest of every six tiles, if it passes the gate."""
        spec = self._model.spec
        for output, name in enumerate(spec.outputs):
            calibration = spec.calibration[name]
            sure = calibration.whole(looks[0].logits[0, output]) > logit_of(spec.thresholds[name]) + _SURE
            searches_on = self._every_fire and name in spec.fire_signs
            if calibration.gate is None or (sure and not searches_on):
                continue
            for level, look in enumerate(looks[1:], start=1):
                logits = look.logits[:, output]
                count = math.ceil(len(logits) / USUAL_TILES - 0.5) or 1
                if searches_on and (sure or logits.max() > _STANDS_OUT):
                    count *= _FURTHER
                strongest = np.argsort(-logits)[:count].tolist()
                yield from ((level, tile, output) for tile in strongest if logits[tile] >= calibration.gate)

    def _submit(self, view: Pixels, branch: int) -> _Outputs:
        return self._pool.submit(self._model.run, view, branch, features=self._features)


def observe(
    model: Model, shots: Iterable[Shot | Failure], detail: Detail, *, features: bool = False, every_fire: bool = False
) -> Iterator[Observation | Failure]:
    """Yield what the model sees in each shot, in order.

    With `every_fire`, plain smoke in one place does not end the search for faint smoke in another.
    """
    pool = ThreadPoolExecutor(WORKERS)
    looker = _Looker(model, pool, detail, features=features, every_fire=every_fire)
    # A frame at finer detail keeps every core busy alone, and is too large to hold many of.
    depth = WORKERS + 1 if detail in (0, 1) else 1
    try:
        started = ahead((pool.submit(looker.start, shot) for shot in shots), depth, _first_looks_done)
        for seen in ahead((looker.look_closer(job.result()) for job in started), depth, _closer_looks_done):
            if isinstance(seen, Observation):
                wait(closer.job for closer in seen.closer)
            yield seen
    finally:
        pool.shutdown(cancel_futures=True)


def _first_looks_done(job: Future[_Started | Failure]) -> bool:
    return job.done() and (isinstance(started := job.result(), Failure) or started.views[-1][1][-1].done())


def _closer_looks_done(seen: Observation | Failure) -> bool:
    return isinstance(seen, Failure) or all(closer.job.done() for closer in seen.closer)
