"""Splitting a dataset for cross-validation."""

import warnings
from collections import Counter

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from emberwatch.core.errors import DataError
from emberwatch.data.labelled import Dataset, Sample


def assign_folds(dataset: Dataset, count: int, seed: int = 0) -> np.ndarray:
    """Each sample's fold. No group is split, and folds are alike in domains and label sets."""
    groups = [sample.group for sample in dataset.samples]
    if len(set(groups)) < count:
        raise DataError(f"{count} folds need at least {count} groups of pictures, and there are {len(set(groups))}")
    strata = [_stratum(sample) for sample in dataset.samples]
    if max(Counter(strata).values()) < count:  # scikit-learn needs one stratum that can reach every fold.
        strata = [""] * len(strata)
    folds = np.zeros(len(groups), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A rare label set cannot reach every fold.
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        for fold, (_, rows) in enumerate(splitter.split(folds, strata, groups)):
            folds[rows] = fold
    return folds


def _stratum(sample: Sample) -> str:
    shown = sorted(name for name, value in sample.labels.items() if value)
    return f"{sample.domain} {shown}"
