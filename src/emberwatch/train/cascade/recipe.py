"""The default recipe from end to end, and the model that it saves."""

import logging
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from emberwatch.core.labels import FIRE, FIRE_SIGNS
from emberwatch.data.decoding import decode_all, shots_of
from emberwatch.data.labelled import Dataset, check_learnable
from emberwatch.models.memory import pack_memory
from emberwatch.models.model import GRAPH, HEAD, MEMORY, Model, pack_branches, save_model
from emberwatch.models.points import Points
from emberwatch.models.spec import ModelSpec
from emberwatch.models.tiled.network import BRANCHES, TILE, WHOLE, output_names
from emberwatch.train import export
from emberwatch.train.cascade.bank import STEP
from emberwatch.train.cascade.branches import Corpus, FrameLogits, chances_of
from emberwatch.train.cascade.calibrating import calibrate
from emberwatch.train.cascade.corpus import FOLDS, TILING, build_corpus, fit_heads, held_out_scores
from emberwatch.train.cascade.encoder import DEFAULT_BACKBONE, TOKENS, encoder_graph
from emberwatch.train.cascade.examples import load_scene
from emberwatch.train.cascade.patch_head import PatchHead, Readout, fire_like_outputs
from emberwatch.train.record import fold_metrics, training_record
from emberwatch.train.thermal import ModalityCount

_REMEMBERED = (2400, 2800, 1400)
"""Points for each branch; with the default backbone they take under 5 MB."""
_log = logging.getLogger(__name__)


def train_patches(
    dataset: Dataset, out: Path, *, backbone: str | None, weights: Path | None, int8: bool, folds: int | None, seed: int
) -> Model:
    """Fit heads on a frozen encoder, calibrate them by cross-validation, and save the model."""
    check_learnable(dataset, outputs := patch_outputs(dataset))
    thermal = check_pictures(dataset).teaches_thermal
    encoder = make_encoder(dataset, backbone, weights, seed, int8=int8)
    with tempfile.TemporaryDirectory(prefix=".emberwatch-features-", dir=out.parent) as folder:
        corpus, logits = build_corpus(dataset, outputs, encoder, Path(folder), seed, folds or FOLDS)
        _log.info("Fitting the final heads")
        rows = np.ones(len(dataset.samples), bool)
        made = {"backbone": backbone or DEFAULT_BACKBONE, "seed": seed, "thermal": thermal}
        return save_patch_model(out, encoder, corpus, logits, fit_heads(corpus, rows, seed), rows, made)


def patch_outputs(dataset: Dataset) -> tuple[str, ...]:
    """The labels to learn. Fire is not one of them where it follows from flame and smoke."""
    return tuple(name for name in dataset.labels if name != FIRE or not set(FIRE_SIGNS) <= set(dataset.labels))


def check_pictures(dataset: Dataset) -> ModalityCount:
    """Name the pictures that cannot be read, before any time is spent on the others, and count the thermal ones."""
    modalities = ModalityCount()
    deque(decode_all(modalities.counting(shots_of(dataset)), (64, 64)), maxlen=0)
    return modalities


def make_encoder(
    dataset: Dataset, backbone: str | None, weights: Path | None, seed: int, *, int8: bool = True
) -> onnx.ModelProto:
    """The encoder's graph, measured on a sample of the pictures."""
    rows = np.random.default_rng(seed).permutation(len(dataset.samples))[:64]
    views = [load_scene(dataset.samples[row]).resized(TILING.whole.size_wh).pixels for row in rows]
    return encoder_graph(views, backbone or DEFAULT_BACKBONE, weights, int8=int8)


def save_patch_model(
    out: Path,
    encoder: onnx.ModelProto,
    corpus: Corpus,
    logits: FrameLogits,
    heads: Sequence[PatchHead],
    rows: np.ndarray,
    made: Mapping[str, Any],
) -> Model:
    """Save heads that were fitted on the chosen rows, with a calibration and a memory from those rows."""
    domains = sorted({sample.domain for sample, used in zip(corpus.dataset.samples, rows, strict=True) if used} - {""})
    spec = ModelSpec(
        name=out.name,
        outputs=corpus.outputs,
        tiling=TILING,
        branched=True,
        calibration=calibrate(corpus, logits, rows),
        thresholds=dict.fromkeys(corpus.outputs, 0.5),
        made={"recipe": "default", **made, "pictures": int(rows.sum()), "domains": domains},
    )
    graph, memory = encoder, {}
    for branch in BRANCHES:
        readout, top = head_graph(corpus, branch, heads[branch], output_names(spec, branch))
        graph = export.join(graph, top, f"head{branch}/")
        if spec.fire_signs:
            memory[branch] = _remember(corpus, branch, readout, rows)
    files = {GRAPH: graph.SerializeToString(), HEAD: pack_branches(head_weights(heads))}
    files |= {MEMORY: pack_memory(memory)} if memory else {}
    return save_model(out, spec, files, record_of(corpus, logits, heads))


def head_graph(corpus: Corpus, branch: int, head: PatchHead, names: Sequence[str]) -> tuple[Readout, onnx.ModelProto]:
    """A branch's head with a model's outputs, and its graph, in which they have these names."""
    readout = Readout(head, fire_like_outputs(corpus.outputs) or [0], by_cell=branch == TILE).eval()
    example = {TOKENS[branch == TILE]: corpus.bank(branch).batch(np.zeros(1, int)) * STEP}
    return readout, export.export(readout, example, names)


def head_weights(heads: Sequence[PatchHead]) -> dict[int, dict[str, np.ndarray]]:
    """Each branch's weights by name."""
    return {branch: {name: v.numpy() for name, v in head.state_dict().items()} for branch, head in enumerate(heads)}


def record_of(corpus: Corpus, logits: FrameLogits, heads: Sequence[PatchHead]) -> dict[str, bytes]:
    """The whole view's learning curves, and each fold's metrics."""
    scores = held_out_scores(corpus, logits)
    truth = np.stack([corpus.dataset.truth(name) for name in scores], 1)
    folds = fold_metrics(truth, np.stack(list(scores.values()), 1), corpus.folds)
    return training_record(heads[WHOLE].history, folds)


@torch.no_grad()
def _remember(corpus: Corpus, branch: int, readout: Readout, rows: np.ndarray) -> Points:
    """Views with and without fire in equal numbers; of a tile, the cell that looks most like fire."""
    bank, rng = corpus.bank(branch), np.random.default_rng(0)
    chances, chosen = chances_of(corpus, branch, bank, rows), []
    for fire in (0, 1):
        views = np.flatnonzero((bank.truth[:, -1] == fire) & (chances > 0))
        chosen.append(views[np.argsort(rng.exponential(size=len(views)) / chances[views])[: _REMEMBERED[branch] // 2]])
    views, parts = rng.permutation(np.concatenate(chosen)), []
    for part in np.array_split(views, len(views) // 32 + 1):
        logits, evidence, features = readout(bank.batch(part) * STEP)
        each, cell = torch.arange(len(part)), torch.zeros(len(part), dtype=torch.long)
        if branch == TILE:
            cell = evidence[:, readout.signs].amax(1).flatten(1).argmax(1)
            logits = evidence.flatten(2)[each, :, cell]
        parts.append(Points(features[each, cell].numpy(), logits.numpy(), bank.truth[part, -1] == 1))
    return Points.stack(parts)
