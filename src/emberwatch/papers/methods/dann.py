"""Domain-Adversarial Neural Network (Ganin et al., 2016): equation 8 of the domain adaptation paper."""

from torch import Tensor

from emberwatch.papers.methods.adversarial import Discriminator, domain_loss, reversed_features
from emberwatch.papers.methods.base import DomainPair, Method


class Dann(Method):
    """One discriminator for the domains as wholes."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.overall = Discriminator(width)

    def forward(self, pair: DomainPair) -> Tensor:
        """The adaptation loss."""
        return domain_loss([self.overall(reversed_features(pair))], pair)
