"""Deep Domain Confusion (Tzeng et al., 2014)."""

from torch import Tensor

from emberwatch.papers.methods.base import DomainPair, Method


def mean_distance(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance between the domains' means: MMD with a linear kernel."""
    return (source.mean(0) - target.mean(0)).square().sum()


class Ddc(Method):
    """Aligns the means."""

    trade_off = 0.25

    def forward(self, pair: DomainPair) -> Tensor:
        """The adaptation loss."""
        return pair.ramp * mean_distance(pair.source, pair.target)
