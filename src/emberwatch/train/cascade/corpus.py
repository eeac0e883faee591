"""Building the corpus: every view's features, and each row's logits from heads that never saw it."""

import logging
from pathlib import Path

import numpy as np
import onnx

from emberwatch.core.labels import FIRE, FIRE_SIGNS
from emberwatch.core.progress import track
from emberwatch.data.folds import assign_folds
from emberwatch.data.labelled import Dataset
from emberwatch.models.logits import sigmoid
from emberwatch.models.runtime import Graph
from emberwatch.models.tiled.network import BRANCHES, CLOSER, TILE, WHOLE
from emberwatch.models.tiled.tiling import Tiling
from emberwatch.train.cascade.bank import add_views
from emberwatch.train.cascade.branches import Corpus, FrameLogits, closer_looks, fit_branch
from emberwatch.train.cascade.calibrating import calibrate
from emberwatch.train.cascade.examples import Examples
from emberwatch.train.cascade.patch_head import PatchHead

FOLDS = 3
TILING = Tiling()
_log = logging.getLogger(__name__)


def build_corpus(
    dataset: Dataset, outputs: tuple[str, ...], encoder: onnx.ModelProto, folder: Path, seed: int, folds: int = FOLDS
) -> tuple[Corpus, FrameLogits]:
    """Fill the banks in `folder`, and score each fold with heads fitted on the others."""
    corpus = Corpus(dataset, outputs, assign_folds(dataset, folds, seed), folder)
    graph, held_out = Graph(encoder.SerializeToString()), [corpus.folds == fold for fold in range(folds)]
    makers = [
        Examples(dataset, np.flatnonzero(rows).tolist(), TILING, np.random.default_rng((seed, fold)))
        for fold, rows in enumerate(held_out)
    ]
    _log.info("Computing the features of %d pictures", len(dataset.samples))
    rows = track(range(len(dataset.samples)), "Computing features")
    add_views(folder, graph, (view for row in rows for view in makers[corpus.folds[row]].of(row)), outputs)
    _log.info("Fitting heads on %d folds, to find hard cases and to calibrate", folds)
    logits, wholes = FrameLogits.empty(corpus), []
    for held in track(held_out, "Fitting heads"):
        wholes.append(fit_branch(corpus, WHOLE, ~held, None, seed))
        tile = fit_branch(corpus, TILE, ~held, wholes[-1], seed)
        logits.fill(corpus, WHOLE, wholes[-1], held)
        logits.fill(corpus, TILE, tile, held)
        add_views(folder, graph, closer_looks(corpus, tile, held, TILING), outputs)
    for held, whole in zip(held_out, wholes, strict=True):
        logits.fill(corpus, CLOSER, fit_branch(corpus, CLOSER, ~held, whole, seed), held)
    return corpus, logits


def fit_heads(corpus: Corpus, rows: np.ndarray, seed: int) -> list[PatchHead]:
    """Fit the head of every branch on the chosen rows."""
    heads: list[PatchHead] = []
    for branch in BRANCHES:
        heads.append(fit_branch(corpus, branch, rows, heads[WHOLE] if heads else None, seed))
    return heads


def held_out_scores(corpus: Corpus, logits: FrameLogits) -> dict[str, np.ndarray]:
    """Each label's score for each row, from heads and a calibration that were fitted on the other folds."""
    scores = {name: np.zeros(len(corpus.folds)) for name in corpus.outputs}
    for fold in np.unique(corpus.folds):
        held = corpus.folds == fold
        for output, (name, calibration) in enumerate(calibrate(corpus, logits, ~held).items()):
            tile, closer = logits.tile[0, held, output], logits.closer[0, held, output]
            scores[name][held] = sigmoid(calibration.frame(logits.whole[held, output], tile, closer))
    if set(FIRE_SIGNS) <= set(scores):
        scores[FIRE] = np.max([scores[name] for name in FIRE_SIGNS], axis=0)
    return scores
