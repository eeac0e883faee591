"""What keeps adaptation from doing harm: careful pseudo-labels, refusals and the choice among candidates.

Nothing here assumes how much of a site shows fire, and nothing rewards confident or balanced
answers, which would favour invented fire at a quiet site.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emberwatch.models.adapter import unit_length

_NEIGHBOURS = 12
_CONFIDENT = 0.8
_ALIKE = 0.85
_LEAST_GAIN = 0.015
"""Less than this is within the noise of the trials."""


def neighbour_mean(features: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row of `features`, the mean of `values` over the rows of `known` that are most like it."""
    count = min(_NEIGHBOURS, len(known))
    nearest = np.argpartition(-unit_length(features) @ unit_length(known).T, count - 1, axis=1)[:, :count]
    mean: np.ndarray = values[nearest].mean(axis=1)
    return mean


def pseudo_labels(features: np.ndarray, scores: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """1 or 0 where a frame and its look-alikes agree with confidence, and NaN elsewhere.

    `corrections` are 1, 0 or NaN. Each casts doubt on the opposite guess for frames that resemble its own.
    """
    smoothed = (scores + neighbour_mean(features, features, scores)) / 2
    guesses = np.select([smoothed > _CONFIDENT, smoothed < 1 - _CONFIDENT], [1, 0], np.nan)
    corrected, directions = ~np.isnan(corrections), unit_length(features)
    doubted = (directions @ directions[corrected].T > _ALIKE) & (guesses[:, None] != corrections[corrected])
    return np.where(doubted.any(axis=1), np.nan, guesses)


def recurring(features: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Which frames show a view that comes back in another run of the footage.

    Only those are worth drawing fire into. Drawn into scenes that never return, it teaches nothing
    of the site, and merely makes the model quicker to raise an alarm.
    """
    directions = unit_length(features)
    return ((directions @ directions.T > _ALIKE) & (runs[:, None] != runs)).any(axis=1)


@dataclass(frozen=True)
class Tally:
    """How many of some trials went wrong."""

    wrong: int = 0
    of: int = 0

    @classmethod
    def count(cls, wrong: Sequence[bool] | np.ndarray) -> "Tally":
        """Tally one outcome for each trial."""
        return cls(int(np.sum(wrong)), len(wrong))

    @property
    def rate(self) -> float:
        """The share that went wrong; 0 of no trials."""
        return self.wrong / max(self.of, 1)


@dataclass(frozen=True)
class Scorecard:
    """A candidate's errors. Only `known_errors`, on frames whose truth the operator gave, may have taught it."""

    name: str
    source_misses: Tally
    source_alarms: Tally
    drawn_misses: Tally
    quiet_alarms: Tally
    site_misses: Tally
    known_errors: Tally = Tally()
    new_alarms: Tally = Tally()
    known_alarms: Tally = Tally()
    """Those of `known_errors` that are alarms where the operator said that there is no fire."""

    @property
    def error(self) -> float:
        """What selection minimises."""
        return self.drawn_misses.rate + 2 * self.quiet_alarms.rate + 2 * self.known_errors.rate


_GUARDS = {
    "source_misses": (0.01, 0, "it loses held-out source fire"),
    "drawn_misses": (0.02, 1, "it loses drawn-in fire"),
    "site_misses": (0.0, 0, "it loses fire that the site's footage shows"),
    "source_alarms": (0.02, 0, "it raises false alarms on held-out source pictures"),
    "quiet_alarms": (0.0, 0, "it raises alarms on quiet frames"),
    "new_alarms": (0.0, 0, "it raises new alarms on frames that may well be quiet"),
    "known_alarms": (0.0, 0, "it raises alarms where you said that there is no fire"),
}
"""For each trial: by what share its errors may rise; by what count, to meet the operator's word; and the refusal."""


def refusal(candidate: Scorecard, unadapted: Scorecard) -> str | None:
    """Why a candidate must not be used, or None."""
    for trial, (share, count, reason) in _GUARDS.items():
        after, before = getattr(candidate, trial), getattr(unadapted, trial)
        if after.wrong - before.wrong > max(share * before.of, count * bool(unadapted.known_errors.of)):
            return reason
    return None


def select(cards: Sequence[Scorecard]) -> int:
    """The index of the best card that is not refused. The first is the unadapted model, which wins near ties."""
    allowed = [index for index, card in enumerate(cards) if not refusal(card, cards[0])]
    return min(allowed, key=lambda index: cards[index].error + _LEAST_GAIN * bool(index))
