"""Between logits and scores."""

import numpy as np


def sigmoid(logit: np.ndarray) -> np.ndarray:
    """From a logit to a score."""
    return 0.5 + 0.5 * np.tanh(logit / 2)


def logit_of(score: float) -> float:
    """From a score to a logit."""
    return float(np.log(score / (1 - score)))
