"""The threads that look at frames. A thread cannot be stopped, so one that hangs is left behind and replaced."""

import math
import threading
import time
from collections import deque

from emberwatch.core.cores import WORKERS
from emberwatch.core.errors import why_unreadable
from emberwatch.core.results import Failure
from emberwatch.watch import clock
from emberwatch.watch.backlog import Arrival
from emberwatch.watch.camera import WatchedCamera
from emberwatch.watch.frames import FrameResult

GIVE_UP_S = 120.0
"""Until then a stuck look may only be a very slow one, and its result still counts."""
_SLOW_S = 5.0
_STUCK_S = 30.0
_USUAL_LOOKS = 3
"""On a slow machine, a look is not slow or stuck before it has taken so many times as long as others."""
_REMEMBERED_LOOKS = 8
_MOST_SPARE = 16
_LAST_LOOKS_S = 2.0


class LookThread(threading.Thread):
    """One look at one frame. `outcome` is None while it runs."""

    def __init__(self, camera: WatchedCamera, arrival: Arrival, wake: threading.Event) -> None:
        super().__init__(daemon=True)
        self._camera = camera
        self._wake = wake
        self.started_at = clock.now()
        self.arrival = arrival
        self.outcome: FrameResult | Failure | None = None
        self.duration_s = 0.0

    @property
    def age_s(self) -> float:
        """The time since it began."""
        return clock.now() - self.started_at

    def run(self) -> None:
        """Look at the frame."""
        try:
            outcome = self._camera.examine(self.arrival.capture)
        except BaseException as error:  # A look that ends with no outcome would count as stuck for ever.
            cause = why_unreadable(error) if isinstance(error, Exception) else type(error).__name__
            outcome = Failure(self.arrival.capture.name, cause)
        self.duration_s = self.age_s
        self.outcome = outcome
        self._wake.set()


class Workers:
    """Room for one look on each core. Each sets `wake` when it ends."""

    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake
        self._looks: list[LookThread] = []
        self._durations_s: deque[float] = deque([0.0], maxlen=_REMEMBERED_LOOKS)
        self._overtaken_before = -math.inf

    @property
    def stuck_s(self) -> float:
        """The age from which a look counts as stuck."""
        return min(max(_STUCK_S, _USUAL_LOOKS * max(self._durations_s)), GIVE_UP_S)

    def has_room(self) -> bool:
        """Whether another look may start.

        A slow look that a later one has overtaken is hanging, and gives up its place. When all looks are slow, it may
        be the machine, and more looks would make it slower still. So spare ones are started singly, and far apart.
        """
        self._forget_ended()
        if len(self._looks) >= WORKERS + _MOST_SPARE:
            return False
        slow_s = min(max(_SLOW_S, _USUAL_LOOKS * max(self._durations_s)), self.stuck_s)
        ages_s = [look.age_s for look in self._looks if look.age_s <= slow_s or not self._is_overtaken(look)]
        if len(ages_s) < WORKERS:
            return True
        return min(ages_s) > (slow_s if len(ages_s) == WORKERS else self.stuck_s)

    def start(self, camera: WatchedCamera, arrival: Arrival) -> LookThread:
        """Start a look."""
        look = LookThread(camera, arrival, self._wake)
        look.start()
        self._looks.append(look)
        return look

    def close(self) -> None:
        """Give the running looks a moment to end."""
        deadline = time.monotonic() + _LAST_LOOKS_S
        for look in self._looks:
            look.join(max(deadline - time.monotonic(), 0))

    def _is_overtaken(self, look: LookThread) -> bool:
        return look.started_at < self._overtaken_before

    def _forget_ended(self) -> None:
        ended = [look for look in self._looks if look.outcome is not None]
        for look in ended:
            self._looks.remove(look)
            self._durations_s.append(look.duration_s)
            self._overtaken_before = max(self._overtaken_before, look.started_at)


def has_running_looks() -> bool:
    """Whether a look outlives its watch. Python would wait at exit for the threads that the detector started for it."""
    return any(isinstance(thread, LookThread) for thread in threading.enumerate())
