"""Deep Adaptation Network (Long et al., 2015), on the bottleneck."""

from torch import Tensor

from emberwatch.papers.methods.base import DomainPair, Method
from emberwatch.train.lmmd import lmmd


def multi_kernel_mmd(source: Tensor, target: Tensor) -> Tensor:
    """MMD under five Gaussian kernels, which is LMMD with all rows in one class."""
    return lmmd(source, target, source.new_ones(len(source), 1), target.new_ones(len(target), 1))


class Dan(Method):
    """Aligns the domains as wholes."""

    trade_off = 0.5

    def forward(self, pair: DomainPair) -> Tensor:
        """The adaptation loss."""
        return pair.ramp * multi_kernel_mmd(pair.source, pair.target)
