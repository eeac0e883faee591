"""The one training loop, for one process or several, on the CPU or a GPU."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.distributed
from torch import Tensor, nn

from emberwatch.core.errors import EmberwatchError
from emberwatch.core.progress import track
from emberwatch.train.devices import autocast

History = list[dict[str, float]]
"""Each step's loss terms and, at intervals, what validation found."""
CHECKPOINT_EVERY_S = 60.0
_VALIDATIONS = 10
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """Where training stands. All chance in a step comes from the seed, the step's index and the process's rank."""

    index: int
    progress: float
    rng: np.random.Generator
    rank: int = 0
    ranks: int = 1


Losses = Callable[[Step], Mapping[str, Tensor]]


def warm_cosine(progress: float) -> float:
    """A learning-rate factor that rises for the first tenth and then falls to zero."""
    return min(0.05 + progress * 9.5, 0.5 * (1 + math.cos(math.pi * max(progress - 0.1, 0) / 0.9)))


class _Objective(nn.Module):
    """The losses as a module, since that is what PyTorch keeps in step across processes."""

    def __init__(self, network: nn.Module, losses: Losses) -> None:
        super().__init__()
        self.network, self.losses = network, losses

    def forward(self, step: Step) -> dict[str, Tensor]:
        return dict(self.losses(step))


def fit(
    network: nn.Module,
    losses: Losses,
    optimizer: torch.optim.Optimizer,
    *,
    steps: int,
    schedule: Callable[[float], float] = warm_cosine,
    seed: int = 0,
    mixed_precision: bool = True,
    validate: Callable[[], Mapping[str, float]] | None = None,
    checkpoint: Path | None = None,
    title: str | None = None,
) -> History:
    """Minimise the sum of the named terms that `losses` returns, and leave the network ready to predict.

    A run that finds its `checkpoint` goes on from there, to the very weights of an unbroken run.
    """
    device, rates = next(network.parameters()).device, [group["lr"] for group in optimizer.param_groups]
    history = _resume(checkpoint, network, optimizer) if checkpoint and checkpoint.exists() else []
    objective: nn.Module = _Objective(network, losses)
    rank, ranks, saved_at = 0, 1, time.monotonic()
    if torch.distributed.is_initialized():
        rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
    network.train()
    remaining = range(len(history), steps)
    for index in track(remaining, title) if title and not rank else remaining:
        step = Step(index, index / steps, np.random.default_rng((seed, index, rank)), rank, ranks)
        torch.default_generator.manual_seed(step_seed := int(step.rng.integers(1 << 62)))
        if device.type == "cuda":
            torch.cuda.manual_seed(step_seed)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * schedule(step.progress)
        with autocast(device, enabled=mixed_precision):
            terms = objective(step)
        values = torch.stack([term.float() for term in terms.values()])
        optimizer.zero_grad()
        values.sum().backward()  # type: ignore[no-untyped-call, unused-ignore]
        history.append(dict(zip(terms, values.tolist(), strict=True)))
        for name, value in history[-1].items():
            if not math.isfinite(value):
                raise EmberwatchError(f"the {name} loss is {value} at step {index + 1}; try a lower learning rate")
        optimizer.step()
        if validate and (index + 1) * _VALIDATIONS // steps > index * _VALIDATIONS // steps:
            network.eval()
            history[-1] |= validate()
            network.train()
        due = time.monotonic() - saved_at > CHECKPOINT_EVERY_S or index + 1 == steps
        if checkpoint and due and not rank:
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "history": history}
            torch.save(state, draft := checkpoint.with_suffix(".draft"))
            draft.replace(checkpoint)
            saved_at = time.monotonic()
    for statistic in network.buffers() if ranks > 1 else ():
        torch.distributed.broadcast(statistic, 0)
    network.eval()
    return history


def _resume(checkpoint: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> History:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    network.load_state_dict(state["network"])
    optimizer.load_state_dict(state["optimizer"])
    _log.info("Resuming after step %d", len(state["history"]))
    return state["history"]
