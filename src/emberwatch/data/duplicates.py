"""Finding pictures that are copies of others: resized, saved again, mirrored, or the next frame of a clip."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from emberwatch.data.decoding import decode_all, shot_of
from emberwatch.data.labelled import Dataset, Sample

_SIDE_PX = 64
_FREQUENCIES = 16
_BITS = _FREQUENCIES**2
_COMPARED_AT_ONCE = 512
_ALIKE = 0.4
"""The agreement of two fingerprints, from -1 to 1. Unrelated pictures are at 0 ± 0.06; a slight crop is near 0.5."""


def fingerprints(samples: Sequence[Sample]) -> np.ndarray:
    """The signs of each picture's lowest spatial frequencies."""
    signs = []
    for pixels in decode_all(map(shot_of, samples), (_SIDE_PX, _SIDE_PX), oversampling=2):
        spectrum = cv2.dct(pixels.mean(axis=2, dtype=np.float32))
        lowest = spectrum[:_FREQUENCIES, :_FREQUENCIES]
        signs.append(np.sign(lowest.round(2)))
    return np.array(signs, np.float32).reshape(-1, _FREQUENCIES, _FREQUENCIES)


def has_copy(prints: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which fingerprints match one of the others."""
    # Mirroring a picture changes the sign of every odd horizontal frequency.
    mirrored = others * (-1.0) ** np.arange(_FREQUENCIES, dtype=np.float32)
    known = np.concatenate([others, mirrored]).reshape(-1, _BITS)
    batches = np.array_split(prints.reshape(-1, _BITS), len(prints) // _COMPARED_AT_ONCE + 1)
    best_agreement = np.concatenate([(batch @ known.T).max(axis=1, initial=0) for batch in batches]) / _BITS
    return best_agreement >= _ALIKE


def without_copies(source: Dataset, target: Dataset) -> Dataset:
    """The source, less its near-duplicates of the target's pictures."""
    copied = has_copy(fingerprints(source.samples), fingerprints(target.samples))
    return replace(source, samples=tuple(compress(source.samples, ~copied)))
