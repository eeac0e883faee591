"""Fitting a site's adapter to lessons from the site, anchored by the memory of the source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emberwatch.models.adapter import Adapter, unit_length
from emberwatch.models.calibration import logit_of
from emberwatch.models.memory import Points
from emberwatch.models.model import WHOLE, ModelSpec
from emberwatch.train.lmmd import lmmd
from emberwatch.train.loop import Step, fit

_PROTOTYPES = 96
_BROAD, _NARROW = (5.0, 24.0), (16.0, 40.0)
"""The sharpness at which each prototype acts twice: on all that is roughly like it, and on its near copies."""
_FIRE_MARGINS, _QUIET_MARGIN, _FALSE_ALARM_MARGIN = (1.5, 1.5, 5.5), 1.0, 3.0
"""How far from the threshold a lesson should end up; for fire, by branch."""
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
        """All the parts' lessons, in order."""
        weights, guessed = (np.concatenate([getattr(part, name) for part in parts]) for name in ("weights", "guessed"))
        return cls(Points.stack([part.points for part in parts]), weights, guessed)


def margin_line(spec: ModelSpec, branch: int) -> tuple[np.ndarray, np.ndarray]:
    """The slope and offset from a branch's raw logits to their height above the threshold, for each sign of fire."""
    lines = []
    for name in spec.fire_signs:
        calibration = spec.calibration[name]
        whole, tile = (calibration.slope, calibration.offset), (calibration.tile_slope, calibration.tile_offset)
        slope, offset = whole if branch == WHOLE else tile
        lines.append((slope, offset - logit_of(spec.thresholds[name])))
    slopes, offsets = np.array(lines, np.float32).T
    return slopes, offsets


def fire_margins(spec: ModelSpec, branch: int, points: Points, adapter: Adapter | None = None) -> np.ndarray:
    """How far above its threshold each point's strongest sign of fire is."""
    slopes, offsets = margin_line(spec, branch)
    logits = points.logits + (adapter.shift(points.features) if adapter else 0)
    margins: np.ndarray = (logits[:, spec.fire_columns] * slopes + offsets).max(axis=1)
    return margins


def fit_adapter(
    spec: ModelSpec, branch: int, memory: Points, lessons: TrainingSet, seed: int, *, narrow: bool = False
) -> Adapter | None:
    """Learn the lessons while moving the source's points as little as possible. None: nothing to learn.

    A `narrow` adapter acts only on near copies, and only on the signs of fire that are near an alarm in them.
    """
    site, rng, sharpness = lessons.points, np.random.default_rng(seed), _NARROW if narrow else _BROAD
    # Prototypes go where the model is most wrong. Only one that is known to be a false alarm may lower
    # evidence: whatever else resembles a quiet view could be a faint fire.
    wrongness = np.where(site.fire, -1, 1) * fire_margins(spec, branch, site)
    false_alarm = ~site.fire & ~lessons.guessed & (wrongness > -_NEAR_ALARM)
    eligible = np.flatnonzero(site.fire | false_alarm)
    if not len(eligible):
        return None
    chances = (lessons.weights * (np.logaddexp(0, 1 + wrongness) + 0.02))[eligible]
    chosen = eligible[np.argsort(rng.exponential(size=len(eligible)) / chances)[:_PROTOTYPES]]
    direction = torch.from_numpy(np.tile(np.where(site.fire[chosen], 1, -1), len(sharpness))).float()
    prototypes = np.tile(unit_length(site.features[chosen]), (len(sharpness), 1))
    weights = np.zeros((len(prototypes), len(spec.outputs)), np.float32)
    adapter = Adapter(prototypes, np.repeat(np.array(sharpness, np.float32), len(chosen)), weights)

    both = Points.stack([memory, site])
    likeness, logits = (
        torch.from_numpy(adapter.likeness(both.features)),
        torch.from_numpy(both.logits[:, spec.fire_columns]),
    )
    slopes, offsets = (torch.from_numpy(part.copy()) for part in margin_line(spec, branch))
    side, classes = (
        torch.from_numpy(np.where(both.fire, -1, 1)),
        functional.one_hot(torch.from_numpy(both.fire).long(), 2),
    )
    counts = torch.from_numpy(lessons.weights / max(lessons.weights.sum(), 100) * (1 + 2 * false_alarm)).float()
    unlearnt = len(memory) + np.flatnonzero(false_alarm)
    guessed = len(memory) + np.flatnonzero(lessons.guessed)
    layer = torch.nn.Linear(len(prototypes), len(spec.fire_columns), bias=False)
    torch.nn.init.zeros_(layer.weight)
    is_near = (logits[len(memory) + chosen] * slopes + offsets > -_NEAR_ALARM).repeat(len(sharpness), 1).T
    may_move = is_near | (direction > 0) | (not narrow)

    def shortfall(margins: Tensor) -> Tensor:
        """Zero for a point that is well on its own side, so that what is right already moves nothing."""
        return functional.softplus(wanted + side * margins.amax(1), beta=4)

    wanted = torch.from_numpy(np.where(both.fire, _FIRE_MARGINS[branch], _QUIET_MARGIN)).float()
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
        if len(guessed) and branch == WHOLE:
            old, new = step.rng.integers(len(memory), size=_ALIGNED_BATCH), step.rng.choice(guessed, _ALIGNED_BATCH)
            terms["lmmd"] = 0.3 * lmmd(margins[old], margins[new], classes[old], classes[new], by_share=True)
        return terms

    fit(layer, losses, torch.optim.Adam(layer.parameters(), 0.1), steps=120, seed=seed, mixed_precision=False)
    weights[:, spec.fire_columns] = (layer.weight.detach().relu() * may_move * direction).numpy().T
    return adapter
