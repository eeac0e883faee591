"""The threads that look at frames. A thread cannot be stopped, so one that hangs is left behind and replaced."""

import threading
import time

from emberwatch.core.cores import WORKERS
from emberwatch.core.errors import why_unreadable
from emberwatch.core.results import Failure
from emberwatch.watch import clock
from emberwatch.watch.backlog import Arrival
from emberwatch.watch.camera import WatchedCamera
from emberwatch.watch.frames import FrameResult

STUCK_S = 30.0
_SLOW_S = 5.0
_MOST_STUCK = 16
_LAST_LOOKS_S = 2.0


class LookThread(threading.Thread):
    """One look at one frame. `outcome` is None while it runs."""

    def __init__(self, camera: WatchedCamera, arrival: Arrival, wake: threading.Event) -> None:
        super().__init__(daemon=True)
        self._camera = camera
        self._wake = wake
        self._started_at = clock.now()
        self.arrival = arrival
        self.outcome: FrameResult | Failure | None = None

    @property
    def age_s(self) -> float:
        """The time since it began."""
        return clock.now() - self._started_at

    def run(self) -> None:
        """Look at the frame."""
        try:
            self.outcome = self._camera.examine(self.arrival.capture)
        except BaseException as error:  # A look that ends with no outcome would count as stuck for ever.
            cause = why_unreadable(error) if isinstance(error, Exception) else type(error).__name__
            self.outcome = Failure(self.arrival.capture.name, cause)
        self._wake.set()


class Workers:
    """Room for one look on each core. Each sets `wake` when it ends."""

    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake
        self._looks: list[LookThread] = []

    def has_room(self) -> bool:
        """Whether another look may start.

        A slow look may be hanging, so it gives up its place. Only so many do, or a slow machine would start ever more.
        """
        self._looks = [look for look in self._looks if look.outcome is None]
        ages_s = [look.age_s for look in self._looks]
        stuck = sum(age_s > STUCK_S for age_s in ages_s)
        slow = sum(_SLOW_S < age_s <= STUCK_S for age_s in ages_s)
        return len(ages_s) - min(stuck, _MOST_STUCK) - min(slow, WORKERS) < WORKERS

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


def has_running_looks() -> bool:
    """Whether a look outlives its watch. Python would wait at exit for the threads that the detector started for it."""
    return any(isinstance(thread, LookThread) for thread in threading.enumerate())
