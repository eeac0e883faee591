"""Scoring a model against labelled pictures, through the same path as a scan."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from emberwatch.core.errors import DataError
from emberwatch.core.progress import track
from emberwatch.core.results import Failure, Result
from emberwatch.data.labelled import Dataset
from emberwatch.data.loading import load_dataset
from emberwatch.evaluate.report import findings_of
from emberwatch.media.files import PathLike
from emberwatch.metrics.classification import Counts, group_intervals, label_metrics, multilabel_metrics
from emberwatch.models.detail import DEFAULT_DETAIL, Detail
from emberwatch.models.model import ModelLike, load_model
from emberwatch.report.findings import write_findings
from emberwatch.scan.job import scan


@dataclass(frozen=True)
class Evaluation:
    """A model's results beside the truth. `dataset` has the pictures that were read, and the labels that both have."""

    dataset: Dataset
    results: tuple[Result, ...]
    failures: tuple[Failure, ...] = ()

    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth, the scores and the decisions, each as pictures × labels."""
        labels = self.dataset.labels
        return (
            np.stack([self.dataset.truth(name) for name in labels], axis=1),
            np.array([[result.scores[name] for name in labels] for result in self.results]),
            np.array([[name in result.labels for name in labels] for result in self.results]),
        )

    def to_record(self) -> dict[str, Any]:
        """One key for each metric, with `intervals` and `per_label`. A metric that is undefined is None."""
        columns, groups = self.columns(), [sample.group for sample in self.dataset.samples]

        def measured(metrics: Any, *arrays: np.ndarray) -> dict[str, Any]:
            intervals = group_intervals(lambda rows: metrics(*(array[rows] for array in arrays)), groups)
            return {name: _defined(value) for name, value in metrics(*arrays).items()} | {
                "intervals": {name: [_defined(end) for end in ends] for name, ends in intervals.items()}
            }

        per_label = {}
        for index, name in enumerate(self.dataset.labels):
            truth, scores, decided = (column[:, index] for column in columns)
            per_label[name] = asdict(Counts.of(truth, decided)) | measured(label_metrics, truth, scores, decided)
        return {
            "pictures": len(self.results),
            "labels": list(self.dataset.labels),
            **measured(multilabel_metrics, *columns),
            "per_label": per_label,
            "cannot_see": sum(bool(result.cannot_see) for result in self.results),
            "unreadable": [failure.to_record() for failure in self.failures],
        }


def evaluate(
    data: PathLike | Dataset,
    *,
    model: ModelLike = None,
    split: str | None = None,
    detail: Detail = DEFAULT_DETAIL,
    out: PathLike | None = None,
) -> Evaluation:
    """Scan labelled pictures. `split` is train, val, test or all; by default test, if the data has any.

    With `out`, `report.html` is written to that folder.
    """
    dataset, opened = load_dataset(data), load_model(model)
    split = split or ("test" if any(sample.split == "test" for sample in dataset.samples) else "all")
    dataset = dataset.where(lambda sample: split in (sample.split, "all"))
    if not dataset.samples:
        raise DataError(f"there are no pictures in the split {split!r}")
    labels = tuple(name for name in opened.labels if any(name in sample.labels for sample in dataset.samples))
    if not labels:
        raise DataError(f"the data has the labels {list(dataset.labels)}, and the model has {list(opened.labels)}")
    samples, results, failures = [], [], []
    scanned = scan((sample.path for sample in track(dataset.samples, "Scanning")), model=opened, detail=detail)
    for sample, result in zip(dataset.samples, scanned, strict=True):
        if isinstance(result, Failure):
            failures.append(result)
        else:
            samples.append(sample)
            results.append(replace(result, heatmaps={}))
    if not results:
        raise DataError(f"no picture could be read; the first is {failures[0].source}: {failures[0].error}")
    evaluation = Evaluation(Dataset(labels, tuple(samples)), tuple(results), tuple(failures))
    if out is not None:
        write_findings(findings_of(evaluation, opened, detail), Path(out))
    return evaluation


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 6)
