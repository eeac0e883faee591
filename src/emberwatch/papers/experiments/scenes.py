"""The multilabel paper's comparison of backbones, and its ablation."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from emberwatch.core.findings import Findings, Section
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Pixels
from emberwatch.data.folds import assign_folds
from emberwatch.media.resizing import resize
from emberwatch.metrics.classification import METRIC_NAMES, roc_auc
from emberwatch.models.logits import sigmoid
from emberwatch.models.regions import find_cam_regions
from emberwatch.papers.experiments.lab import Lab, Outcome, budget, mean_and_spread
from emberwatch.papers.networks.classifiers import NON_FIRE
from emberwatch.papers.networks.feeds import truth_of
from emberwatch.papers.networks.fitting import Network, fit_network
from emberwatch.papers.networks.gradcam import Explainer
from emberwatch.papers.networks.recipe import network_outputs
from emberwatch.papers.networks.settings import Settings
from emberwatch.report import charts
from emberwatch.report.annotation import colour_of, tint
from emberwatch.report.pages import thumbnail
from emberwatch.train.cascade.corpus import build_corpus, held_out_scores
from emberwatch.train.cascade.recipe import make_encoder, patch_outputs
from emberwatch.train.record import fold_metrics, learning_curves

BACKBONES = ("vgg16", "resnet50", "densenet121", "default")
_ABLATIONS = {
    "Transfer learning and augmentation": (True, True),
    "Transfer learning": (True, False),
    "Augmentation": (False, True),
    "Neither": (False, False),
}
_OTHER_DATA = "The paper's data is not public, so the figures cannot be compared with the paper's."


def compare_backbones(lab: Lab, backbones: Mapping[str, Path | None], settings: Settings, folds: int) -> Findings:
    """Cross-validate each backbone, given with its weights file or None. `default` is the default recipe."""
    outputs, fold_of = network_outputs(lab.dataset, multilabel=True), assign_folds(lab.dataset, folds)
    truth, scores, curves = truth_of(lab.dataset, outputs), {}, []
    networks = {name: replace(settings, backbone=name, weights=file) for name, file in backbones.items()}
    for name in networks.keys() - {"default"}:
        lab.backbone(networks[name])
    for name, own in networks.items():
        if name == "default":
            run = partial(_default_recipe, lab, outputs, folds, own.weights)
            scores[name] = np.array(lab.once(f"the default recipe, {folds} folds", own.weights, run)["scores"])
            continue
        scores[name] = np.zeros_like(truth)
        for fold in reversed(range(folds)):
            outcome = lab.once(f"{name}, fold {fold + 1} of {folds}", own, partial(_fold, lab, own, fold_of == fold))
            scores[name][fold_of == fold] = outcome["scores"]
        curves.append((charts.lines(outcome["curves"], "step", "loss"), f"{name}, first fold"))
    metrics = {name: fold_metrics(truth, found, fold_of) for name, found in scores.items()}
    spread = partial(mean_and_spread, form=".4f", of_mean=False)
    table = [
        [title, *(spread([fold[key] for fold in found]) for found in metrics.values())]
        for key, title in METRIC_NAMES.items()
    ]
    areas = [
        [label, *(f"{roc_auc(truth[:, column], found[:, column]):.4f}" for found in scores.values())]
        for column, label in enumerate(outputs)
    ]
    plots = [
        (charts.boxes({name: [fold[key] for fold in found] for name, found in metrics.items()}, title), title)
        for key, title in METRIC_NAMES.items()
    ]
    note = f"{len(truth)} pictures; the mean ± standard deviation over folds. {budget(settings)} {_OTHER_DATA}"
    return Findings(
        "Backbones for multilabel scenes",
        [
            Section(f"{folds}-fold cross-validation", note, [["Metric", *scores], *table], plots),
            Section("ROC-AUC, over all folds' scores", table=[["Label", *scores], *areas]),
            Section("Learning curves", figures=curves),
        ],
    )


def ablation(lab: Lab, settings: Settings, folds: int) -> Findings:
    """Train with and without each of transfer learning and augmentation, and score one held-out fold."""
    outputs, held = network_outputs(lab.dataset, multilabel=True), assign_folds(lab.dataset, folds) == 0
    truth, table, curves, heatmaps = truth_of(lab.dataset, outputs)[held], [], {}, []
    labels = [label for label in outputs if label not in (FIRE, NON_FIRE)] or [FIRE]
    shown = [(label, int(np.flatnonzero(held)[truth[:, outputs.index(label)].argmax()])) for label in labels]
    for name, (pretrained, augment) in _ABLATIONS.items():
        own = replace(settings, pretrained=pretrained, augment=augment)
        outcome = lab.once(f"{name}, fold 1 of {folds}", own, partial(_fold, lab, own, held, shown=shown))
        (found,) = fold_metrics(truth, np.array(outcome["scores"]), np.zeros(len(truth)))
        table.append([name, *(f"{found[key]:.4f}" for key in ("f1c", "f1o", "map", "hamming_loss"))])
        curves[name] = outcome["curves"]["label"]
        heatmaps.append([(picture, f"{name}: {caption}") for picture, caption in outcome["heatmaps"]])
    note = f"{settings.backbone}, on {len(truth)} held-out pictures. {budget(settings)} {_OTHER_DATA}"
    figure = (charts.lines(curves, "step", "training loss"), "Learning curves")
    return Findings(
        "Transfer learning and augmentation",
        [
            Section("Ablation", note, [["Strategies", "F1C", "F1O", "mAP", "Hamming loss"], *table], [figure]),
            Section("Grad-CAM", figures=[one for row in zip(*heatmaps, strict=True) for one in row], gallery=True),
        ],
    )


def _fold(
    lab: Lab, settings: Settings, held: np.ndarray, checkpoint: Path, shown: Sequence[tuple[str, int]] = ()
) -> Outcome:
    """Pictures are split first and varied afterwards, so no copy of a held-out picture is learnt from."""
    network, data = lab.start(settings, network_outputs(lab.dataset, multilabel=True))
    kept, title = checkpoint if network.backbone else None, settings.backbone
    fit_network(network, settings, data[~held], validation=data[held], device=lab.device, checkpoint=kept, title=title)
    return {
        "scores": sigmoid(network.predict(data.views[held])[1]).tolist(),
        "curves": learning_curves(network.history),
        "heatmaps": [_explained(lab, settings, network, lab.pixels().store[row], label) for label, row in shown],
    }


@torch.no_grad()
def _explained(lab: Lab, settings: Settings, network: Network, pixels: Pixels, label: str) -> tuple[str, str]:
    """One label's heatmap and boxes, and a caption with its score."""
    backbone = (network.backbone or lab.backbone(settings)).cpu()
    logits, cams, _ = Explainer(backbone.pool, network.head.cpu())(backbone.maps(torch.tensor(pixels[None])))
    column, size_wh = network.head.outputs.index(label), (448, 448)
    score = float(logits[0, column].sigmoid())
    heat = torch.nn.functional.interpolate(cams[:, column, None] + 1e-30, 56, mode="bilinear")[0, 0].numpy()
    heat /= heat.max()
    image = Image.fromarray(tint(resize(pixels, size_wh), 2 * heat, colour_of(label)))
    for region in find_cam_regions(label, heat, size_wh) if score >= 0.5 else ():
        ImageDraw.Draw(image).rectangle(region.box, outline=colour_of(label), width=3)
    return thumbnail(image), f"{label} {score:.2f}"


def _default_recipe(lab: Lab, outputs: Sequence[str], folds: int, weights: Path | None, _: Path) -> Outcome:
    """Every fold starts from the public encoder; the bundled model's heads play no part."""
    with tempfile.TemporaryDirectory(dir=lab.folder) as folder:
        encoder = make_encoder(lab.dataset, None, weights, 0)
        scores = held_out_scores(
            *build_corpus(lab.dataset, patch_outputs(lab.dataset), encoder, Path(folder), 0, folds)
        )
    return {"scores": np.stack([1 - scores[FIRE] if n == NON_FIRE else scores[n] for n in outputs], 1).tolist()}
