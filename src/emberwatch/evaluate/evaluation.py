"""A model's results beside the truth, and the metrics that follow from them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emberwatch.core.results import Failure, Result
from emberwatch.data.labelled import Dataset
from emberwatch.metrics.classification import Counts, Interval, group_intervals, label_metrics, multilabel_metrics

_Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], Mapping[str, float]]
"""From the truth, the scores and the decisions to metrics by name."""


@dataclass(frozen=True)
class Estimate:
    """A metric with its 95% interval. What is undefined is NaN."""

    value: float
    interval: Interval


@dataclass(frozen=True)
class LabelMetrics:
    """How well one label was found."""

    counts: Counts
    estimates: Mapping[str, Estimate]


@dataclass(frozen=True)
class Evaluation:
    """A model's results beside the truth. `dataset` has the pictures that were read, and the labels that both have."""

    dataset: Dataset
    results: tuple[Result, ...]
    failures: tuple[Failure, ...] = ()

    @property
    def cannot_see(self) -> int:
        """How many pictures the model could not judge."""
        return sum(1 for result in self.results if result.cannot_see)

    @cached_property
    def overall(self) -> Mapping[str, Estimate]:
        """The metrics over all labels."""
        return self._estimate(multilabel_metrics, self.columns())

    @cached_property
    def per_label(self) -> Mapping[str, LabelMetrics]:
        """The metrics of each label."""
        columns = self.columns()
        found = {}
        for index, name in enumerate(self.dataset.labels):
            truth, scores, decided = (array[:, index] for array in columns)
            estimates = self._estimate(label_metrics, (truth, scores, decided))
            found[name] = LabelMetrics(Counts.of(truth, decided), estimates)
        return found

    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth, the scores and the decisions, each as pictures × labels."""
        labels = self.dataset.labels
        truth = np.stack([self.dataset.truth(name) for name in labels], axis=1)
        scores = np.array([[result.scores[name] for name in labels] for result in self.results])
        decided = np.array([[name in result.labels for name in labels] for result in self.results])
        return truth, scores, decided

    def to_record(self) -> dict[str, Any]:
        """The JSON record: one key for each metric, with `intervals` and `per_label`. What is undefined is None."""
        per_label = {name: asdict(found.counts) | _record_of(found.estimates) for name, found in self.per_label.items()}
        return {
            "pictures": len(self.results),
            "labels": list(self.dataset.labels),
            **_record_of(self.overall),
            "per_label": per_label,
            "cannot_see": self.cannot_see,
            "unreadable": [failure.to_record() for failure in self.failures],
        }

    def _estimate(self, measure: _Measure, arrays: Sequence[np.ndarray]) -> dict[str, Estimate]:
        def on_rows(rows: np.ndarray) -> Mapping[str, float]:
            return measure(*(array[rows] for array in arrays))

        intervals = group_intervals(on_rows, [sample.group for sample in self.dataset.samples])
        return {name: Estimate(value, intervals[name]) for name, value in measure(*arrays).items()}


def _record_of(estimates: Mapping[str, Estimate]) -> dict[str, object]:
    values = {name: _defined(estimate.value) for name, estimate in estimates.items()}
    intervals = {name: [_defined(end) for end in estimate.interval] for name, estimate in estimates.items()}
    return {**values, "intervals": intervals}


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 6)
