"""The patch head: from tokens to a grid of evidence, and from that to one logit for each label."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from emberwatch.core.labels import FIRE, FIRE_SIGNS
from emberwatch.train.cascade.bank import STEP, Bank
from emberwatch.train.devices import autocast, has_bf16
from emberwatch.train.loop import History, Step, fit
from emberwatch.train.losses import known_bce

_BATCH = 32


class PatchHead(nn.Module):
    """Each cell is judged by its own token, its neighbours and the view as a whole.

    At a `sharpness` of 1, faint evidence over many cells adds up; at 4, little but the peak counts.
    """

    def __init__(self, channels: int, labels: int, sharpness: float = 1, width: int = 96) -> None:
        super().__init__()
        self.sharpness = sharpness
        self.history: History = []
        self.own = nn.Linear(channels, width)
        self.neighbours = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mix = nn.Linear(width, width)
        self.context = nn.Sequential(nn.Dropout(0.3), nn.Linear(channels, width))
        self.judge = nn.Linear(width, labels)
        nn.init.constant_(self.judge.bias, -4)

    def hidden(self, tokens: Tensor, unit: float = 1) -> Tensor:
        """The features that the last layer reads, as views × rows × columns × width."""
        side = round((tokens.shape[1] - 1) ** 0.5)
        # Scaling and dropping the weights' columns costs far less than doing so to every token.
        weight = self.own.weight * functional.dropout(torch.full_like(self.own.weight[0], unit), 0.1, self.training)
        own = functional.relu(functional.linear(tokens, weight, self.own.bias))[:, 1:].unflatten(1, (side, side))
        around = self.neighbours(own.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return own + functional.relu(self.mix(around) + self.context(tokens[:, 0] * unit)[:, None, None])

    def forward(self, tokens: Tensor, unit: float = 1) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the evidence (views × labels × rows × columns) and the hidden features."""
        hidden = self.hidden(tokens, unit)
        evidence = self.judge(hidden).permute(0, 3, 1, 2).float()
        return (evidence.flatten(2) * self.sharpness).logsumexp(2) / self.sharpness, evidence, hidden


class Readout(nn.Module):
    """A head with the outputs of a model's branch. Its features are what a site's adapter reads."""

    def __init__(self, head: PatchHead, signs: list[int], *, by_cell: bool) -> None:
        super().__init__()
        self.head, self.signs, self.by_cell = head, signs, by_cell

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the evidence, and features for each cell or pooled over what looks most like fire."""
        logits, evidence, hidden = self.head(tokens)
        deep = tokens[..., tokens.shape[2] // 2 :]
        if self.by_cell:
            return logits, evidence, _side_by_side(deep[:, 1:], hidden.flatten(1, 2))
        attention = evidence[:, self.signs].amax(1).flatten(1).softmax(1)[:, None]
        return logits, evidence, _side_by_side(deep[:, :1], attention @ deep[:, 1:], attention @ hidden.flatten(1, 2))


def _side_by_side(*parts: Tensor) -> Tensor:
    """Join features so that each part has an equal say in a cosine."""
    return torch.cat([functional.normalize(part, dim=2) for part in parts], 2)


def fire_like_outputs(outputs: Sequence[str]) -> list[int]:
    """The places of fire, flame and smoke among the outputs."""
    return [index for index, name in enumerate(outputs) if name in (FIRE, *FIRE_SIGNS)]


def fit_head(
    bank: Bank,
    chances: np.ndarray,
    outputs: Sequence[str],
    *,
    steps: int,
    sharpness: float,
    seed: int = 0,
) -> PatchHead:
    """Train a head on views drawn with these chances."""
    torch.manual_seed(seed)
    head = PatchHead(bank.tokens.shape[2], len(outputs), sharpness)
    signs, cumulative = fire_like_outputs(outputs), np.cumsum(chances)

    def losses(step: Step) -> dict[str, Tensor]:
        views = np.searchsorted(cumulative, step.rng.random(_BATCH) * cumulative[-1], side="right")
        logits, evidence, _ = head(_as_float(bank.batch(views)), STEP)
        truth, cells = torch.from_numpy(bank.truth[views]), torch.from_numpy(bank.cells[views]).float()
        labels = known_bce(logits, truth[:, :-1]).sum(1)
        if signs:
            labels = labels + known_bce(logits[:, signs].amax(1), truth[:, -1])
        inside, outside = cells == 1, cells == 0
        missed = (functional.softplus(-evidence) * inside).sum((2, 3)) / inside.sum((2, 3)).clamp(min=1)
        stray = (functional.softplus(evidence) * outside).mean((2, 3))
        return {"label": labels.mean(), "box": (0.5 * missed + 4 * stray).sum(1).mean()}

    optimizer = torch.optim.AdamW(head.parameters(), 1.5e-3, weight_decay=0.3, fused=True)
    head.history = fit(head, losses, optimizer, steps=steps, seed=seed)
    return head


@torch.no_grad()
def predict(head: PatchHead, bank: Bank, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logits and the evidence of some views."""
    parts = np.array_split(views, len(views) // _BATCH + 1)
    with autocast():
        found = [head(_as_float(bank.batch(part)), STEP)[:2] for part in parts]
    logits, evidence = (torch.cat(column).numpy() for column in zip(*found, strict=True))
    return logits, evidence


def _as_float(tokens: Tensor) -> Tensor:
    return tokens.to(torch.bfloat16 if has_bf16() else torch.float32)
