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
from emberwatch.papers.methods.base import CLASSES, DomainPair, Method


def local_share(errors: Tensor) -> Tensor:
    """ω, from the balanced error rates of the global discriminator and then each local one."""
    distances = 2 * (1 - 2 * errors.clamp(0, 0.5))
    overall = distances[0]
    local = distances[1:].mean()
    return torch.where(overall + local > 0, local / (overall + local), 0.5)


class Daan(Method):
    """The global and the local discriminators, weighed anew after each epoch."""

    omega: Tensor
    mistakes: Tensor
    rows: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.overall = Discriminator(width)
        self.local = LocalDiscriminators(width)
        self.register_buffer("omega", torch.tensor(0.5))
        self.register_buffer("mistakes", torch.zeros(1 + CLASSES, 2))
        self.register_buffer("rows", torch.zeros(2))

    def forward(self, pair: DomainPair) -> Tensor:
        """The adaptation loss."""
        overall = self.overall(reversed_features(pair))
        local = self.local(pair)
        omega = self.omega.clone()  # The buffer may change before this step's backward pass.
        self._count_mistakes(torch.stack([overall, *local]), domains_of(pair))
        if pair.ends_epoch:
            self._update_omega()
        return (1 - omega) * domain_loss([overall], pair) + omega * domain_loss(local, pair)

    def _count_mistakes(self, logits: Tensor, domains: Tensor) -> None:
        """Count them for each discriminator and each domain, as a balanced error rate needs."""
        is_wrong = logits.argmax(2) != domains
        in_domain = functional.one_hot(domains, 2).float()
        self.mistakes += is_wrong.float() @ in_domain
        self.rows += in_domain.sum(0)

    def _update_omega(self) -> None:
        balanced_errors = (self.mistakes / self.rows).mean(1)
        self.omega.copy_(local_share(balanced_errors))
        self.mistakes.zero_()
        self.rows.zero_()
