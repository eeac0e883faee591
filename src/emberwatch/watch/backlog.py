"""The frames of one camera that wait for a look, and the times that the live logic is given for them."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, replace

from emberwatch.watch import clock
from emberwatch.watch.captures import Capture

LONGEST_WAIT_S = 60.0
_LONGEST_LEAD_S = 60.0
"""How far spacing may put a camera's time ahead, so that a camera that is always fast does not speed its clock up."""


@dataclass(frozen=True)
class Arrival:
    """A frame, and when it came by `clock.now`."""

    capture: Capture
    arrived_at: float


class Backlog:
    """A queue between two threads. The oldest frames are dropped when there are too many or they wait too long.

    A frame is timed by its arrival and never by the camera. Frames that arrive together were taken apart, so the live
    logic gets them at least `spacing_s` apart.
    """

    def __init__(self, most_frames: int, spacing_s: float = 0) -> None:
        self._most_frames = most_frames
        self._spacing_s = spacing_s
        self._lock = threading.Lock()
        self._waiting: deque[Arrival] = deque()
        self._last_time = -math.inf
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, capture: Capture) -> None:
        """Add a frame that has just arrived."""
        with self._lock:
            self._waiting.append(Arrival(capture, clock.now()))
            self._drop_old()

    def take(self) -> Arrival | None:
        """The oldest frame that is still worth a look."""
        with self._lock:
            self._drop_old()
            if not self._waiting:
                return None
            arrival = self._waiting.popleft()
        now = clock.now()
        spaced = max(arrival.arrived_at, self._last_time + self._spacing_s)
        self._last_time = min(spaced, now + _LONGEST_LEAD_S)
        real_time = time.time() - (now - arrival.arrived_at)
        timed = replace(arrival.capture, time=self._last_time, clock_offset_s=real_time - self._last_time)
        return Arrival(timed, arrival.arrived_at)

    def _drop_old(self) -> None:
        too_old = clock.now() - LONGEST_WAIT_S
        while self._waiting and (len(self._waiting) > self._most_frames or self._waiting[0].arrived_at < too_old):
            self._waiting.popleft()
            self.dropped += 1
