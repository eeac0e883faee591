"""Batches of views, from PyTorch's `DataLoader`: shuffled for training, and in order for everything else."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from emberwatch.core.progress import track
from emberwatch.media.resizing import resize
from emberwatch.papers.networks.augmentation import VARIANTS, random_crop
from emberwatch.papers.networks.feature_extractor import VIEW_PX, Backbone
from emberwatch.papers.networks.views import TrainingViews
from emberwatch.train.devices import autocast
from emberwatch.train.loop import Step

_PICTURES_AT_ONCE = {"cpu": 8, "cuda": 128}
_FEATURES_AT_ONCE = 4096
_ROWS_BETWEEN_REPORTS = 256


class _Epoch(data.Dataset[tuple[np.ndarray, np.ndarray]]):
    """Every row in its first variant, then every row in its second, and so on.

    It is read a batch at a time, so that cached features cost one look-up and not one for each row.
    """

    def __init__(self, views: TrainingViews, side_px: int) -> None:
        self._views = views
        self._size_wh = (side_px, side_px)

    def __getitem__(self, indices: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Which rows these are, and their pixels or features."""
        views = self._views
        variants, rows = np.divmod(indices, len(views))
        if views.holds_features:
            return rows, views.store[views.rows[rows], variants]
        pictures = [resize(views.store[row], self._size_wh) for row in views.rows[rows]]
        varied = [VARIANTS[variant](pixels) for variant, pixels in zip(variants, pictures, strict=True)]
        return rows, np.stack(varied)


def _load(epoch: _Epoch, batches: Iterable[list[int]]) -> Iterator[list[Tensor]]:
    # Without a generator of its own, a loader that starts takes a number from the one that dropout uses.
    return iter(data.DataLoader(epoch, batch_size=None, sampler=batches, generator=torch.Generator()))


class ShuffledBatches:
    """Training batches, from one shuffled epoch after another.

    The processes share one order, and take its batches in turn. A batch depends on nothing but the
    seed and the step, so a resumed run gets those of an unbroken one.
    """

    def __init__(self, views: TrainingViews, batch_size: int, seed: tuple[int, ...]) -> None:
        self._views = views
        self._batch_size = batch_size
        self._seed = seed
        self._loader: Iterator[list[Tensor]] | None = None

    def take(self, step: Step) -> tuple[np.ndarray, Tensor]:
        """The rows that a step shows, and their pixels or features. Steps must follow each other."""
        if self._loader is None:
            self._loader = self._load_from(step)
        rows, inputs = next(self._loader)
        if self._views.augmentation.random_crops:
            crops = [random_crop(pixels, step.rng) for pixels in inputs.numpy()]
            inputs = torch.from_numpy(np.stack(crops))
        return rows.numpy(), inputs

    def _load_from(self, first: Step) -> Iterator[list[Tensor]]:
        batches = data.BatchSampler(self._shuffled_indices(), self._batch_size, drop_last=False)
        own_batches = itertools.islice(batches, first.index * first.ranks + first.rank, None, first.ranks)
        return _load(_Epoch(self._views, self._views.augmentation.side_px), own_batches)

    def _shuffled_indices(self) -> Iterator[int]:
        for epoch in itertools.count():
            rng = np.random.default_rng((*self._seed, epoch))
            yield from rng.permutation(self._views.epoch_size).tolist()


def batches_in_order(views: TrainingViews, device: torch.device, variant: int = 0) -> Iterator[Tensor]:
    """Every row once. Variant 0 is the picture as a scan sees it."""
    batch_size = _FEATURES_AT_ONCE if views.holds_features else _PICTURES_AT_ONCE[device.type]
    indices = range(variant * len(views), (variant + 1) * len(views))
    for _, inputs in _load(_Epoch(views, VIEW_PX), data.BatchSampler(indices, batch_size, drop_last=False)):
        yield inputs.to(device)


@torch.no_grad()
def features_of(backbone: Backbone, views: TrainingViews, device: torch.device) -> TrainingViews:
    """Compute the backbone's features of every variant once."""
    augmentation = views.augmentation.cacheable
    store = np.zeros((len(views), augmentation.variants, backbone.channels), np.float32)
    backbone.to(device).eval()
    for start in track(range(0, len(views), _ROWS_BETWEEN_REPORTS), "Computing features"):
        part = slice(start, start + _ROWS_BETWEEN_REPORTS)
        for variant in range(augmentation.variants):
            with autocast(device):
                features = [backbone(pixels).float().cpu() for pixels in batches_in_order(views[part], device, variant)]
            store[part, variant] = torch.cat(features).numpy()
    return TrainingViews(store, np.arange(len(store)), augmentation)
