"""How many threads do heavy work."""

import os

THREADS_VARIABLE = "EMBERWATCH_THREADS"
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = max(int(os.environ.get(THREADS_VARIABLE) or min(_CORES, 16)), 1)
"""Views run side by side, one to a core, which is faster than spreading each over all cores."""
