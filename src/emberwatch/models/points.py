"""The features that adaptation learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emberwatch.models.adapter import Adapter


@dataclass(frozen=True)
class Points:
    """Places in pictures: their features, their raw logits for each output, and whether each shows fire."""

    features: np.ndarray
    logits: np.ndarray
    fire: np.ndarray

    def __len__(self) -> int:
        return len(self.fire)

    def __getitem__(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.features[rows], self.logits[rows], self.fire[rows])

    @classmethod
    def stack(cls, parts: Sequence["Points"]) -> "Points":
        """All the parts' points, in order."""
        return cls(
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.logits for part in parts]),
            np.concatenate([part.fire for part in parts]),
        )

    def labelled(self, *, fire: bool) -> "Points":
        """The same points, all with one truth."""
        return replace(self, fire=np.full(len(self), fire))

    def corrected(self, adapter: Adapter | None) -> "Points":
        """The points with the logits that they have once the adapter is added."""
        if adapter is None:
            return self
        return replace(self, logits=self.logits + adapter.shift(self.features))
