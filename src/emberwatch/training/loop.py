"""The one training loop."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from emberwatch.errors import EmberwatchError

History = list[dict[str, float]]
"""Each step's loss terms."""


@dataclass(frozen=True)
class Step:
    """Where training stands. All chance in a step comes from the seed and the step's index."""

    index: int
    progress: float
    rng: np.random.Generator


def warm_cosine(progress: float) -> float:
    """A learning-rate factor that rises for the first tenth and then falls to zero."""
    return min(0.05 + progress * 9.5, 0.5 * (1 + math.cos(math.pi * max(progress - 0.1, 0) / 0.9)))


def has_bf16() -> bool:
    """Whether this CPU computes in bfloat16 natively. Emulated, it is slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def autocast(*, enabled: bool = True) -> torch.autocast:
    """Mixed precision, where it is a gain."""
    return torch.autocast("cpu", torch.bfloat16, enabled=enabled and has_bf16())


def fit(
    network: nn.Module,
    losses: Callable[[Step], Mapping[str, Tensor]],
    optimizer: torch.optim.Optimizer,
    *,
    steps: int,
    schedule: Callable[[float], float] = warm_cosine,
    seed: int = 0,
    mixed_precision: bool = True,
) -> History:
    """Minimise the sum of the named terms that `losses` returns, and leave the network ready to predict."""
    rates = [group["lr"] for group in optimizer.param_groups]
    history: History = []
    network.train()
    for index in range(steps):
        step = Step(index, index / steps, np.random.default_rng((seed, index)))
        torch.default_generator.manual_seed(int(step.rng.integers(1 << 62)))
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * schedule(step.progress)
        with autocast(enabled=mixed_precision):
            terms = losses(step)
        history.append({name: term.item() for name, term in terms.items()})
        for name, value in history[-1].items():
            if not math.isfinite(value):
                raise EmberwatchError(f"the {name} loss is {value} at step {index + 1}; try a lower learning rate")
        optimizer.zero_grad()
        torch.stack([term.float() for term in terms.values()]).sum().backward()
        optimizer.step()
    network.eval()
    return history
