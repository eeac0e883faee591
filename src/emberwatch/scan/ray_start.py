"""Starting Ray so that it sends nothing anywhere. This is the only file that reaches into Ray's insides.

Even without its dashboard and with usage reports off, Ray starts an API server, which asks the cloud
providers' metadata addresses where it runs. No setting turns that server off.
"""

import inspect
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

import ray

from emberwatch.core.cores import WORKERS
from emberwatch.core.errors import EmberwatchError

_OBJECT_STORE_BYTES = 500 << 20


def start_ray(address: str) -> None:
    """Connect to the cluster at `address` or, for `local`, start one on loopback."""
    node_class, constants = _checked_insides()
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.enter_context(_variable("RAY_USAGE_STATS_ENABLED", "0"))
        stack.enter_context(_variable("RAY_BACKEND_LOG_LEVEL", "fatal"))
        stack.enter_context(_attribute(node_class, "start_api_server", lambda *_, **__: None))
        if address == "local":
            # The variable keeps Ray's other processes on loopback. This one has read it already.
            stack.enter_context(_variable("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"))
            stack.enter_context(_attribute(constants, "ENABLE_RAY_CLUSTER", False))
            options |= {
                "num_cpus": max(WORKERS, 2),
                "resources": {"TPU": 0},  # Of a TPU that it finds, Ray asks Google's metadata address.
                "include_dashboard": False,
                "object_store_memory": _OBJECT_STORE_BYTES,
            }
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise EmberwatchError(f"cannot use the Ray cluster at {address!r}: {error}") from error


def _checked_insides() -> tuple[Any, Any]:
    """Ray's node class and its constants, if replacing their attributes still has the intended effect."""
    try:
        from ray._private import node, ray_constants, services

        unchanged = (
            hasattr(node.Node, "start_api_server")
            and hasattr(ray_constants, "ENABLE_RAY_CLUSTER")
            and "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)
            and "ray_constants.ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)
        )
    except (ImportError, AttributeError, OSError):
        unchanged = False
    if not unchanged:
        raise EmberwatchError(
            f"Ray {ray.__version__} was not started, because Emberwatch cannot keep this version off the network. "
            'For a version that it knows, run in a clone of Emberwatch: pip install ".[ray]"'
        )
    return node.Node, ray_constants


@contextmanager
def _attribute(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
