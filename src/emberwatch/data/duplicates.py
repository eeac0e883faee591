"""Finding pictures that are copies of others: resized, saved again, mirrored, or the next frame of a clip."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from emberwatch.core.errors import DataError, MediaError
from emberwatch.data.labelled import Dataset, Sample
from emberwatch.media.pictures import read_picture
from emberwatch.media.resizing import resize

_SIDE, _FREQUENCIES = 64, 16
_ALIKE = 0.4
"""The agreement of two fingerprints, from -1 to 1. Unrelated pictures are at 0 ± 0.06; a slight crop is near 0.5."""


def fingerprints(samples: Sequence[Sample]) -> np.ndarray:
    """The signs of each picture's lowest spatial frequencies."""

    def fingerprint(sample: Sample) -> np.ndarray:
        try:
            pixels = read_picture(sample.path, lambda _: (2 * _SIDE, 2 * _SIDE)).pixels
        except MediaError as error:
            raise DataError(f"{sample.path}: {error}") from error
        spectrum = cv2.dct(resize(pixels, (_SIDE, _SIDE)).mean(axis=2, dtype=np.float32))
        return np.sign(spectrum[:_FREQUENCIES, :_FREQUENCIES].round(2))

    with ThreadPoolExecutor(4) as pool:
        return np.array(list(pool.map(fingerprint, samples)), np.float32).reshape(-1, _FREQUENCIES, _FREQUENCIES)


def has_copy(prints: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which fingerprints match one of the others."""
    mirrored = others * (-1.0) ** np.arange(_FREQUENCIES, dtype=np.float32)
    known = np.concatenate([others, mirrored]).reshape(-1, _FREQUENCIES**2).T
    parts = np.array_split(prints.reshape(-1, _FREQUENCIES**2), len(prints) // 512 + 1)
    return np.concatenate([(part @ known).max(axis=1, initial=0) for part in parts]) >= _ALIKE * _FREQUENCIES**2


def without_copies(source: Dataset, target: Dataset) -> Dataset:
    """The source, less its near-duplicates of the target's pictures."""
    copied = has_copy(fingerprints(source.samples), fingerprints(target.samples))
    return Dataset(source.labels, tuple(s for s, copy in zip(source.samples, copied, strict=True) if not copy))
