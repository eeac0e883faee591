"""What a network learns from: pictures that are decoded once, or their cached features."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from emberwatch.core.errors import DataError
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure
from emberwatch.data.decoding import decode_all
from emberwatch.data.labelled import Dataset
from emberwatch.media.sources import Shot
from emberwatch.papers.networks.augmentation import PLAIN, Augmentation
from emberwatch.papers.networks.classifier_heads import NON_FIRE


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
    def holds_features(self) -> bool:
        """Whether the store holds a backbone's features, and not pixels."""
        return self.store.ndim == 3

    @property
    def epoch_size(self) -> int:
        """How many views one epoch shows."""
        return len(self) * self.augmentation.variants

    def digests(self) -> list[bytes]:
        """What each row holds, whatever it is called and wherever it lies."""
        return [hashlib.sha256(self.store[row].data).digest() for row in self.rows]

    def by_content(self) -> Self:
        """The rows in an order that says nothing of their folders or names, which could give labels away."""
        return self[np.argsort(self.digests(), kind="stable")]


@dataclass(frozen=True)
class LabelledViews:
    """Views, and their truth as rows × outputs, with NaN for unknown."""

    views: TrainingViews
    truth: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "LabelledViews":
        return LabelledViews(self.views[chosen], self.truth[chosen])


def truth_of(dataset: Dataset, outputs: Sequence[str]) -> np.ndarray:
    """The truth of each sample for each output."""
    columns = [1 - dataset.truth(FIRE) if name == NON_FIRE else dataset.truth(name) for name in outputs]
    return np.stack(columns, axis=1)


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
