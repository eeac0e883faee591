"""Fetching a camera's frames in a thread of its own. Each kind of source has its own way to fail and to return."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from emberwatch.core.errors import MediaError
from emberwatch.watch import clock
from emberwatch.watch.addresses import Address
from emberwatch.watch.backlog import Backlog
from emberwatch.watch.camera import WatchedCamera
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, VIDEO_EVERY_S, Capture
from emberwatch.watch.lockout import SharedLogin, login_retry_s
from emberwatch.watch.logins import LoginRefusedError
from emberwatch.watch.rhythm import GAPS_OF_PATIENCE, Rhythm
from emberwatch.watch.sight import FROZEN, OFFLINE, Blindness
from emberwatch.watch.sources import played, uploads_to
from emberwatch.watch.streams import stream_captures
from emberwatch.watch.uploads import Leftover, OverwrittenPicture, UploadFolder, Uploads

_OFFLINE_S = 15.0
_RETRY_S = 2.0
_STAGGER_S = 0.2
_ADMISSION_POLL_S = 0.25
_MOST_UPLOADS_WAITING = 500
_FRESH_S = 60.0
_HISTORY_S = 3 * 3600.0
_log = logging.getLogger(__name__)


def offline(cause: str) -> Blindness:
    """The blindness of a camera from which no usable frame comes."""
    return OFFLINE, f"the camera is offline: {cause}"


class Feed(ABC):
    """One camera's frames. Only its own thread changes it, apart from `backlog`."""

    def __init__(self, camera: WatchedCamera, wake: threading.Event) -> None:
        self._settings = camera.settings
        self._wake = wake
        self.backlog = Backlog(most_frames=1)
        self.arrived_at = clock.now()
        self.trouble = ""
        """Why the source has failed since its last frame."""
        self.is_refused = False
        self.has_ended = False

    @property
    def patience_s(self) -> float:
        """For how long the camera may send nothing."""
        every_s = self._settings.every_s or SNAPSHOT_EVERY_S
        return self._settings.offline_after_s or max(self._least_patience_s(), GAPS_OF_PATIENCE * every_s)

    def why_silent(self) -> Blindness:
        """What to report when the patience is over."""
        return offline(self.trouble or "no frame has come")

    @abstractmethod
    def run(self, stop: threading.Event) -> None:
        """Fetch frames until `stop`, whatever the source raises."""

    def _least_patience_s(self) -> float:
        return _OFFLINE_S

    def _receive(self, capture: Capture) -> None:
        self.backlog.put(capture)
        self.arrived_at = clock.now()
        self.trouble = ""
        self._wake.set()

    def _note(self, error: Exception) -> None:
        """Only our own errors are quoted, since any other may hold an address with its password."""
        self.trouble = str(error) if isinstance(error, MediaError) else f"it failed ({type(error).__name__})"


class VideoFeed(Feed):
    """A video file, which is the only source that ends."""

    def run(self, stop: threading.Event) -> None:
        """See `Feed`."""
        assert isinstance(self._settings.source, Path)
        try:
            for capture in played(self._settings.source, self._settings.every_s, stop):
                self._receive(capture)
        except Exception as error:
            self._note(error)
        self.has_ended = True


class NetworkFeed(Feed):
    """A camera on a network. It reconnects quickly, unless its login was refused."""

    def __init__(self, camera: WatchedCamera, wake: threading.Event, login: SharedLogin, delay_s: float) -> None:
        super().__init__(camera, wake)
        self._login = login
        self._delay_s = delay_s
        self._refusals = 0

    def run(self, stop: threading.Event) -> None:
        """See `Feed`."""
        wait_s = self._delay_s
        while not stop.wait(wait_s):
            if self._login.admit(self._settings.name):
                wait_s = self._connect(stop)
                continue
            if self._login.is_spent and not self.is_refused:
                self.trouble = "its login was refused for other cameras at the same host"
                self.is_refused = True
            wait_s = _ADMISSION_POLL_S

    def _connect(self, stop: threading.Event) -> float:
        """Take frames for as long as the connection lasts. Returns the time to wait before the next."""
        name, address = self._settings.name, self._settings.source
        assert isinstance(address, Address)
        refused = False
        try:
            for capture in stream_captures(address, self._settings.every_s, stop):
                self._login.worked(name)
                self._refusals = 0
                self.is_refused = False
                self._receive(capture)
        except Exception as error:
            self._note(error)
            refused = isinstance(error, LoginRefusedError)
        self._login.ended(name, refused=refused)
        self.is_refused = refused
        if not refused:
            return _RETRY_S
        self._refusals += 1
        wait_s = login_retry_s(self._refusals)
        _log.warning("%r refused its login. To keep its account unlocked, the next try is in %d min", name, wait_s / 60)
        return wait_s


class UploadFeed(Feed):
    """A folder or a picture file. Its patience follows the camera's own rhythm."""

    def __init__(self, camera: WatchedCamera, wake: threading.Event, uploads: Uploads) -> None:
        super().__init__(camera, wake)
        self._uploads = uploads
        self._rhythm = Rhythm()
        self._was_blind = bool(camera.blind)
        if isinstance(uploads, UploadFolder):
            self.backlog = Backlog(_MOST_UPLOADS_WAITING, spacing_s=VIDEO_EVERY_S)

    @property
    def patience_s(self) -> float:
        """See `Feed`."""
        if self._is_resting_file() and self._settings.frozen_after_s:
            return self._settings.frozen_after_s
        return super().patience_s

    def why_silent(self) -> Blindness:
        """See `Feed`."""
        if self._is_resting_file():
            return FROZEN, "the picture is frozen: its file is no longer rewritten"
        return offline(self._uploads.trouble or self.trouble or "no new picture has come")

    def run(self, stop: threading.Event) -> None:
        """See `Feed`."""
        has_started = False
        while not stop.is_set():
            try:
                if not has_started:
                    self._start_from(self._uploads.leftover())
                    has_started = True
                for capture in self._uploads.captures(stop):
                    self._rhythm.add(clock.now())
                    self._receive(capture)
            except Exception as error:
                self._note(error)
                stop.wait(_RETRY_S)

    def _least_patience_s(self) -> float:
        return self._rhythm.patience_s

    def _is_resting_file(self) -> bool:
        return isinstance(self._uploads, OverwrittenPicture) and not self._uploads.trouble

    def _start_from(self, leftover: Leftover | None) -> None:
        """Go on from where the camera is. An old picture shows neither that it works nor that it has recovered."""
        if leftover is None:
            return
        wall_time = time.time()
        self._rhythm = Rhythm(written for written in leftover.written_times if wall_time - written < _HISTORY_S)
        age_s = wall_time - leftover.written_times[-1]
        if abs(age_s) < min(_FRESH_S, self.patience_s) and not self._was_blind:
            self._receive(leftover.capture)
        # The file's time may come from a wrong clock, so even the oldest picture leaves the camera a moment to send.
        silent_s = min(age_s, self.patience_s - _OFFLINE_S)
        self.arrived_at = clock.now() - max(silent_s, 0)


def feeds_of(cameras: Sequence[WatchedCamera], wake: threading.Event) -> list[Feed]:
    """A feed for each camera, not yet running. Each sets `wake` when a frame arrives."""
    feeds: list[Feed] = []
    logins: dict[tuple[str, str, str], SharedLogin] = {}
    stagger_s = min(SNAPSHOT_EVERY_S / len(cameras), _STAGGER_S)  # So that snapshots do not all come at once.
    for index, camera in enumerate(cameras):
        source = camera.settings.source
        if isinstance(source, Address):
            login = SharedLogin()
            if source.user:
                login = logins.setdefault((source.host, source.user, source.password), login)
            feeds.append(NetworkFeed(camera, wake, login, delay_s=index * stagger_s))
        else:
            uploads = uploads_to(source, camera.settings.every_s)
            feeds.append(UploadFeed(camera, wake, uploads) if uploads else VideoFeed(camera, wake))
    return feeds
