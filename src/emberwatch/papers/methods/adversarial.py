"""The parts of the adversarial methods.

Every discriminator sees both domains in one batch, with the same domain labels, and has no batch
normalisation, which would hide a shift between the domains from it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from emberwatch.papers.methods.base import CLASSES, DomainPair
from emberwatch.train.devices import autocast

_HIDDEN = 1024


class Discriminator(nn.Sequential):
    """Tells the source (0) from the target (1)."""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Linear(width, _HIDDEN),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(_HIDDEN, 2),
        )

    def forward(self, features: Tensor) -> Tensor:
        """The logits of the two domains."""
        with autocast(features.device):
            return super().forward(features).float()  # type: ignore[no-untyped-call]


class LocalDiscriminators(nn.ModuleList):
    """One for each class. Each sees the features times the guessed chance of its class."""

    def __init__(self, width: int) -> None:
        super().__init__(Discriminator(width) for _ in range(CLASSES))

    def forward(self, pair: DomainPair) -> list[Tensor]:
        """Each one's logits."""
        features = reversed_features(pair)
        guesses = torch.cat([pair.source_guesses, pair.target_guesses]).detach()
        return [discriminator(features * guesses[:, index, None]) for index, discriminator in enumerate(self)]


def reversed_features(pair: DomainPair) -> Tensor:
    """Both domains' features as they are, but with their gradient times −`ramp`."""
    features = torch.cat([pair.source, pair.target])
    return features.detach() - pair.ramp * (features - features.detach())


def domains_of(pair: DomainPair) -> Tensor:
    """The domain of each row of `reversed_features`."""
    rows = torch.arange(len(pair.source) + len(pair.target), device=pair.source.device)
    return (rows >= len(pair.source)).long()


def domain_loss(all_logits: Sequence[Tensor], pair: DomainPair) -> Tensor:
    """The sum of some discriminators' cross-entropies."""
    domains = domains_of(pair)
    return torch.stack([functional.cross_entropy(logits, domains) for logits in all_logits]).sum()
