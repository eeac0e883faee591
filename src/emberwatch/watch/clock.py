"""The clock on which a live watch measures durations."""

import time

_MONOTONIC_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Seconds since 1970 by a clock that never steps. It agrees with the wall clock when the process starts."""
    return _MONOTONIC_EPOCH + time.monotonic()
