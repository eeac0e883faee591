"""One live camera between its feed and the workers. It sees only for as long as its results keep arriving."""

import logging
import math
import time

from emberwatch.core.results import Failure
from emberwatch.watch import clock
from emberwatch.watch.camera import WatchedCamera
from emberwatch.watch.events import Event
from emberwatch.watch.feeds import Feed, offline
from emberwatch.watch.frames import FrameResult
from emberwatch.watch.sight import OFFLINE, Blindness
from emberwatch.watch.workers import GIVE_UP_S, LookThread, Workers

_MOST_GIVEN_UP = 3
_log = logging.getLogger(__name__)


class LiveCamera:
    """It has one look at a time. Only the loop's thread uses it."""

    def __init__(self, camera: WatchedCamera, feed: Feed, workers: Workers) -> None:
        self.camera = camera
        self.feed = feed
        self._workers = workers
        self.served_at = -math.inf
        self._result_at = clock.now()
        self._idle_at = clock.now()
        self._look: LookThread | None = None
        self._given_up: list[LookThread] = []
        self._failure = ""
        """Why its last look gave no result."""

    @property
    def trouble(self) -> str:
        """What has gone wrong since its last result."""
        return self.feed.trouble or self._failure

    @property
    def is_ready(self) -> bool:
        """Whether it has a frame, and may start a look."""
        return bool(self.feed.backlog) and self._look is None and not self._is_jammed

    @property
    def has_ended(self) -> bool:
        """Whether it is a video of which nothing is left to look at."""
        return self.feed.has_ended and self._look is None and not self.is_ready

    def start_look(self) -> None:
        """Hand its next frame to a worker."""
        arrival = self.feed.backlog.take()
        if arrival:
            self.served_at = clock.now()
            self._look = self._workers.start(self.camera, arrival)

    def events(self) -> list[Event]:
        """Take the result of its look, if that has come, and report blindness if none has for too long."""
        self.camera.dropped = self.feed.backlog.dropped
        events = self._collect()
        blindness = self._blindness()
        if blindness:
            events += self.camera.go_blind(time.time(), blindness)
        return events

    @property
    def _is_jammed(self) -> bool:
        return len(self._given_up) >= _MOST_GIVEN_UP

    def _collect(self) -> list[Event]:
        self._given_up = [look for look in self._given_up if look.outcome is None]
        look = self._look
        if look is None:
            return []
        outcome = look.outcome
        if outcome is None and look.age_s <= GIVE_UP_S:
            return []
        self._look = None
        if isinstance(outcome, FrameResult):
            return self._take(outcome, look)
        if isinstance(outcome, Failure):
            self._fail(f"its picture cannot be read: {outcome.error}", look)
        else:
            self._given_up.append(look)
            self._fail(f"a look at one of its frames had not ended after {GIVE_UP_S:g} s", look)
        return []

    def _take(self, result: FrameResult, look: LookThread) -> list[Event]:
        self.camera.delay_s = clock.now() - look.arrival.arrived_at
        try:
            events = self.camera.take(result)
        except Exception as error:  # One camera's odd frame must not stop the others.
            self._fail(f"its frame cannot be judged ({type(error).__name__})", look)
            return []
        self._result_at = clock.now()
        self._failure = ""
        return events

    def _fail(self, failure: str, look: LookThread) -> None:
        """Log each file that is lost, but a stream's failure only when it begins."""
        file = look.arrival.capture.name
        if file:
            _log.warning("%r skips %r: %s", self.camera.name, file, failure)
        elif failure != self._failure:
            _log.warning("%r skips a frame: %s", self.camera.name, failure)
        self._failure = failure

    def _blindness(self) -> Blindness | None:
        if self._is_jammed:
            return OFFLINE, f"the watch is stuck on {_MOST_GIVEN_UP} of its frames; restart the watch"
        if self._look and self._look.age_s > self._workers.stuck_s:
            return OFFLINE, "the watch is stuck on one of its frames"
        if self._look or self.feed.backlog:
            return self._why_no_results()
        self._idle_at = clock.now()
        return self._why_no_frames()

    def _why_no_results(self) -> Blindness | None:
        """Its frames do come, so it is allowed the time in which a stuck worker is replaced."""
        now = clock.now()
        if now - self._result_at <= self.feed.patience_s + self._workers.stuck_s:
            return None
        if self._failure:
            return offline(self._failure)
        # The first frame after an outage has not waited all that time.
        if now - self._idle_at <= self._workers.stuck_s:
            return None
        return OFFLINE, "the watch is overloaded or stuck, and does not get to its frames"

    def _why_no_frames(self) -> Blindness | None:
        now = clock.now()
        if self.feed.is_refused or now - self.feed.arrived_at > self.feed.patience_s:
            return self.feed.why_silent()
        if now - self._result_at > self.feed.patience_s:
            return offline(self.trouble) if self.trouble else self.feed.why_silent()
        return None
