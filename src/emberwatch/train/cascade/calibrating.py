"""Fitting each label's calibration to logits from heads that never saw the pictures."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from emberwatch.models.tiled.calibration import CAUTIOUS_TILES, Calibration, through_gate
from emberwatch.train.cascade.branches import Corpus, FrameLogits, located_outputs

_FEWEST_FRAMES, _TAIL = 30, 0.1


@dataclass(frozen=True)
class _Budget:
    """Of large frames without the label: the shares that tiles may raise it in, and that get a closer look."""

    false_alarms: float = 0.01
    closer_looks: float = 0.2
    context: float = 0.0


_BUDGETS = {
    "flame": _Budget(0.004, 0.15),
    "smoke": _Budget(0.01, 0.35, 0.15),
    "person": _Budget(0.03, 0.5),
    "building": _Budget(0.01, context=0.5),
}


def calibrate(corpus: Corpus, logits: FrameLogits, rows: np.ndarray) -> dict[str, Calibration]:
    """Calibrate every output on the chosen rows, so that a frame's score of 0.5 is its threshold."""
    found, weights = {}, corpus.weights * rows
    for output, name in enumerate(corpus.outputs):
        truth, budget = corpus.dataset.truth(name), _BUDGETS.get(name, _Budget())
        slope, offset = platt(logits.whole[:, output], truth, weights)
        found[name] = CAUTIOUS_TILES.model_copy(update={"slope": slope, "offset": offset, "context": budget.context})
        tile, closer = logits.tile[..., output], logits.closer[..., output]
        quiet = np.isfinite(tile) & (truth == 0) & rows
        if quiet.sum() < _FEWEST_FRAMES:
            continue
        weight, whole = (np.broadcast_to(values, tile.shape)[quiet] for values in (weights, logits.whole[:, output]))
        raw, gate = tile[quiet], None
        if output in located_outputs(corpus):
            gate = _exceeded_by(budget.closer_looks, raw, weight)
            raw = through_gate(raw, closer[quiet], gate)
        raw = raw + budget.context * np.minimum(found[name].whole(whole), 0)
        # In an exponential tail, e times the tiles raise the strongest by the mean excess. The bar is read off
        # that tail too: the few highest frames alone differ from run to run, and often hold a real candle.
        tail = _exceeded_by(_TAIL, raw, weight)
        crowding = float(np.average(raw[raw >= tail] - tail, weights=weight[raw >= tail]))
        bar = tail + crowding * float(np.log(_TAIL / budget.false_alarms))
        tiles = {"tile_offset": -max(bar, -1 if gate is None else gate + 0.5), "gate": gate, "crowding": crowding}
        found[name] = found[name].model_copy(update=tiles)
    return found


def platt(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope and offset that turn logits into the log-odds of the label."""
    known = ~np.isnan(truth) & np.isfinite(logits) & (weights > 0)
    if len(np.unique(truth[known])) < 2:
        return 1.0, 0.0
    fitted = LogisticRegression().fit(logits[known, None], truth[known], weights[known])
    slope, offset = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return (slope, offset) if slope > 0 else (1.0, 0.0)


def _exceeded_by(share: float, values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 1 - share, weights=weights, method="inverted_cdf"))
