"""Local maximum mean discrepancy, the loss of DSAN."""

import torch
from torch import Tensor

_OCTAVES = range(-2, 3)


def gaussian_kernels(points: Tensor) -> Tensor:
    """The sum of five Gaussian kernels, with bandwidths around the mean squared distance."""
    points = points - points.mean(0)
    lengths = points.square().sum(1)
    distances = (lengths + lengths[:, None] - 2 * points @ points.T).clamp(min=0)
    bandwidth = (distances.detach().sum() / (len(points) ** 2 - len(points))).clamp(min=1e-12)
    return torch.stack([torch.exp(-distances / (bandwidth * 2.0**octave)) for octave in _OCTAVES]).sum(0)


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
        source_classes, target_classes = source_classes.float(), target_classes.detach().float()
        likeliest = torch.bincount(target_classes.argmax(1), minlength=target_classes.shape[1])
        counted = (source_classes.sum(0) > 0) & (likeliest > 0)
        weights = torch.cat(
            [side / side.sum(0).clamp(min=1e-12) * sign for side, sign in ((source_classes, 1), (target_classes, -1))]
        )
        each = (weights * (gaussian_kernels(torch.cat([source, target]).float()) @ weights)).sum(0)
        shares = likeliest / len(target) if by_share else 1 / counted.sum().clamp(min=1)
        return (each * shares * counted).sum()
