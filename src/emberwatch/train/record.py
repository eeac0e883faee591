"""What a model keeps of its training, for the report of `evaluate`."""

import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from emberwatch.metrics.classification import multilabel_metrics
from emberwatch.models.model import TRAINING
from emberwatch.train.loop import History

_CURVE_POINTS = 100


def fold_metrics(truth: np.ndarray, scores: np.ndarray, folds: np.ndarray) -> list[dict[str, float]]:
    """The metrics of each fold, from scores by networks that never saw it."""
    parts = [folds == fold for fold in np.unique(folds)]
    return [multilabel_metrics(truth[rows], scores[rows], scores[rows] >= 0.5) for rows in parts]


def learning_curves(history: History) -> dict[str, list[tuple[int, float]]]:
    """Each term's steps and values, averaged down to about a hundred points."""
    points: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for step, terms in enumerate(history, start=1):
        for name, value in terms.items():
            points[name].append((step, value))
    curves = {}
    for name, curve in points.items():
        parts = np.array_split(np.array(curve), min(len(curve), _CURVE_POINTS))
        curves[name] = [(int(part[-1, 0]), round(float(part[:, 1].mean()), 5)) for part in parts]
    return curves


def training_record(history: History, folds: Sequence[dict[str, float]]) -> dict[str, bytes]:
    """The file, by its name."""
    return {TRAINING: json.dumps({"curves": learning_curves(history), "folds": folds}).encode()}
