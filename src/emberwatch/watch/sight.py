"""Whether a camera can see."""

import math
from collections import deque

from emberwatch.media.visibility import BLANK, DARK, NOISE

OFFLINE, FROZEN, BLACK, COVERED = "offline", "frozen", "black", "covered"
_KINDS = {DARK: BLACK, BLANK: BLACK, NOISE: OFFLINE}
_UNUSABLE_S = 2.0
_FROZEN_S, _FROZEN_AT_FIRST_S, _FROZEN_LOOKS = 30.0, 90.0, 3
Blindness = tuple[str, str]
"""Its kind, and the reason in words."""


class Sight:
    """Judges a camera by its frames. A live sensor's noise makes each differ, so only exact repeats are frozen."""

    def __init__(self, frozen_after_s: float | None) -> None:
        self._frozen_after_s = frozen_after_s
        self._digests: deque[bytes] = deque(maxlen=8)  # A frozen picture, encoded again, comes in a few versions.
        self._changed_at, self._unusable_since = math.nan, math.nan
        self._gaps_s: deque[float] = deque(maxlen=9)
        self.repeats = 0

    @property
    def usual_gap_s(self) -> float | None:
        """How often the picture changes."""
        return sorted(self._gaps_s)[len(self._gaps_s) // 2] if self._gaps_s else None

    @property
    def is_changing(self) -> bool:
        """Whether the latest picture differs from an earlier one."""
        return bool(self._gaps_s) and not self.repeats

    def is_between_pictures(self, time: float) -> bool:
        """Whether a repeat comes only of asking more often than the camera takes pictures."""
        return bool(self.repeats) and len(self._gaps_s) >= 3 and time - self._changed_at < 1.5 * (self.usual_gap_s or 0)

    def judge(self, time: float, digest: bytes, cannot_see: str | None) -> Blindness | None:
        """Take the next frame. One bad frame alone is not blindness."""
        if digest in self._digests:
            self.repeats += 1
        else:
            self._gaps_s.extend([time - self._changed_at] if time > self._changed_at else [])
            self._digests.append(digest)
            self._changed_at, self.repeats = time, 0
        if cannot_see:
            self._unusable_since = time if math.isnan(self._unusable_since) else self._unusable_since
            lasts = time - self._unusable_since >= _UNUSABLE_S
            return (_KINDS.get(cannot_see, COVERED), cannot_see) if lasts else None
        self._unusable_since, usual_s = math.nan, self.usual_gap_s
        limit_s = self._frozen_after_s or (max(_FROZEN_S, 3 * usual_s) if usual_s else _FROZEN_AT_FIRST_S)
        if self.repeats >= _FROZEN_LOOKS and time - self._changed_at >= limit_s:
            return FROZEN, "the picture is frozen"
        return None
