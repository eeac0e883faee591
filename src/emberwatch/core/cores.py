"""How many threads do heavy work."""

import os

import joblib

from emberwatch.core.errors import EmberwatchError

THREADS_VARIABLE = "EMBERWATCH_THREADS"
_MOST_WORKERS = 16


def _threads_asked() -> int | None:
    asked = os.environ.get(THREADS_VARIABLE)
    if not asked:
        return None
    try:
        return max(int(asked), 1)
    except ValueError:
        raise EmberwatchError(f"{THREADS_VARIABLE} must be a whole number, not {asked!r}") from None


THREADS: int = _threads_asked() or joblib.cpu_count()
"""The cores to use. joblib counts those that both the process's affinity and its container's quota allow."""
WORKERS = _threads_asked() or min(THREADS, _MOST_WORKERS)
"""Views run side by side, one to a core, which is faster than spreading each over all cores."""
