"""Starting a watch, and checking one before it starts."""

import json
import logging
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from emberwatch.core.errors import EmberwatchError, MediaError
from emberwatch.core.http import TIMEOUT_S
from emberwatch.core.results import Failure
from emberwatch.core.text import counted
from emberwatch.media.files import PathLike, listed
from emberwatch.models.model import Model, load_fire_model
from emberwatch.watch.camera import WatchedCamera
from emberwatch.watch.captures import Capture
from emberwatch.watch.config import DEFAULT_STATE, CameraSettings, Config, load_config
from emberwatch.watch.delivery import UndeliveredError, deliver, receivers_of
from emberwatch.watch.events import Event, trial_alert
from emberwatch.watch.frames import look_at
from emberwatch.watch.live import watch_live
from emberwatch.watch.replay import Score, replay
from emberwatch.watch.review import Review
from emberwatch.watch.sources import captures_of

_log = logging.getLogger(__name__)


class Watch:
    """Iterate over it for the events. Afterwards it has the `failures` and, from a replay, the `scores`."""

    def __init__(self, config: Config, state: Path | None, *, replayed: bool) -> None:
        self._config, self._state, self._replayed, self._stop = config, state, replayed, threading.Event()
        self._models = {path: load_fire_model(path, "watch") for path in {camera.model for camera in config.camera}}
        self.failures: list[Failure] = []
        self.scores = [Score(camera.name, camera.fire_from_s) for camera in config.camera] if replayed else []

    def stop(self) -> None:
        """End a live watch. Any thread may call this."""
        self._stop.set()

    def __iter__(self) -> Generator[Event]:
        config, receivers = self._config, {} if self._replayed else receivers_of(self._config)
        with ExitStack() as stack:
            folder = self._state or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            store = stack.enter_context(closing(Review(folder, list(receivers), config.max_evidence_mb)))
            stack.enter_context(closing(_lock(folder)))
            store.keep_only([camera.name for camera in config.camera])
            cameras = [WatchedCamera(camera, self._models[camera.model], store) for camera in config.camera]
            if self._replayed:
                yield from replay(cameras, store, config.heartbeat_s, self.scores, self.failures)
                return
            done = threading.Event()
            for name, receiver in receivers.items():
                courier = threading.Thread(target=deliver, args=(folder, name, receiver, done), daemon=True)
                courier.start()
                stack.callback(courier.join, TIMEOUT_S)
            stack.callback(done.set)
            stack.callback(self.stop)
            _log.info("Watching %s. The state is in %r", counted(len(cameras), "camera"), str(folder))
            yield from watch_live(cameras, store, config.heartbeat_s, self._stop, self.failures)

    def check(self) -> Iterator[tuple[str, bool, str]]:
        """Fetch a frame from each camera and send each receiver a test event: its name, whether it works, and how."""
        with ThreadPoolExecutor(16) as pool:
            yield from pool.map(lambda camera: _check(camera, self._models[camera.model]), self._config.camera)
        test = trial_alert(self._config.camera[0].name, time.time())
        for name, receiver in receivers_of(self._config).items():
            try:
                with closing(receiver):
                    receiver.send(json.dumps(test.to_record()))
                yield name, True, "it took a test alert"
            except UndeliveredError as error:
                yield name, False, str(error)


def watch(
    sources: PathLike | Sequence[PathLike] = (),
    *,
    config: PathLike | None = None,
    model: PathLike | None = None,
    replay: bool = False,
    state: PathLike | None = None,
    every_s: float | None = None,
    detail: int | str | None = None,
    fire_from_s: float | None = None,
) -> Watch:
    """Watch the `sources` and the cameras of a `config` file, whose own settings come before those given here.

    A replay sends nothing to any receiver, and keeps its state only where `state` is given.
    """
    defaults = {"model": model and os.path.abspath(model), "every_s": every_s, "detail": detail}
    settings = load_config(Path(config) if config else None, listed(sources), fire_from_s=fire_from_s, **defaults)
    if replay and (live := [camera.name for camera in settings.camera if not isinstance(camera.source, Path)]):
        raise EmberwatchError(f"a replay takes files and folders, and {live[0]!r} is a live camera")
    return Watch(
        settings, Path(state) if state else None if replay else settings.state or DEFAULT_STATE, replayed=replay
    )


def _lock(folder: Path) -> sqlite3.Connection:
    """Two watches on one state would open each incident twice. The system frees this lock if the process dies."""
    lock = sqlite3.connect(folder / "watch.lock", timeout=0, isolation_level=None, check_same_thread=False)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        raise EmberwatchError(f"another watch is using {folder}; give this one its own --state") from None
    return lock


def _check(camera: CameraSettings, model: Model) -> tuple[str, bool, str]:
    patience = threading.Timer(2 * TIMEOUT_S, (stop := threading.Event()).set)
    patience.start()
    try:
        capture: Capture | None = next(captures_of(camera.source, camera.every_s, stop), None)
    except MediaError as error:
        return camera.name, False, str(error)
    finally:
        patience.cancel()
    look = look_at(capture, model, camera.detail) if capture else Failure("", "no frame has come")
    if isinstance(look, Failure):
        return camera.name, False, look.error
    result = look.result
    return camera.name, not result.cannot_see, f"{result.width}×{result.height}, {result.cannot_see or result.verdict}"
