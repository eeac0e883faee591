"""A model's compact memory of its source data: a few thousand labelled features for each branch."""

from collections.abc import Mapping

import numpy as np

from emberwatch.core.errors import ModelError
from emberwatch.models.model import MEMORY, Model, pack_branches, unpack_branches
from emberwatch.models.points import Points


def pack_memory(memory: Mapping[int, Points]) -> bytes:
    """The memory's file. Only a feature's direction is used, so each takes a byte for each channel."""

    def as_bytes(features: np.ndarray) -> np.ndarray:
        scale = 127 / np.maximum(np.abs(features).max(axis=1, keepdims=True), 1e-6)
        return np.asarray(np.rint(features * scale), np.int8)

    return pack_branches(
        {
            branch: {
                "features": as_bytes(points.features),
                "logits": points.logits.astype(np.float32),
                "fire": points.fire,
            }
            for branch, points in memory.items()
        }
    )


def load_memory(model: Model) -> dict[int, Points]:
    """A model's memory, by branch."""
    if MEMORY not in model.spec.sha256:
        raise ModelError(f"{model.folder} has no memory of pictures with and without fire, so it cannot be adapted")
    return {
        branch: Points(arrays["features"].astype(np.float32), arrays["logits"], arrays["fire"])
        for branch, arrays in unpack_branches(model.read(MEMORY)).items()
    }
