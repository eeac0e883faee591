"""What a network learns from: pictures that are decoded once, or their features, in batches."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self, cast

import cv2
import numpy as np
import torch
from torch import Tensor

from emberwatch.core.errors import DataError
from emberwatch.core.labels import FIRE
from emberwatch.core.progress import track
from emberwatch.core.results import Failure, Pixels
from emberwatch.data.decoding import decode_all
from emberwatch.data.labelled import Dataset
from emberwatch.media.resizing import resize
from emberwatch.media.sources import Shot
from emberwatch.papers.networks.classifiers import NON_FIRE
from emberwatch.papers.networks.extractor import VIEW_PX, Backbone
from emberwatch.train.devices import autocast
from emberwatch.train.loop import Step

_FEATURE_BATCH = {"cpu": 8, "cuda": 128}


@dataclass(frozen=True)
class Augmentation:
    """Pictures are kept at `side_px`, and an epoch shows each of their `variants`. Only `random` ones use chance."""

    side_px: int
    variants: int
    apply: Callable[[Pixels, int, np.random.Generator], Pixels]
    random: bool = False


def _crop_and_flip(pixels: Pixels, _: int, rng: np.random.Generator) -> Pixels:
    x, y = rng.integers(len(pixels) - VIEW_PX + 1, size=2)
    crop = pixels[y : y + VIEW_PX, x : x + VIEW_PX]
    return cast(Pixels, cv2.flip(crop, 1)) if rng.random() < 0.5 else crop


def _sixfold(pixels: Pixels, variant: int, _: np.random.Generator) -> Pixels:
    if variant in (1, 2):
        return cast(Pixels, cv2.convertScaleAbs(pixels, alpha=0.8 if variant == 1 else 1.2))
    if variant in (3, 4):
        turn = cv2.getRotationMatrix2D(((VIEW_PX - 1) / 2,) * 2, 10 if variant == 3 else -10, 1)
        return cast(Pixels, cv2.warpAffine(pixels, turn, (VIEW_PX, VIEW_PX), borderMode=cv2.BORDER_REFLECT))
    return cast(Pixels, cv2.flip(pixels, 1)) if variant else pixels


PLAIN = Augmentation(VIEW_PX, 1, _sixfold)
SIXFOLD = Augmentation(VIEW_PX, 6, _sixfold)
"""The original, brightness 0.8 and 1.2, turns of ±10° and a mirror image."""
CROPS = Augmentation(256, 1, _crop_and_flip, random=True)


@dataclass(frozen=True)
class TrainingViews:
    """Some rows of a store of pixels, or of features (rows × variants × channels). It holds no labels."""

    store: np.ndarray
    rows: np.ndarray
    augmentation: Augmentation = PLAIN

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return replace(self, rows=self.rows[chosen])

    @property
    def epoch_size(self) -> int:
        """How many views one epoch shows."""
        return len(self) * self.augmentation.variants

    def draw(self, step: Step, count: int, order: tuple[int, int]) -> tuple[np.ndarray, Tensor]:
        """The step's share of a shuffled epoch, and which rows it shows. `order` seeds the shuffle."""
        epochs, places = np.divmod((step.index * step.ranks + step.rank) * count + np.arange(count), self.epoch_size)
        drawn = [_shuffled(self.epoch_size, (*order, e))[p] for e, p in zip(epochs.tolist(), places, strict=True)]
        variants, chosen = np.divmod(drawn, len(self))
        return chosen, self.varied(chosen, variants, step.rng)

    def varied(self, chosen: np.ndarray, variants: np.ndarray, rng: np.random.Generator) -> Tensor:
        """One variant of each chosen row."""
        if self.store.ndim == 3:
            return torch.from_numpy(self.store[self.rows[chosen], variants])
        pairs = zip(self.rows[chosen], variants.tolist(), strict=True)
        return torch.from_numpy(np.stack([self.augmentation.apply(self.store[r], v, rng) for r, v in pairs]))

    def batches(self, device: torch.device, variant: int = 0) -> Iterable[Tensor]:
        """Every row in order. Variant 0 is the picture as a scan sees it."""
        size = 4096 if self.store.ndim == 3 else _FEATURE_BATCH[device.type]
        for start in range(0, len(self), size):
            chosen = np.arange(start, min(start + size, len(self)))
            if self.store.ndim == 4 and not variant:
                pixels = [resize(self.store[row], (VIEW_PX, VIEW_PX)) for row in self.rows[chosen]]
                yield torch.from_numpy(np.stack(pixels)).to(device)
            else:
                yield self.varied(chosen, np.full(len(chosen), variant), np.random.default_rng(0)).to(device)

    def digests(self) -> list[bytes]:
        """What each row holds, whatever it is called and wherever it lies."""
        return [hashlib.sha256(self.store[row].data).digest() for row in self.rows]

    def by_content(self) -> Self:
        """The rows in an order that says nothing of their folders or names, which could give labels away."""
        return self[np.argsort(self.digests(), kind="stable")]


@dataclass(frozen=True)
class Labelled:
    """Views, and their truth as rows × outputs, with NaN for unknown."""

    views: TrainingViews
    truth: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Labelled":
        return Labelled(self.views[chosen], self.truth[chosen])


@lru_cache(16)
def _shuffled(count: int, seed: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)


def truth_of(dataset: Dataset, outputs: Sequence[str]) -> np.ndarray:
    """The truth of each sample for each output."""
    return np.stack([1 - dataset.truth(FIRE) if name == NON_FIRE else dataset.truth(name) for name in outputs], 1)


def decode_once(shots: Iterable[Shot | Failure], augmentation: Augmentation, folder: Path) -> TrainingViews:
    """Decode to a nameless file in `folder`, which goes when the views do."""
    size_wh = (augmentation.side_px, augmentation.side_px)
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(pixels.tobytes() for pixels in decode_all(shots, size_wh))
        if not file.tell():
            raise DataError("there are no pictures to learn from")
        file.flush()
        store = np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, *size_wh, 3)
    return TrainingViews(store, np.arange(len(store)), augmentation)


@torch.no_grad()
def features_of(backbone: Backbone, views: TrainingViews, device: torch.device) -> TrainingViews:
    """Compute the backbone's features of every variant once. Random crops cannot be kept, and are left out."""
    augmentation = PLAIN if views.augmentation.random else views.augmentation
    store = np.zeros((len(views), augmentation.variants, backbone.channels), np.float32)
    backbone.to(device).eval()
    parts = [np.s_[start : start + 256] for start in range(0, len(views), 256)]
    for part in track(parts, "Computing features"):
        for variant in range(augmentation.variants):
            with autocast(device):
                found = [backbone(pixels).float().cpu() for pixels in views[part].batches(device, variant)]
            store[part, variant] = torch.cat(found).numpy()
    return TrainingViews(store, np.arange(len(store)), augmentation)
