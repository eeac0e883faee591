"""Splitting a dataset for cross-validation."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from emberwatch.core.errors import DataError
from emberwatch.data.labelled import Dataset


def assign_folds(dataset: Dataset, count: int, seed: int = 0) -> np.ndarray:
    """Each sample's fold. No group is split, and folds are alike in domains and label sets."""
    groups = [sample.group for sample in dataset.samples]
    if len(set(groups)) < count:
        raise DataError(f"{count} folds need at least {count} groups of pictures, and there are {len(set(groups))}")
    strata = [f"{s.domain} {sorted(name for name, value in s.labels.items() if value)}" for s in dataset.samples]
    if np.unique(strata, return_counts=True)[1].max() < count:
        strata = [""] * len(strata)
    folds = np.zeros(len(groups), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A rare label set cannot reach every fold.
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        for fold, (_, rows) in enumerate(splitter.split(folds, strata, groups)):
            folds[rows] = fold
    return folds
