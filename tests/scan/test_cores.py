import runpy

import joblib
import pytest

from emberwatch.core import cores
from emberwatch.core.errors import EmberwatchError


@pytest.mark.parametrize(("allowed", "asked", "expected"), [(3, "", (3, 3)), (64, "", (64, 16)), (3, "20", (20, 20))])
def test_threads_follow_the_cores_that_are_allowed(monkeypatch, allowed, asked, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: allowed)
    monkeypatch.setenv("EMBERWATCH_THREADS", asked)
    found = runpy.run_path(cores.__file__)
    assert (found["THREADS"], found["WORKERS"]) == expected


def test_a_thread_count_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("EMBERWATCH_THREADS", "all")
    with pytest.raises(EmberwatchError, match="EMBERWATCH_THREADS must be a whole number, not 'all'"):
        runpy.run_path(cores.__file__)
