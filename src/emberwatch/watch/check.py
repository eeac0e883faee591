"""Trying a watch's cameras and receivers once, in bounded time, without disturbing a watch that runs."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.models.model import Model
from emberwatch.watch.config import CameraSettings, Config
from emberwatch.watch.delivery import receivers_of
from emberwatch.watch.events import trial_alert
from emberwatch.watch.frames import look_at
from emberwatch.watch.receiver import Receiver, UndeliveredError
from emberwatch.watch.sources import captures_of

FRAME_WITHIN_S = 16.0
ANSWER_WITHIN_S = 40.0
_AT_ONCE = 16

Finding = tuple[bool, str]
"""Whether it works, and how."""


def check(config: Config, models: Mapping[Path | None, Model]) -> Iterator[tuple[str, bool, str]]:
    """Each camera's and each receiver's name, whether it works, and how."""
    names = [camera.name for camera in config.camera]
    trials = [partial(_try_camera, camera, models[camera.model]) for camera in config.camera]
    test = json.dumps(trial_alert(names[0], time.time()).to_record())
    for name, receiver in receivers_of(config, announce=False).items():
        names.append(name)
        trials.append(partial(_try_receiver, receiver, test))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for name, (works, how) in zip(names, pool.map(_bounded, trials), strict=True):
            yield name, works, how


def _bounded(trial: Callable[[], Finding]) -> Finding:
    """A thread that is stuck in a library cannot be stopped, so it is left behind, and cannot hold up the exit."""
    findings: SimpleQueue[Finding] = SimpleQueue()

    def run() -> None:
        try:
            findings.put(trial())
        except (MediaError, UndeliveredError) as error:
            findings.put((False, str(error)))
        except Exception as error:  # Another library's message may quote an address.
            findings.put((False, f"it failed ({type(error).__name__})"))

    threading.Thread(target=run, name="check", daemon=True).start()
    try:
        return findings.get(timeout=ANSWER_WITHIN_S)
    except Empty:
        return False, f"it gave no result in {ANSWER_WITHIN_S:g} seconds"


def _try_camera(camera: CameraSettings, model: Model) -> Finding:
    stop = threading.Event()
    patience = threading.Timer(FRAME_WITHIN_S, stop.set)
    patience.start()
    try:
        capture = next(captures_of(camera.source, camera.every_s, stop), None)
    finally:
        patience.cancel()
    if not capture:
        return False, "no frame has come"
    look = look_at(capture, model, camera.detail)
    if isinstance(look, Failure):
        return False, look.error
    result = look.result
    return not result.cannot_see, f"{result.width}×{result.height}, {result.cannot_see or result.verdict}"


def _try_receiver(receiver: Receiver, test: str) -> Finding:
    with closing(receiver):
        receiver.send(test)
    return True, "it took a test alert"
