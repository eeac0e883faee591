"""The one training loop, for one process or several, on the CPU or a GPU."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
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
    warm_up = 0.05 + progress * 9.5
    decay = 0.5 * (1 + math.cos(math.pi * max(progress - 0.1, 0) / 0.9))
    return min(warm_up, decay)


class _Objective(nn.Module):
    """The losses as a module, since that is what PyTorch keeps in step across processes."""

    def __init__(self, network: nn.Module, losses: Losses) -> None:
        super().__init__()
        self.network = network
        self.losses = losses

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

    `schedule` gives the factor of the learning rates for a progress from 0 to 1. `validate` is called
    ten times. A run that finds its `checkpoint` goes on from there, to the very weights of an unbroken
    run. With a `title`, a terminal shows a progress bar.
    """
    device = next(network.parameters()).device
    base_rates = [group["lr"] for group in optimizer.param_groups]
    history: History = []
    if checkpoint and checkpoint.exists():
        history = _load_checkpoint(checkpoint, network, optimizer)

    objective: nn.Module = _Objective(network, losses)
    rank = 0
    ranks = 1
    if torch.distributed.is_initialized():
        rank = torch.distributed.get_rank()
        ranks = torch.distributed.get_world_size()
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)

    remaining: Iterable[int] = range(len(history), steps)
    if title and rank == 0:
        remaining = track(range(len(history), steps), title)
    saved_at = time.monotonic()
    network.train()
    for index in remaining:
        step = Step(index, index / steps, np.random.default_rng((seed, index, rank)), rank, ranks)
        _seed_torch(step, device)
        for group, base_rate in zip(optimizer.param_groups, base_rates, strict=True):
            group["lr"] = base_rate * schedule(step.progress)
        with autocast(device, enabled=mixed_precision):
            terms = objective(step)
        history.append(_descend(terms, optimizer, step))

        if validate and _is_validated(index, steps):
            network.eval()
            history[-1] |= validate()
            network.train()

        is_due = time.monotonic() - saved_at > CHECKPOINT_EVERY_S or index + 1 == steps
        if checkpoint and is_due and rank == 0:
            _save_checkpoint(checkpoint, network, optimizer, history)
            saved_at = time.monotonic()

    if ranks > 1:  # The last step left each process with batch statistics of its own.
        for buffer in network.buffers():
            torch.distributed.broadcast(buffer, 0)
    network.eval()
    return history


def _seed_torch(step: Step, device: torch.device) -> None:
    """Dropout draws from PyTorch's own generators, which a resumed run must find in the same state."""
    seed = int(step.rng.integers(1 << 62))
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _descend(terms: Mapping[str, Tensor], optimizer: torch.optim.Optimizer, step: Step) -> dict[str, float]:
    """Take one step down the sum of the terms, and return their values."""
    stacked = torch.stack([term.float() for term in terms.values()])
    optimizer.zero_grad()
    stacked.sum().backward()  # type: ignore[no-untyped-call, unused-ignore]
    values = dict(zip(terms, stacked.tolist(), strict=True))
    for name, value in values.items():
        if not math.isfinite(value):
            raise EmberwatchError(f"the {name} loss is {value} at step {step.index + 1}; try a lower learning rate")
    optimizer.step()
    return values


def _is_validated(index: int, steps: int) -> bool:
    """Whether the step ends one of the run's equal parts."""
    return (index + 1) * _VALIDATIONS // steps > index * _VALIDATIONS // steps


def _save_checkpoint(checkpoint: Path, network: nn.Module, optimizer: torch.optim.Optimizer, history: History) -> None:
    """A kill while it is written leaves the earlier checkpoint whole."""
    draft = checkpoint.with_suffix(".draft")
    torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict(), "history": history}, draft)
    draft.replace(checkpoint)


def _load_checkpoint(checkpoint: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> History:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    network.load_state_dict(state["network"])
    optimizer.load_state_dict(state["optimizer"])
    _log.info("Resuming after step %d", len(state["history"]))
    return state["history"]
