"""Multilabel metrics. Arrays are pictures × labels; a NaN in the truth is unknown and is left out.

PC, RC and F1C average over labels, and PO, RO and F1O over all decisions, as in equations 2 to 9
of "Multilabel Image Classification with Deep Transfer Learning for Decision Support on Wildfire
Response". A precision, recall or F1 with nothing to divide by is 0, as in scikit-learn.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Interval = tuple[float, float]
METRIC_NAMES = {
    "pc": "PC",
    "rc": "RC",
    "f1c": "F1C",
    "po": "PO",
    "ro": "RO",
    "f1o": "F1O",
    "map": "mAP",
    "hamming_loss": "Hamming loss",
}


@dataclass(frozen=True)
class Counts:
    """The four outcomes of yes-or-no decisions."""

    hits: int
    misses: int
    false_alarms: int
    quiet: int

    @classmethod
    def of(cls, truth: np.ndarray, decided: np.ndarray) -> "Counts":
        """Count decisions against the truth."""
        present = truth == 1
        absent = truth == 0
        return cls(
            hits=int(np.sum(present & decided)),
            misses=int(np.sum(present & ~decided)),
            false_alarms=int(np.sum(absent & decided)),
            quiet=int(np.sum(absent & ~decided)),
        )

    @property
    def positives(self) -> int:
        """How many decisions should have been yes."""
        return self.hits + self.misses

    @property
    def negatives(self) -> int:
        """How many should have been no."""
        return self.false_alarms + self.quiet

    def metrics(self) -> dict[str, float]:
        """The rates. Those that need a class that is missing are NaN."""
        alarms = self.hits + self.false_alarms
        hit_rate = _ratio(self.hits, self.positives, math.nan)
        false_alarm_rate = _ratio(self.false_alarms, self.negatives, math.nan)
        return {
            "precision": _ratio(self.hits, alarms),
            "recall": _ratio(self.hits, self.positives),
            "f1": _ratio(2 * self.hits, alarms + self.positives),
            "accuracy": _ratio(self.hits + self.quiet, self.positives + self.negatives, math.nan),
            "false_alarm_rate": false_alarm_rate,
            "balanced_accuracy": (hit_rate + 1 - false_alarm_rate) / 2,
        }


def ranking_counts(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hits and false alarms at each distinct threshold, from above the highest score down."""
    known = ~np.isnan(truth)
    order = np.argsort(-scores[known], kind="stable")
    ranked_truth = truth[known][order]
    ranked_scores = scores[known][order]
    last_of_ties = np.flatnonzero(np.diff(ranked_scores, append=-np.inf))
    hits = np.cumsum(ranked_truth, dtype=float)[last_of_ties]
    false_alarms = last_of_ties + 1 - hits
    return np.append(0, hits), np.append(0, false_alarms)


def average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """The area under the precision-recall steps; 0 with no positives."""
    hits, false_alarms = ranking_counts(truth, scores)
    precision = hits[1:] / (hits[1:] + false_alarms[1:])
    new_hits = np.diff(hits)
    return _ratio(float(np.sum(new_hits * precision)), hits[-1])


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve; NaN unless both classes are there."""
    hits, false_alarms = ranking_counts(truth, scores)
    return _ratio(float(np.trapezoid(hits, false_alarms)), hits[-1] * false_alarms[-1], math.nan)


def label_metrics(truth: np.ndarray, scores: np.ndarray, decided: np.ndarray) -> dict[str, float]:
    """Every metric of one label."""
    ranked = {"average_precision": average_precision(truth, scores), "roc_auc": roc_auc(truth, scores)}
    return Counts.of(truth, decided).metrics() | ranked


def multilabel_metrics(truth: np.ndarray, scores: np.ndarray, decided: np.ndarray) -> dict[str, float]:
    """The metrics over all labels. `f1c` is the harmonic mean of `pc` and `rc`; `mean_f1` is the mean of each F1."""
    each = [Counts.of(*columns).metrics() for columns in zip(truth.T, decided.T, strict=True)]
    average_precisions = [average_precision(*columns) for columns in zip(truth.T, scores.T, strict=True)]
    pc = float(np.mean([label["precision"] for label in each]))
    rc = float(np.mean([label["recall"] for label in each]))
    overall = Counts.of(truth, decided).metrics()
    return {
        "pc": pc,
        "rc": rc,
        "f1c": _ratio(2 * pc * rc, pc + rc),
        "mean_f1": float(np.mean([label["f1"] for label in each])),
        "po": overall["precision"],
        "ro": overall["recall"],
        "f1o": overall["f1"],
        "map": float(np.mean(average_precisions)),
        "hamming_loss": 1 - overall["accuracy"],
    }


def group_intervals(
    measure: Callable[[np.ndarray], Mapping[str, float]], groups: Sequence[str], *, draws: int = 500, seed: int = 0
) -> dict[str, Interval]:
    """95% intervals of what `measure` finds on some rows, from redrawing whole groups."""
    names, group_of = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(seed)
    rows = np.arange(len(groups))
    found = []
    for _ in range(draws):
        drawn = rng.integers(len(names), size=len(names))
        times_drawn = np.bincount(drawn, minlength=len(names))
        found.append(measure(np.repeat(rows, times_drawn[group_of])))
    intervals = {}
    for name in found[0]:
        values = [draw[name] for draw in found if not math.isnan(draw[name])]
        if values and len(names) > 1:
            low, high = np.quantile(values, (0.025, 0.975))
            intervals[name] = (float(low), float(high))
        else:
            intervals[name] = (math.nan, math.nan)
    return intervals


def _ratio(part: float, whole: float, otherwise: float = 0.0) -> float:
    return float(part / whole) if whole else otherwise
