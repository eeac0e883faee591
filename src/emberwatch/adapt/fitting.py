"""Fitting a site's adapter to a training set from the site, anchored by the memory of the source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emberwatch.models.adapter import Adapter, unit_length
from emberwatch.models.detector import Stage
from emberwatch.models.points import Points
from emberwatch.train.lmmd import lmmd
from emberwatch.train.loop import Step, fit

_PROTOTYPES = 96
_BROAD, _NARROW = (5.0, 24.0), (16.0, 40.0)
"""The sharpness at which each prototype acts twice: on all that is roughly like it, and on its near copies."""
_QUIET_MARGIN, _FALSE_ALARM_MARGIN = 1.0, 3.0
"""How far from the threshold a point without fire should end up."""
_NEAR_ALARM = 0.5
_ALIGNED_BATCH = 48


@dataclass(frozen=True)
class TrainingSet:
    """Points from a site, and how much each counts. Those that are `guessed` have pseudo-labels."""

    points: Points
    weights: np.ndarray
    guessed: np.ndarray

    @classmethod
    def stack(cls, parts: Sequence["TrainingSet"]) -> "TrainingSet":
        """All the parts' points, in order."""
        weights, guessed = (np.concatenate([getattr(part, name) for part in parts]) for name in ("weights", "guessed"))
        return cls(Points.stack([part.points for part in parts]), weights, guessed)


def fit_adapter(
    stage: Stage, memory: Points, training_set: TrainingSet, seed: int, *, narrow: bool = False
) -> Adapter | None:
    """Learn the training set while moving the source's points as little as possible. None: nothing to learn.

    A `narrow` adapter acts only on near copies, and only on the signs of fire that are near an alarm in them.
    """
    site, rng, sharpness = training_set.points, np.random.default_rng(seed), _NARROW if narrow else _BROAD
    # Prototypes go where the model is most wrong. Only one that is known to be a false alarm may lower
    # evidence: whatever else resembles a quiet view could be a faint fire.
    wrongness = np.where(site.fire, -1, 1) * stage.margins(site)
    false_alarm = ~site.fire & ~training_set.guessed & (wrongness > -_NEAR_ALARM)
    eligible = np.flatnonzero(site.fire | false_alarm)
    if not len(eligible):
        return None
    chances = (training_set.weights * (np.logaddexp(0, 1 + wrongness) + 0.02))[eligible]
    chosen = eligible[np.argsort(rng.exponential(size=len(eligible)) / chances)[:_PROTOTYPES]]
    direction = torch.from_numpy(np.tile(np.where(site.fire[chosen], 1, -1), len(sharpness))).float()
    prototypes = np.tile(unit_length(site.features[chosen]), (len(sharpness), 1))
    weights = np.zeros((len(prototypes), stage.outputs), np.float32)
    adapter = Adapter(prototypes, np.repeat(np.array(sharpness, np.float32), len(chosen)), weights)

    both = Points.stack([memory, site])
    likeness, logits = (
        torch.from_numpy(adapter.likeness(both.features)),
        torch.from_numpy(both.logits[:, stage.columns]),
    )
    slopes, offsets = torch.from_numpy(stage.slopes), torch.from_numpy(stage.offsets)
    side, classes = (
        torch.from_numpy(np.where(both.fire, -1, 1)),
        functional.one_hot(torch.from_numpy(both.fire).long(), 2),
    )
    counts = torch.from_numpy(
        training_set.weights / max(training_set.weights.sum(), 100) * (1 + 2 * false_alarm)
    ).float()
    unlearnt = len(memory) + np.flatnonzero(false_alarm)
    guessed = len(memory) + np.flatnonzero(training_set.guessed)
    layer = torch.nn.Linear(len(prototypes), len(stage.columns), bias=False)
    torch.nn.init.zeros_(layer.weight)
    is_near = (logits[len(memory) + chosen] * slopes + offsets > -_NEAR_ALARM).repeat(len(sharpness), 1).T
    may_move = is_near | (direction > 0) | (not narrow)

    def shortfall(margins: Tensor) -> Tensor:
        """Zero for a point that is well on its own side, so that what is right already moves nothing."""
        return functional.softplus(wanted + side * margins.amax(1), beta=4)

    wanted = torch.from_numpy(np.where(both.fire, stage.fire_margin, _QUIET_MARGIN)).float()
    wanted[unlearnt] = _FALSE_ALARM_MARGIN
    low_enough = (logits * slopes + offsets)[unlearnt].clamp(max=-2 * _FALSE_ALARM_MARGIN)
    before = shortfall(logits * slopes + offsets)

    def losses(step: Step) -> dict[str, Tensor]:
        layer.weight.data.clamp_(min=0).mul_(may_move)
        shift = layer(likeness * direction)
        margins = (logits + shift) * slopes + offsets
        errors = shortfall(margins)
        terms = {
            "site": errors[len(memory) :] @ counts,
            "source drift": 0.03 * shift[: len(memory)].square().mean(),
            "source harm": 3 * (errors - before)[: len(memory)].relu().mean(),
            "size": 2e-4 * layer.weight.square().sum(),
        }
        if len(unlearnt):  # Evidence that is lowered further than it need be is lowered for real fire too.
            terms["overshoot"] = 0.2 * (low_enough - margins[unlearnt]).relu().mean()
        if len(guessed) and stage.judges_scene:
            old, new = step.rng.integers(len(memory), size=_ALIGNED_BATCH), step.rng.choice(guessed, _ALIGNED_BATCH)
            terms["lmmd"] = 0.3 * lmmd(margins[old], margins[new], classes[old], classes[new], by_share=True)
        return terms

    fit(layer, losses, torch.optim.Adam(layer.parameters(), 0.1), steps=120, seed=seed, mixed_precision=False)
    weights[:, stage.columns] = (layer.weight.detach().relu() * may_move * direction).numpy().T
    return adapter
