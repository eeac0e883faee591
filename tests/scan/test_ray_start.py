"""No test here starts Ray: `ray.init` is replaced."""

import os

import pytest
import ray
from ray._private import node, ray_constants

from emberwatch.core.errors import EmberwatchError
from emberwatch.scan.ray_start import start_ray


def settings():
    return node.Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER, os.environ.get("RAY_USAGE_STATS_ENABLED")


@pytest.fixture
def starts(monkeypatch):
    """The settings with which Ray would have started."""
    seen = []
    monkeypatch.setattr(ray, "init", lambda *_, **__: seen.append(settings()))
    return seen


def test_ray_starts_without_its_api_server_and_the_users_settings_come_back(starts):
    before = settings()
    start_ray("local")
    ((api_server, beyond_loopback, usage_reports),) = starts
    assert api_server is not before[0] and (beyond_loopback, usage_reports) == (False, "0")
    assert settings() == before


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.delattr(node.Node, "start_api_server"),
        lambda patch: patch.setattr(node.Node, "start_head_processes", settings),
        lambda patch: patch.delattr(ray_constants, "ENABLE_RAY_CLUSTER"),
    ],
)
def test_a_ray_whose_insides_have_changed_is_not_started(starts, monkeypatch, change):
    change(monkeypatch)
    with pytest.raises(EmberwatchError, match="was not started"):
        start_ray("local")
    assert not starts
