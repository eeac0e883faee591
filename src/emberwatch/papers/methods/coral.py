"""Deep CORAL (Sun and Saenko, 2016)."""

from torch import Tensor

from emberwatch.papers.methods.base import Method, Pair


def coral(source: Tensor, target: Tensor) -> Tensor:
    """‖C_s − C_t‖²_F / 4d², for the covariances of d channels."""
    source_cov, target_cov = (side.T.cov(correction=int(len(side) > 1)) for side in (source, target))
    return (source_cov - target_cov).square().mean() / 4


class DeepCoral(Method):
    """Aligns the covariances."""

    def forward(self, pair: Pair) -> Tensor:
        """The adaptation loss."""
        return pair.ramp * coral(pair.source, pair.target)
