"""The cells and notes that the experiments' tables share."""

from collections.abc import Sequence

import numpy as np

from emberwatch.papers.networks.settings import Settings

NOT_THE_PAPERS_DATA = "This is not the paper's data, so the figures cannot be compared with the paper's."
PAPERS_DATA_IS_PRIVATE = "The paper's data is not public, so the figures cannot be compared with the paper's."
_TUNED = {"head": "Heads on cached features", "last": "The last stages tuned", "all": "Every layer tuned"}


def mean_and_spread(values: Sequence[float], form: str, *, of_mean: bool) -> str:
    """The mean ± its standard error, or ± the standard deviation. One value stands alone."""
    if len(values) < 2:
        return format(values[0], form)
    spread = np.std(values, ddof=1)
    if of_mean:
        spread /= len(values) ** 0.5
    return f"{np.mean(values):{form}} ± {spread:{form}}"


def training_note(settings: Settings) -> str:
    """How the networks were trained, in words."""
    length = f"{settings.steps} steps" if settings.steps else f"{settings.epochs} epochs"
    return f"{_TUNED[settings.tune]}, for {length}; the last step is scored."
