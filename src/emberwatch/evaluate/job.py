"""Scoring a model against labelled pictures, with the detector that a scan uses."""

from dataclasses import replace
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.core.progress import track
from emberwatch.core.results import Failure
from emberwatch.data.decoding import shots_of
from emberwatch.data.labelled import Dataset
from emberwatch.data.loading import load_dataset
from emberwatch.evaluate.evaluation import Evaluation
from emberwatch.evaluate.report import findings_of
from emberwatch.media.files import PathLike
from emberwatch.models.detail import DEFAULT_DETAIL, Detail, parse_detail
from emberwatch.models.model import Model, ModelLike, load_model
from emberwatch.report.findings import write_findings


def evaluate(
    data: PathLike | Dataset,
    *,
    model: ModelLike = None,
    split: str | None = None,
    detail: Detail = DEFAULT_DETAIL,
    out: PathLike | None = None,
) -> Evaluation:
    """Score a model on labelled pictures, over the labels that both have.

    Args:
        data: The pictures, as `load_dataset` takes them.
        model: A model's folder, or an open model. By default, the bundled one.
        split: `train`, `val`, `test` or `all`. By default `test`, or `all` if the data has no test pictures.
        detail: How finely to search each picture, as for `scan`.
        out: A folder for `report.html`, which adds curves and the worst mistakes as pictures.

    Returns:
        The metrics, `overall` and `per_label`, each with a `value` and a 95% `interval`. `to_record()` gives the
        command's JSON. Pictures that could not be read are not scored, and are in `failures`.

    Raises:
        EmberwatchError: If the data cannot be used, or shares no label with the model.

    Example:
        >>> evaluation = emberwatch.evaluate("data/labels.csv", out="evaluation")
        >>> recall = evaluation.per_label["fire"].estimates["recall"]
        >>> print(recall.value, recall.interval)
    """
    detail = parse_detail(detail)
    dataset = _rows_of_split(load_dataset(data), split)
    opened = load_model(model)
    shared = tuple(name for name in opened.labels if any(name in sample.labels for sample in dataset.samples))
    if not shared:
        raise DataError(f"the data has the labels {list(dataset.labels)}, and the model has {list(opened.labels)}")
    evaluation = _scan(replace(dataset, labels=shared), opened, detail)
    if out is not None:
        write_findings(findings_of(evaluation, opened, detail), Path(out))
    return evaluation


def _rows_of_split(dataset: Dataset, split: str | None) -> Dataset:
    if not split:
        has_test = any(sample.split == "test" for sample in dataset.samples)
        split = "test" if has_test else "all"
    chosen = dataset.where(lambda sample: split in (sample.split, "all"))
    if not chosen.samples:
        raise DataError(f"there are no pictures in the split {split!r}")
    return chosen


def _scan(dataset: Dataset, model: Model, detail: Detail) -> Evaluation:
    samples = []
    results = []
    failures = []
    detections = model.detector.detect(track(shots_of(dataset), "Scanning"), detail)
    for sample, seen in zip(dataset.samples, detections, strict=True):
        if isinstance(seen, Failure):
            failures.append(seen)
        else:
            samples.append(sample)
            results.append(replace(seen.result, heatmaps={}))  # They would fill the memory on a large dataset.
    if not results:
        raise DataError(f"no picture could be read; the first is {failures[0].source}: {failures[0].error}")
    return Evaluation(replace(dataset, samples=tuple(samples)), tuple(results), tuple(failures))
