"""Whether a camera can see, and when to say that it cannot."""

import math
import statistics
from collections import deque

from emberwatch.media.visibility import BLANK, DARK, NOISE

OFFLINE = "offline"
FROZEN = "frozen"
BLACK = "black"
COVERED = "covered"
Blindness = tuple[str, str]
"""Its kind, and the reason in words."""

_KINDS = {DARK: BLACK, BLANK: BLACK, NOISE: OFFLINE}
_UNUSABLE_S = 2.0
_FROZEN_S = 30.0
_FROZEN_AT_FIRST_S = 90.0
_FROZEN_LOOKS = 3
_TOLD_FOR_S = 3600.0
_MOST_REASONS = 5


class Sight:
    """Judges a camera by its frames."""

    def __init__(self, frozen_after_s: float | None) -> None:
        self._frozen_after_s = frozen_after_s
        self._changed_at = math.nan
        self._unusable_since: float | None = None
        self._gaps_s: deque[float] = deque(maxlen=9)
        self.repeats = 0

    @property
    def usual_gap_s(self) -> float | None:
        """How often the picture changes."""
        return statistics.median_high(self._gaps_s) if self._gaps_s else None

    @property
    def is_changing(self) -> bool:
        """Whether the latest picture differs from an earlier one."""
        return bool(self._gaps_s) and not self.repeats

    def is_between_pictures(self, time: float) -> bool:
        """Whether a repeat comes only of asking more often than the camera takes pictures."""
        if not self.repeats or len(self._gaps_s) < 3:
            return False
        return time - self._changed_at < 1.5 * (self.usual_gap_s or 0)

    def judge(self, time: float, cannot_see: str | None, *, is_repeat: bool) -> Blindness | None:
        """Take the next frame. One bad frame alone is not blindness."""
        if is_repeat:
            self.repeats += 1
        else:
            self._note_change(time)
        if cannot_see:
            return self._judge_unusable(time, cannot_see)
        self._unusable_since = None
        if self.repeats >= _FROZEN_LOOKS and time - self._changed_at >= self._frozen_limit_s():
            return FROZEN, "the picture is frozen"
        return None

    def _note_change(self, time: float) -> None:
        if time > self._changed_at:
            self._gaps_s.append(time - self._changed_at)
        self._changed_at = time
        self.repeats = 0

    def _judge_unusable(self, time: float, cannot_see: str) -> Blindness | None:
        if self._unusable_since is None:
            self._unusable_since = time
        if time - self._unusable_since < _UNUSABLE_S:
            return None
        return _KINDS.get(cannot_see, COVERED), cannot_see

    def _frozen_limit_s(self) -> float:
        if self._frozen_after_s:
            return self._frozen_after_s
        if self.usual_gap_s:
            return max(_FROZEN_S, 3 * self.usual_gap_s)
        return _FROZEN_AT_FIRST_S


class BlindSpell:
    """Why a camera is blind, and what the operator has been told since it last saw."""

    def __init__(self, blindness: Blindness | None = None) -> None:
        self.kind, self.reason = blindness or (None, None)
        self._told_at: dict[Blindness, float] = {}

    def change_to(self, blindness: Blindness, time: float) -> bool:
        """Take another reason, and say whether it is news.

        It is not if it was told in the last hour, as when a camera flaps between two faults, or if many
        reasons of its kind were, as when each error's text differs.
        """
        self.kind, self.reason = blindness
        self._told_at = {told: at for told, at in self._told_at.items() if abs(time - at) < _TOLD_FOR_S}
        of_its_kind = sum(kind == self.kind for kind, _ in self._told_at)
        if blindness in self._told_at or of_its_kind >= _MOST_REASONS:
            return False
        self._told_at[blindness] = time
        return True
