"""How long a camera that uploads its pictures may be silent, judged by the gaps between its earlier ones."""

import math
import statistics
from collections import deque
from collections.abc import Iterable

FOLDER_OFFLINE_S = 300.0
"""The least patience with a camera whose rhythm is not known yet."""
GAPS_OF_PATIENCE = 2.5
"""One picture may be lost, and the next be late."""
_LEAST_PATIENCE_S = 30.0
_LONGEST_BUNCH_S = 12.0
"""Pictures that all came within this time may be one bunch, which says nothing of when the next is due."""
_SAME_UPLOAD_S = 0.25
_LONGEST_PAUSE_S = 3600.0
"""A longer silence, such as a night, is an outage however often it comes."""
_ALIKE = 0.25
_REMEMBERED_GAPS = 64


class Rhythm:
    """A camera's recent gaps. An outage does not count as one, unless a silence of that length has come before."""

    def __init__(self, earlier_times: Iterable[float] = ()) -> None:
        """`earlier_times` are those of uploads before the watch began, in order and by any clock."""
        self.patience_s = FOLDER_OFFLINE_S
        self._gaps_s: deque[float] = deque(maxlen=_REMEMBERED_GAPS)
        self._pauses_s: deque[float] = deque(maxlen=_REMEMBERED_GAPS)
        self._arrived_at: float | None = None
        for time in earlier_times:
            self.add(time)
        self._arrived_at = None

    def add(self, time: float) -> None:
        """Note a picture's arrival."""
        if self._arrived_at is None:
            self._arrived_at = time
        gap_s = time - self._arrived_at
        if gap_s < _SAME_UPLOAD_S:
            return
        self._arrived_at = time
        self._pauses_s.append(gap_s if self._is_pause(gap_s) else 0)
        self._gaps_s.append(gap_s)
        longest_s = max(*self._pauses_s, statistics.median_low(self._gaps_s))
        least_s = _LEAST_PATIENCE_S if sum(self._gaps_s) > _LONGEST_BUNCH_S else FOLDER_OFFLINE_S
        self.patience_s = max(least_s, GAPS_OF_PATIENCE * longest_s)

    def _is_pause(self, gap_s: float) -> bool:
        if gap_s > _LONGEST_PAUSE_S:
            return False
        return gap_s <= self.patience_s or any(math.isclose(gap_s, other, rel_tol=_ALIKE) for other in self._gaps_s)
