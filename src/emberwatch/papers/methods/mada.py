"""Multi-Adversarial Domain Adaptation (Pei et al., 2018)."""

from torch import Tensor

from emberwatch.papers.methods.adversarial import LocalDiscriminators, domain_loss
from emberwatch.papers.methods.base import DomainPair, Method


class Mada(Method):
    """One discriminator for each class."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.local = LocalDiscriminators(width)

    def forward(self, pair: DomainPair) -> Tensor:
        """The adaptation loss."""
        return domain_loss(self.local(pair), pair)
