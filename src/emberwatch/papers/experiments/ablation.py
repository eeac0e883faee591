"""The multilabel paper's ablation of transfer learning and augmentation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch.nn import functional

from emberwatch.core.findings import Findings, Section
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Pixels
from emberwatch.data.folds import assign_folds
from emberwatch.media.resizing import resize
from emberwatch.models.regions import find_cam_regions
from emberwatch.papers.experiments.cache import ExperimentCache, Outcome
from emberwatch.papers.experiments.multilabel_fold import fit_fold
from emberwatch.papers.experiments.table_text import PAPERS_DATA_IS_PRIVATE, training_note
from emberwatch.papers.networks.classifier_heads import NON_FIRE, ClassifierHead
from emberwatch.papers.networks.feature_extractor import Backbone
from emberwatch.papers.networks.gradcam import GradCam
from emberwatch.papers.networks.recipe import network_outputs
from emberwatch.papers.networks.settings import Settings
from emberwatch.papers.networks.views import truth_of
from emberwatch.report import charts
from emberwatch.report.annotation import colour_of, tint
from emberwatch.report.pages import thumbnail
from emberwatch.train.record import fold_metrics

_STRATEGIES = {
    "Transfer learning and augmentation": (True, True),
    "Transfer learning": (True, False),
    "Augmentation": (False, True),
    "Neither": (False, False),
}
"""Whether each starts from pretrained weights, and whether it augments."""
_METRICS = {"F1C": "f1c", "F1O": "f1o", "mAP": "map", "Hamming loss": "hamming_loss"}
_SHOWN_WH = (448, 448)
_HEATMAP_PX = 56


def ablation(cache: ExperimentCache, settings: Settings, folds: int) -> Findings:
    """Train with and without each of transfer learning and augmentation, and score one held-out fold."""
    outputs = network_outputs(cache.dataset, multilabel=True)
    held = assign_folds(cache.dataset, folds) == 0
    truth = truth_of(cache.dataset, outputs)[held]
    examples = _example_rows(outputs, truth, np.flatnonzero(held))

    table = [["Strategies", *_METRICS]]
    curves = {}
    heatmaps = []
    for name, (pretrained, augment) in _STRATEGIES.items():
        strategy = replace(settings, pretrained=pretrained, augment=augment)
        run = partial(_run_strategy, cache, strategy, held, examples)
        outcome = cache.once(f"{name}, fold 1 of {folds}", strategy, run)
        (metrics,) = fold_metrics(truth, np.array(outcome["scores"]), np.zeros(len(truth)))
        table.append([name, *(f"{metrics[key]:.4f}" for key in _METRICS.values())])
        curves[name] = outcome["curves"]["label"]
        heatmaps.append([(picture, f"{name}: {caption}") for picture, caption in outcome["heatmaps"]])

    note = f"{settings.backbone}, on {len(truth)} held-out pictures. {training_note(settings)} {PAPERS_DATA_IS_PRIVATE}"
    figure = (charts.lines(curves, "step", "training loss"), "Learning curves")
    by_label = [heatmap for of_label in zip(*heatmaps, strict=True) for heatmap in of_label]
    return Findings(
        "Transfer learning and augmentation",
        [Section("Ablation", note, table, [figure]), Section("Grad-CAM", figures=by_label, gallery=True)],
    )


def _example_rows(outputs: Sequence[str], truth: np.ndarray, rows: np.ndarray) -> dict[str, int]:
    """For each label, the first of the rows that shows it. Fire gets an example only if it is the only label."""
    labels = [label for label in outputs if label not in (FIRE, NON_FIRE)] or [FIRE]
    return {label: int(rows[truth[:, outputs.index(label)].argmax()]) for label in labels}


def _run_strategy(
    cache: ExperimentCache, settings: Settings, held: np.ndarray, examples: Mapping[str, int], checkpoint: Path
) -> Outcome:
    network, outcome = fit_fold(cache, settings, held, checkpoint)
    backbone = (network.backbone or cache.backbone(settings)).cpu()
    head = network.head.cpu()
    pictures = cache.pixels().store
    outcome["heatmaps"] = [_heatmap_figure(backbone, head, pictures[row], label) for label, row in examples.items()]
    return outcome


@torch.no_grad()
def _heatmap_figure(backbone: Backbone, head: ClassifierHead, pixels: Pixels, label: str) -> tuple[str, str]:
    """One label's heatmap and boxes, and a caption with its score."""
    maps = backbone.maps(torch.tensor(pixels[None]))
    logits, evidence, _ = GradCam(backbone.pool, head)(maps)
    column = head.outputs.index(label)
    score = float(logits[0, column].sigmoid())

    positive = evidence[:, column, None] + 1e-30  # An empty map must still have a peak to divide by.
    heat = functional.interpolate(positive, _HEATMAP_PX, mode="bilinear")[0, 0].numpy()
    heat /= heat.max()
    image = Image.fromarray(tint(resize(pixels, _SHOWN_WH), 2 * heat, colour_of(label)))
    if score >= 0.5:
        for region in find_cam_regions(label, heat, _SHOWN_WH):
            ImageDraw.Draw(image).rectangle(region.box, outline=colour_of(label), width=3)
    return thumbnail(image), f"{label} {score:.2f}"
