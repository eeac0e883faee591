"""A graph that takes one square view, and the three ways in which it looks at a picture."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from emberwatch.core.results import Floats, Pixels
from emberwatch.models.adapter import Adapter
from emberwatch.models.runtime import Runner
from emberwatch.models.spec import ModelSpec

WHOLE, TILE, CLOSER = BRANCHES = 0, 1, 2
OUTPUTS = ("logits", "evidence", "features")
_PREFIXES = {WHOLE: "", TILE: "tile_", CLOSER: "closer_"}


def output_names(spec: ModelSpec, branch: int) -> tuple[str, ...]:
    """The names of a branch's logits, evidence and features in the graph."""
    prefix = _PREFIXES[branch] if spec.branched else ""
    return tuple(prefix + name for name in OUTPUTS)


@dataclass(frozen=True)
class ViewOutputs:
    """A raw logit and a grid of evidence for each output. `features` has a row for each cell, or one for the view."""

    logits: Floats
    evidence: Floats
    features: Floats | None = None


@dataclass(frozen=True)
class ViewNetwork:
    """A model's graph, with a site's corrections."""

    spec: ModelSpec
    graph: Runner
    adapters: Mapping[int, Adapter]

    def run(self, view: Pixels, branch: int, *, features: bool = False) -> ViewOutputs:
        """Judge one view."""
        adapter = self.adapters.get(branch)
        names = output_names(self.spec, branch)
        if adapter is None:
            return ViewOutputs(*self.graph.run(view, names if features else names[:2]))
        logits, evidence, view_features = self.graph.run(view, names)
        shift = adapter.shift(view_features).T
        by_cell = len(view_features) > 1
        moved = evidence + shift.reshape(evidence.shape if by_cell else (-1, 1, 1))
        logits = logits + _peaks(moved) - _peaks(evidence)
        if self.spec.evidence == "logits":  # A Grad-CAM is in no unit that a logit could be added to.
            evidence = moved
        return ViewOutputs(logits, evidence, view_features if features else None)


def _peaks(evidence: np.ndarray) -> np.ndarray:
    return evidence.max(axis=(1, 2))
