"""Fitting each branch's head on a choice of rows, and scoring frames with the heads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emberwatch.data.labelled import Dataset
from emberwatch.models.tiled.network import CLOSER, TILE, WHOLE
from emberwatch.models.tiled.tiling import Tiling
from emberwatch.train.cascade.bank import Bank
from emberwatch.train.cascade.examples import Example, Kind, load_scene, tiled_levels
from emberwatch.train.cascade.patch_head import PatchHead, fire_like_outputs, fit_head, predict

_SURELY_ABSENT = -3.0
_FEWEST_STEPS = 250
_TILES = (Kind.TILE, Kind.ENLARGED_TILE)
_CLOSER = (Kind.CLOSER, Kind.ENLARGED_CLOSER)


@dataclass(frozen=True)
class _Sampling:
    """What a branch learns from: the chance of each kind of view where it is not 1, and how long for."""

    chances: Mapping[Kind, float]
    passes: float
    sharpness: float


_SAMPLING = {
    WHOLE: _Sampling(
        dict.fromkeys((Kind.PASTED, Kind.ZOOMED, Kind.OUTDOORS_ZOOMED, *_CLOSER), 0)
        | {Kind.DRAWN: 0.3, Kind.CROP: 0.5, Kind.MOSAIC: 0.4},
        passes=3,
        sharpness=1,
    ),
    TILE: _Sampling(
        {Kind.TILE: 0.5, Kind.ENLARGED_TILE: 0.4, Kind.WHOLE: 0.6, Kind.PASTED: 1.5, Kind.DRAWN: 1.5, Kind.OUTDOORS: 2},
        passes=2.5,
        sharpness=4,
    ),
    CLOSER: _Sampling(
        {Kind.WHOLE: 0.5, Kind.VARIED_WHOLE: 0.5, Kind.ZOOMED: 1.5, Kind.OUTDOORS_ZOOMED: 2}
        | dict.fromkeys(_CLOSER, 2),
        passes=2.5,
        sharpness=4,
    ),
}


@dataclass(frozen=True)
class Corpus:
    """Everything that heads are fitted from: the pictures, their folds and the folder of their banks."""

    dataset: Dataset
    outputs: tuple[str, ...]
    folds: np.ndarray
    folder: Path

    def bank(self, branch: int) -> Bank:
        """The views of a branch. Whole views and closer looks share the deep features."""
        return Bank.open(self.folder, TILE if branch == TILE else WHOLE)

    @property
    def weights(self) -> np.ndarray:
        """How much each row counts: a hundred frames of one camera say less than a hundred scenes."""
        _, group_of, sizes = np.unique([s.group for s in self.dataset.samples], return_inverse=True, return_counts=True)
        weights: np.ndarray = np.minimum(1, (30 / sizes[group_of]) ** 0.5)
        return weights


@dataclass(frozen=True)
class FrameLogits:
    """Raw logits of the rows as a scan sees them, and -inf where a row has no such view.

    `whole` is rows × outputs. `tile` and `closer` hold two such arrays: for the pictures at their
    own size, and enlarged.
    """

    whole: np.ndarray
    tile: np.ndarray
    closer: np.ndarray

    @classmethod
    def empty(cls, corpus: Corpus) -> "FrameLogits":
        """Logits that are still to be filled in."""
        blank = np.full((5, len(corpus.folds), len(corpus.outputs)), -np.inf)
        return cls(blank[0], blank[1:3], blank[3:])

    def fill(self, corpus: Corpus, branch: int, head: PatchHead, rows: np.ndarray) -> None:
        """Score the chosen rows with one branch's head."""
        bank = corpus.bank(branch)
        kinds = ((Kind.WHOLE,), _TILES, _CLOSER)[branch]
        for kind, logits in zip(kinds, (self.whole[None], self.tile, self.closer)[branch], strict=True):
            views = np.flatnonzero((bank.kinds == kind) & bank.within(rows))
            found = predict(head, bank, views)[0]
            if branch == CLOSER:
                found[np.arange(len(corpus.outputs)) != bank.sought[views, None]] = -np.inf
            np.maximum.at(logits, bank.rows[views, 0], found)


def fit_branch(corpus: Corpus, branch: int, rows: np.ndarray, whole: PatchHead | None, seed: int = 0) -> PatchHead:
    """Fit one branch's head on the chosen rows. The other branches need the `whole` view's head."""
    bank, sampling = corpus.bank(branch), _SAMPLING[branch]
    if whole is not None:
        bank = _with_absences(corpus, bank, whole, rows)
    chances = chances_of(corpus, branch, bank, rows)
    views = round(sampling.passes * np.count_nonzero(chances))
    return fit_head(
        bank, chances, corpus.outputs, steps=max(views // 32, _FEWEST_STEPS), sharpness=sampling.sharpness, seed=seed
    )


def chances_of(corpus: Corpus, branch: int, bank: Bank, rows: np.ndarray) -> np.ndarray:
    """How often each view is drawn when a branch learns from the chosen rows."""
    chances: np.ndarray = bank.within(rows) * corpus.weights[bank.rows[:, 0]] * ~np.isnan(bank.truth).all(axis=1)
    for kind, chance in _SAMPLING[branch].chances.items():
        chances[bank.kinds == kind] *= chance
    return chances


def _with_absences(corpus: Corpus, bank: Bank, head: PatchHead, rows: np.ndarray) -> Bank:
    """The bank, with a label that the whole view rules out taken as absent where it was unknown.

    Without this, no watchtower or forest would ever teach what is not a person.
    """
    logits = FrameLogits.empty(corpus)
    logits.fill(corpus, WHOLE, head, rows)
    absent = (logits.whole < _SURELY_ABSENT) & np.isnan([corpus.dataset.truth(name) for name in corpus.outputs]).T
    absent[:, fire_like_outputs(corpus.outputs)] = False
    absent = absent[bank.rows[:, 0]] & (bank.kinds != Kind.MOSAIC)[:, None]
    truth = bank.truth.copy()
    truth[:, :-1][absent & np.isnan(truth[:, :-1]) & ~(bank.cells > 0).any(axis=(2, 3))] = 0
    return replace(bank, truth=truth, cells=np.where(absent[..., None, None] & np.isnan(bank.cells), 0, bank.cells))


def closer_looks(corpus: Corpus, head: PatchHead, rows: np.ndarray, tiling: Tiling) -> Iterator[Example]:
    """The closer looks that a scan with this tile head would take of the chosen rows: its own hard cases."""
    bank = corpus.bank(TILE)
    for tile_kind, kind in zip(_TILES, _CLOSER, strict=True):
        views = np.flatnonzero((bank.kinds == tile_kind) & bank.within(rows))
        logits, evidence = predict(head, bank, views)
        frames, starts = np.unique(bank.rows[views, 0], return_index=True)
        for row, start in zip(frames.tolist(), starts, strict=True):
            scene = load_scene(corpus.dataset.samples[row])
            (level,) = tiled_levels(scene, tiling, enlarged=kind == Kind.ENLARGED_CLOSER)
            for output in located_outputs(corpus):
                tile = int(logits[start : start + len(level.corners_xy), output].argmax())
                part = scene.cropped(*tiling.around_peak(level, tile, evidence[start + tile, output], scene.size))
                yield Example(part.resized(tiling.whole.size_wh), kind, (row,), output)


def located_outputs(corpus: Corpus) -> Sequence[int]:
    """The outputs that can be small: signs of fire, which are drawn in, and people, who are pasted in."""
    return [
        index
        for index, name in enumerate(corpus.outputs)
        if index in fire_like_outputs(corpus.outputs) or name == "person"
    ]
