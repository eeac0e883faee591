"""The report of an evaluation: metrics, label counts, curves, folds and the worst mistakes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from emberwatch.core.findings import Findings, Section
from emberwatch.core.results import Result
from emberwatch.media.pictures import read_picture
from emberwatch.media.resizing import fit_within
from emberwatch.metrics.classification import METRIC_NAMES, multilabel_metrics, ranking_counts
from emberwatch.models.detail import Detail
from emberwatch.models.model import Model
from emberwatch.report.annotation import annotate
from emberwatch.report.pages import thumbnail
from emberwatch.scan.job import scan

if TYPE_CHECKING:
    from emberwatch.evaluate.job import Evaluation

_MISTAKES, _PARTS, _PICTURE_PX = 24, 10, 480
_PER_LABEL = ("recall", "false_alarm_rate", "f1", "average_precision", "roc_auc")


def metric_sections(record: Mapping[str, Any]) -> list[Section]:
    """The tables of `Evaluation.to_record`."""

    def cell(metrics: Mapping[str, Any], name: str) -> str:
        value, (low, high) = metrics[name], metrics["intervals"][name]
        return "-" if value is None else f"{value:.3f}" + ("" if low is None else f" ({low:.3f}-{high:.3f})")

    overall = [[name, cell(record, name)] for name in record["intervals"]]
    each = [
        [label, str(found["hits"] + found["misses"]), str(found["false_alarms"] + found["quiet"])]
        + [cell(found, name) for name in _PER_LABEL]
        for label, found in record["per_label"].items()
    ]
    note = "In brackets are 95% intervals, from redrawing whole groups."
    return [
        Section(f"{record['pictures']} pictures", note, [["metric", "value"], *overall]),
        Section("Each label", table=[["label", "present", "absent", *_PER_LABEL], *each]),
    ]


def folds_section(folds: Sequence[Mapping[str, float]], title: str, note: str = "") -> Section:
    """The metrics of several folds, as a table and box plots."""
    from emberwatch.report import charts

    values = {name: [fold[key] for fold in folds] for key, name in METRIC_NAMES.items()}
    rows = [[name, f"{np.mean(found):.4f}", f"{np.std(found, ddof=1):.4f}"] for name, found in values.items()]
    loss = {"Hamming loss": values.pop("Hamming loss")}
    figures = [(charts.boxes(values, "score"), "Higher is better"), (charts.boxes(loss, "loss"), "Lower is better")]
    return Section(title, note, [["Metric", "Mean", "Standard deviation"], *rows], figures)


def findings_of(evaluation: "Evaluation", model: Model, detail: Detail) -> Findings:
    """The whole report."""
    from emberwatch.report import charts

    (truth, scores, decided), labels, training = evaluation.columns(), evaluation.dataset.labels, model.training()
    counts = {"present": (truth == 1).sum(0), "absent": (truth == 0).sum(0), "unknown": np.isnan(truth).sum(0)}
    figures = [(charts.bars(counts, labels, "pictures"), "Label distribution")]
    ranked = {name: ranking_counts(truth[:, column], scores[:, column]) for column, name in enumerate(labels)}
    curves = {
        name: np.stack([wrong / wrong[-1], hits / hits[-1]], 1)
        for name, (hits, wrong) in ranked.items()
        if hits[-1] and wrong[-1]
    }
    if curves:
        figures.append((charts.lines(curves, "false-alarm rate", "recall"), "ROC curves"))
    if training["curves"]:
        figures.append((charts.lines(training["curves"], "step", "loss"), "Learning curves"))
    note = "" if training["curves"] else "This model keeps no learning curves."
    sections = [*metric_sections(evaluation.to_record()), Section("Labels and curves", note, figures=figures)]
    groups = np.unique([sample.group for sample in evaluation.dataset.samples], return_inverse=True)[1]
    parts = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _PARTS
    if training["folds"]:
        note = "From when the model was trained: each fold is scored by a network that never saw it."
        sections.append(folds_section(training["folds"], f"{len(training['folds'])}-fold cross-validation", note))
    elif parts.max():
        folds = [multilabel_metrics(*(a[parts == part] for a in (truth, scores, decided))) for part in np.unique(parts)]
        note = "The model has no record of cross-validation, so this is its spread over folds of these pictures."
        sections.append(folds_section(folds, f"{len(folds)} folds by group", note))
    sections.append(_mistakes(evaluation, model, detail))
    if evaluation.failures:
        rows = [[failure.source, failure.error] for failure in evaluation.failures]
        sections.append(Section("Not scored", table=[["Picture", "Why"], *rows]))
    return Findings(f"Evaluation of {model.spec.name}", sections)


def _mistakes(evaluation: "Evaluation", model: Model, detail: Detail) -> Section:
    truth, scores, decided = evaluation.columns()
    errors = np.where(~np.isnan(truth) & (truth != decided), np.abs(truth - scores), 0)
    rows = [row for row in np.argsort(-errors.max(axis=1), kind="stable")[:_MISTAKES].tolist() if errors[row].any()]
    paths, figures = [evaluation.dataset.samples[row].path for row in rows], []
    for row, path, result in zip(rows, paths, scan(paths, model=model, detail=detail), strict=True):
        if isinstance(result, Result):
            pixels = read_picture(path, partial(fit_within, longest_px=_PICTURE_PX)).pixels
            wrongs = [
                f"{'missed' if truth[row, column] else 'false'} {name} ({scores[row, column]:.2f})"
                for column, name in enumerate(evaluation.dataset.labels)
                if errors[row, column]
            ]
            picture = thumbnail(annotate(pixels, result, longest_px=_PICTURE_PX))
            figures.append((picture, f"{', '.join(wrongs)}: {path.name}"))
    note = f"{np.count_nonzero(errors.any(axis=1))} pictures have a mistake. A wrong label in the data shows here too."
    return Section("The worst mistakes", note, figures=figures, gallery=True)
