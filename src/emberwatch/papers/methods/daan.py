"""Dynamic Adversarial Adaptation Network (Yu et al., 2019): equation 11 of the domain adaptation paper."""

import torch
from torch import Tensor
from torch.nn import functional

from emberwatch.papers.methods.adversarial import (
    Discriminator,
    LocalDiscriminators,
    domain_loss,
    domains_of,
    reversed_features,
)
from emberwatch.papers.methods.base import CLASSES, Method, Pair


def local_share(errors: Tensor) -> Tensor:
    """ω, from the balanced error rates of the global discriminator and then each local one."""
    distances = 2 * (1 - 2 * errors.clamp(0, 0.5))
    overall, local = distances[0], distances[1:].mean()
    return torch.where(overall + local > 0, local / (overall + local), 0.5)


class Daan(Method):
    """The global and the local discriminators, weighed anew after each epoch."""

    omega: Tensor
    mistakes: Tensor
    rows: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.overall, self.local = Discriminator(width), LocalDiscriminators(width)
        self.register_buffer("omega", torch.tensor(0.5))
        self.register_buffer("mistakes", torch.zeros(1 + CLASSES, 2))
        self.register_buffer("rows", torch.zeros(2))

    def forward(self, pair: Pair) -> Tensor:
        """The adaptation loss."""
        overall, local, omega = self.overall(reversed_features(pair)), self.local(pair), self.omega.clone()
        domains = functional.one_hot(domains_of(pair), 2).float()
        self.mistakes += (torch.stack([overall, *local]).argmax(2) != domains_of(pair)).float() @ domains
        self.rows += domains.sum(0)
        if pair.ends_epoch:
            self.omega.copy_(local_share((self.mistakes / self.rows).mean(1)))
            self.mistakes.zero_()
            self.rows.zero_()
        return (1 - omega) * domain_loss([overall], pair) + omega * domain_loss(local, pair)
