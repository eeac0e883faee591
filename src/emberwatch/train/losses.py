"""Losses for labels that are only partly known."""

from torch import Tensor
from torch.nn import functional


def known_bce(logits: Tensor, truth: Tensor) -> Tensor:
    """Binary cross-entropy for each entry, and zero where the truth is unknown."""
    return functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), reduction="none") * ~truth.isnan()
