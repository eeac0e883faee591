"""The live loop. A thread for each camera fetches frames, and a few workers look at them, fairly."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from emberwatch.core.cores import WORKERS
from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.watch.camera import WatchedCamera
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, Capture
from emberwatch.watch.events import Event
from emberwatch.watch.frames import FrameResult
from emberwatch.watch.sight import OFFLINE
from emberwatch.watch.sources import captures_of
from emberwatch.watch.store import Store

FOLDER_OFFLINE_S = 300.0
_OFFLINE_S, _RETRY_S, _SAVE_EVERY_S, _PRUNE_EVERY_S, _LOAD_EVERY_S = 15.0, 2.0, 3.0, 60.0, 30.0
_log = logging.getLogger(__name__)


class _Feed:
    """A camera and its newest frame. A newer one pushes it out, so a slow machine never works on old frames."""

    def __init__(self, camera: WatchedCamera, wake: threading.Event) -> None:
        self.camera, self._wake, source = camera, wake, camera.settings.source
        self._is_folder = isinstance(source, Path) and source.is_dir()
        self._is_file = isinstance(source, Path) and not self._is_folder
        # Uploads come in bunches, so a folder may hold a few frames.
        self.newest: deque[tuple[float, Capture]] = deque(maxlen=8 if self._is_folder else 1)
        self.job: Future[FrameResult | Failure] | None = None
        self.heard_at = self.served_at = self.arrived_at = time.monotonic()
        self.trouble, self.ended, self.dropped_before = "", False, 0

    @property
    def is_silent(self) -> bool:
        """Whether no usable frame has come for too long."""
        settings, usual_s = self.camera.settings, self.camera.sight.usual_gap_s or 0
        least_s = max(FOLDER_OFFLINE_S, 3 * usual_s) if self._is_folder else _OFFLINE_S
        limit_s = settings.offline_after_s or max(least_s, 2.5 * (settings.every_s or SNAPSHOT_EVERY_S))
        return time.monotonic() - self.heard_at > limit_s and not (self.newest or self.job)

    def fetch(self, stop: threading.Event, delay_s: float) -> None:
        """Connect again and again, until `stop` or the end of a file."""
        while not stop.wait(delay_s):
            try:
                for capture in captures_of(self.camera.settings.source, self.camera.settings.every_s, stop):
                    self.camera.dropped += len(self.newest) == self.newest.maxlen
                    self.newest.append((time.monotonic(), capture))
                    self._wake.set()
                self.trouble = ""
            except Exception as error:  # Whatever a camera sends, its thread must go on.
                self.trouble = str(error) if isinstance(error, MediaError) else f"it failed ({type(error).__name__})"
            if self._is_file and (self.camera.frames or self.newest or self.job or self.trouble):
                break
            delay_s = _RETRY_S
        self.ended = True

    def settle(self, outcome: FrameResult | Failure) -> list[Event]:
        """Take a finished look."""
        self.job = None
        if isinstance(outcome, Failure):
            self.trouble = f"its picture cannot be read: {outcome.error}"
            return []
        self.heard_at, self.camera.delay_s = time.monotonic(), time.monotonic() - self.arrived_at
        self.trouble = self.trouble if self.ended else ""
        return self.camera.take(outcome)


def watch_live(
    cameras: Sequence[WatchedCamera], store: Store, heartbeat_s: float, stop: threading.Event, failures: list[Failure]
) -> Iterator[Event]:
    """Yield events until `stop`, or until every source is a file that has ended.

    Heartbeats come from this very loop, so they cease if it hangs.
    """
    wake, due = threading.Event(), dict.fromkeys(("save", "prune", "load", "heartbeat"), -math.inf)
    due["heartbeat"] = time.monotonic() - heartbeat_s + min(heartbeat_s, 10)
    feeds = [_Feed(camera, wake) for camera in cameras]
    for index, feed in enumerate(feeds):
        delay_s = index * min(SNAPSHOT_EVERY_S / len(feeds), 0.2)  # So that frames do not all come at once.
        threading.Thread(target=feed.fetch, args=(stop, delay_s), daemon=True).start()

    def is_due(chore: str, period_s: float) -> bool:
        if found := time.monotonic() - due[chore] >= period_s:
            due[chore] = time.monotonic()
        return found

    with ThreadPoolExecutor(WORKERS) as pool:
        while not stop.is_set() and not all(feed.ended and not (feed.newest or feed.job) for feed in feeds):
            wake.wait(0.25)
            wake.clear()
            for feed in feeds:
                if feed.job and feed.job.done():
                    error = feed.job.exception()  # One camera's odd frame must not stop the others.
                    yield from feed.settle(Failure("", type(error).__name__) if error else feed.job.result())
                if feed.is_silent:
                    reason = f"the camera is offline: {feed.trouble or 'no frame has come'}"
                    yield from feed.camera.go_blind(time.time(), (OFFLINE, reason))
            ready = sorted((feed for feed in feeds if feed.newest and not feed.job), key=lambda feed: feed.served_at)
            for feed in ready[: WORKERS - sum(bool(feed.job) for feed in feeds)]:
                (feed.arrived_at, capture), feed.served_at = feed.newest.popleft(), time.monotonic()
                feed.job = pool.submit(feed.camera.examine, capture)
                feed.job.add_done_callback(lambda _: wake.set())
            if is_due("load", min(_LOAD_EVERY_S, heartbeat_s)):
                _note_load(feeds)
            if is_due("heartbeat", heartbeat_s):
                yield from heartbeats(cameras, store, time.time())
            if is_due("save", _SAVE_EVERY_S):
                with store.transaction():
                    for camera in cameras:
                        camera.save()
            if is_due("prune", _PRUNE_EVERY_S):
                store.prune()
    if not stop.is_set():
        failures += [Failure(feed.camera.name, feed.trouble) for feed in feeds if feed.trouble]


def heartbeats(cameras: Sequence[WatchedCamera], store: Store, now: float) -> list[Event]:
    """One for each camera, with its status."""
    events = [camera.heartbeat(now) for camera in cameras]
    with store.transaction():
        store.record(events)
    return events


def _note_load(feeds: Sequence[_Feed]) -> None:
    was_overloaded, dropped = any(feed.camera.overloaded for feed in feeds), 0
    for feed in feeds:
        lately, feed.dropped_before = feed.camera.dropped - feed.dropped_before, feed.camera.dropped
        feed.camera.overloaded, dropped = lately > 1, dropped + lately
    if any(feed.camera.overloaded for feed in feeds) and not was_overloaded:
        _log.warning(
            "Overloaded: %d old frames were dropped for newer ones. Cameras take turns; raise every_s", dropped
        )
