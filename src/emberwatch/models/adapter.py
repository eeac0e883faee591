"""A site's correction to a model's evidence."""

from dataclasses import dataclass

import numpy as np

from emberwatch.core.results import Floats


@dataclass(frozen=True)
class Adapter:
    """Adds `weights` to the evidence of whatever resembles the `prototypes`, and leaves the rest alone.

    Prototypes are features of unit length; `sharpness` says how fast each one's effect fades with
    the cosine distance from it.
    """

    prototypes: Floats
    sharpness: Floats
    weights: Floats

    def likeness(self, features: Floats) -> Floats:
        """How much each row of features resembles each prototype, from 0 to 1."""
        likeness: Floats = np.exp(self.sharpness * (unit_length(features) @ self.prototypes.T - 1))
        return likeness

    def shift(self, features: Floats) -> Floats:
        """What each row of features gains, for each output."""
        return self.likeness(features) @ self.weights

    def joined(self, other: "Adapter | None") -> "Adapter":
        """Both corrections in one."""
        if other is None:
            return self
        return Adapter(
            np.concatenate([other.prototypes, self.prototypes]),
            np.concatenate([other.sharpness, self.sharpness]),
            np.concatenate([other.weights, self.weights]),
        )


def unit_length(features: Floats) -> Floats:
    """Each row scaled to length 1."""
    scaled: Floats = features / np.maximum(np.linalg.norm(features, axis=-1, keepdims=True), 1e-6)
    return scaled
