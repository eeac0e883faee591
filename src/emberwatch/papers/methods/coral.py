"""Deep CORAL (Sun and Saenko, 2016)."""

from torch import Tensor

from emberwatch.papers.methods.base import DomainPair, Method


def _covariance(rows: Tensor) -> Tensor:
    """The unbiased estimate, or zeros for a single row."""
    return rows.T.cov(correction=1 if len(rows) > 1 else 0)


def coral(source: Tensor, target: Tensor) -> Tensor:
    """‖C_s − C_t‖²_F / 4d², for the covariances of d channels."""
    return (_covariance(source) - _covariance(target)).square().mean() / 4


class DeepCoral(Method):
    """Aligns the covariances."""

    def forward(self, pair: DomainPair) -> Tensor:
        """The adaptation loss."""
        return pair.ramp * coral(pair.source, pair.target)
