"""The two papers' heads, and what each one's outputs mean."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from emberwatch.core.labels import FIRE
from emberwatch.train.losses import known_bce

NON_FIRE = "non-fire"


class ClassifierHead(nn.Module):
    """`hidden` makes the `width` features that methods align, and `judge` turns those into logits."""

    def __init__(self, outputs: Sequence[str], hidden: nn.Sequential, judge: nn.Sequential, width: int) -> None:
        super().__init__()
        self.outputs = tuple(outputs)
        self.hidden = hidden
        self.judge = judge
        self.width = width

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden features, and a logit for each output."""
        hidden = self.hidden(features)
        return hidden.float(), self.judge(hidden).float()

    def loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        """The mean cross-entropy of the labels that are known."""
        known = (~truth.isnan()).sum()
        return known_bce(logits, truth).sum() / known.clamp(min=1)

    def classes(self, chances: Tensor) -> Tensor:
        """From scores or truth for each output to no fire and fire. An unknown row is in neither."""
        fire = chances[:, self.outputs.index(FIRE)]
        return torch.stack([1 - fire, fire], 1).nan_to_num()


def bottleneck_head(channels: int) -> ClassifierHead:
    """The domain adaptation paper's: a linear bottleneck of 256, and a softmax over no fire and fire.

    That softmax and its cross-entropy depend on the two logits only through their difference, which
    a fixed last layer takes.
    """
    difference = nn.Linear(2, 1, bias=False).requires_grad_(False)
    difference.weight.copy_(torch.tensor([[-1.0, 1.0]]))
    hidden = nn.Sequential(nn.Linear(channels, 256))  # A ReLU here would let a strong LMMD switch every unit off.
    judge = nn.Sequential(nn.Linear(256, 2), difference)
    return ClassifierHead((FIRE,), hidden, judge, width=256)


def multilabel_head(channels: int, outputs: Sequence[str]) -> ClassifierHead:
    """The multilabel paper's. Dropout comes after batch normalisation, so that it cannot shift its statistics."""
    hidden = nn.Sequential(nn.Linear(channels, 512), nn.BatchNorm1d(512), nn.ReLU())
    judge = nn.Sequential(nn.Dropout(0.5), nn.Linear(512, len(outputs)))
    return ClassifierHead(outputs, hidden, judge, width=512)
