"""Local maximum mean discrepancy, the loss of DSAN."""

import torch
from torch import Tensor

_OCTAVES = range(-2, 3)


def gaussian_kernels(points: Tensor) -> Tensor:
    """The sum of five Gaussian kernels, with bandwidths around the mean squared distance."""
    points = points - points.mean(0)
    squared_norms = points.square().sum(1)
    squared_distances = (squared_norms + squared_norms[:, None] - 2 * points @ points.T).clamp(min=0)
    pairs = len(points) ** 2 - len(points)
    bandwidth = (squared_distances.detach().sum() / pairs).clamp(min=1e-12)
    kernels = [torch.exp(-squared_distances / (bandwidth * 2.0**octave)) for octave in _OCTAVES]
    return torch.stack(kernels).sum(0)


def lmmd(
    source: Tensor, target: Tensor, source_classes: Tensor, target_classes: Tensor, *, by_share: bool = False
) -> Tensor:
    """The distance between two domains, class by class.

    This is equation 4 of "Unsupervised Domain Adaptation for Forest Fire Recognition Using
    Transferable Knowledge from Public Datasets". The classes are rows × classes: one-hot for the
    source and probabilities for the target. A class counts if it is in the source and is some target
    row's likeliest. As published, classes count equally, so that one false alarm can stand for all
    of a site's fire; `by_share` weighs each class by its share of the target instead.
    """
    with torch.autocast(source.device.type, enabled=False):
        source_classes = source_classes.float()
        target_classes = target_classes.detach().float()
        target_counts = torch.bincount(target_classes.argmax(1), minlength=target_classes.shape[1])
        in_both = (source_classes.sum(0) > 0) & (target_counts > 0)

        weights = torch.cat([_weights_in_class(source_classes), -_weights_in_class(target_classes)])
        kernels = gaussian_kernels(torch.cat([source, target]).float())
        class_distances = (weights * (kernels @ weights)).sum(0)

        class_shares = target_counts / len(target) if by_share else 1 / in_both.sum().clamp(min=1)
        return (class_distances * class_shares * in_both).sum()


def _weights_in_class(classes: Tensor) -> Tensor:
    """Each row's share of each class. A class that no row has keeps weights of zero."""
    return classes / classes.sum(0).clamp(min=1e-12)
