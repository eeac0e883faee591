"""Whether a camera can see, and when to say that it cannot."""

import statistics
from collections import deque

from emberwatch.media.visibility import BLANK, DAMAGED, DARK, NOISE
from emberwatch.watch.repeats import Novelty

OFFLINE = "offline"
FROZEN = "frozen"
BLACK = "black"
COVERED = "covered"
STUCK = "stuck"
Blindness = tuple[str, str]
"""Its kind, and the reason in words."""

_KINDS = {DARK: BLACK, BLANK: BLACK, NOISE: OFFLINE, DAMAGED: OFFLINE}
_UNUSABLE_S = 2.0
_FROZEN_S = 30.0
_FROZEN_AT_FIRST_S = 90.0
_FROZEN_LOOKS = 3
_GRAINS_TO_THAW = 3
"""Now and then an encoder changes its quality, which gives one frame of a frozen video new grain."""
_TOLD_FOR_S = 3600.0
_MOST_REASONS = 5


class _Pace:
    """When something last happened, and how long it usually takes to happen again."""

    def __init__(self) -> None:
        self.looks_since = 0
        self._since: float | None = None
        self.gaps_s: deque[float] = deque(maxlen=9)

    @property
    def usual_gap_s(self) -> float | None:
        return statistics.median_high(self.gaps_s) if self.gaps_s else None

    def waited_s(self, time: float) -> float:
        return 0 if self._since is None else time - self._since

    def step(self, time: float, *, happened: bool) -> None:
        if self._since is not None and not happened:
            self.looks_since += 1
            return
        if self.waited_s(time) > 0:
            self.gaps_s.append(self.waited_s(time))
        self._since = time
        self.looks_since = 0


class Sight:
    """Judges a camera by its frames."""

    def __init__(self, frozen_after_s: float | None, *, is_frozen: bool = False) -> None:
        self._frozen_after_s = frozen_after_s
        self._is_frozen = is_frozen
        self._unusable_since: float | None = None
        self._changes = _Pace()
        self._signs_of_life = _Pace()
        self._grains_in_a_row = 0

    @property
    def usual_gap_s(self) -> float | None:
        """How often the picture changes."""
        return self._changes.usual_gap_s

    def is_between_pictures(self, time: float) -> bool:
        """Whether a repeat comes only of asking more often than the camera takes pictures."""
        if not self._changes.looks_since or len(self._changes.gaps_s) < 3:
            return False
        return self._changes.waited_s(time) < 1.5 * (self.usual_gap_s or 0)

    def judge(
        self, time: float, novelty: Novelty, cannot_see: str | None, *, is_video: bool = False
    ) -> Blindness | None:
        """Take the next frame. One bad frame alone is not blindness."""
        self._changes.step(time, happened=novelty is not Novelty.REPEAT)
        self._judge_life(time, novelty, is_video=is_video)
        if cannot_see:
            return self._judge_unusable(time, cannot_see)
        self._unusable_since = None
        return (FROZEN, "the picture is frozen") if self._is_frozen else None

    def _judge_life(self, time: float, novelty: Novelty, *, is_video: bool) -> None:
        life = self._signs_of_life
        is_overdue = life.waited_s(time) >= self._frozen_limit_s()
        life.step(time, happened=novelty >= Novelty.GRAIN)
        if is_overdue:
            self._grains_in_a_row = 0
        if novelty is Novelty.SCENE:
            self._is_frozen = False
        elif novelty is Novelty.GRAIN:
            self._grains_in_a_row += 1
            if not is_video or self._grains_in_a_row >= _GRAINS_TO_THAW:
                self._is_frozen = False
        elif is_overdue and life.looks_since >= _FROZEN_LOOKS:
            self._is_frozen = True

    def _judge_unusable(self, time: float, cannot_see: str) -> Blindness | None:
        if self._unusable_since is None:
            self._unusable_since = time
        if time - self._unusable_since < _UNUSABLE_S:
            return None
        return _KINDS.get(cannot_see, COVERED), cannot_see

    def _frozen_limit_s(self) -> float:
        if self._frozen_after_s:
            return self._frozen_after_s
        if usual_s := self._signs_of_life.usual_gap_s:
            return max(_FROZEN_S, 3 * usual_s)
        return _FROZEN_AT_FIRST_S


class BlindSpell:
    """Why a camera is blind, and what the operator has been told since it last saw."""

    def __init__(self, blindness: Blindness | None = None) -> None:
        self.kind = blindness[0] if blindness else None
        self.reason = blindness[1] if blindness else None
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
