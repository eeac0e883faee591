"""Scanning on a Ray cluster, with Ray Data. Needs the `ray` extra."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import ray
import ray.data

from emberwatch.core.cores import THREADS_VARIABLE, WORKERS
from emberwatch.core.errors import EmberwatchError
from emberwatch.media.files import VIDEO_SUFFIXES
from emberwatch.models.detail import Detail
from emberwatch.models.model import Model, load_model
from emberwatch.models.spec import SPEC
from emberwatch.scan.local import Finished, scan_files

_LARGEST_PARCEL, _PARCELS_PER_WORKER, _PARCELS_PER_ROUND = 256, 8, 20_000


class _Scanner:
    """A worker. The model comes through the cluster; the pictures must be at the same paths on every machine."""

    def __init__(self, model_files: Any, device: str, detail: Detail, fps: float) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in ray.get(model_files[0]).items():
                Path(folder, name).write_bytes(content)
            self._settings = load_model(folder, device), detail, fps

    def __call__(self, row: dict[str, str]) -> dict[str, str]:
        return {"finished": json.dumps(list(scan_files(json.loads(row["item"]), *self._settings)))}


def scan_on_cluster(
    address: str, files: Sequence[str], model: Model, detail: Detail, fps: float
) -> Generator[Finished]:
    """Yield files as they finish. Ray runs a dead worker's parcel again."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            _connect(address)
            stack.callback(ray.shutdown)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        unit = "GPU" if model.device == "cuda" else "CPU"
        if not (workers := int(ray.cluster_resources().get(unit, 0))):
            raise EmberwatchError(f"the cluster has no {unit}")
        content = {name: model.read(name) for name in model.spec.sha256} | {SPEC: model.spec.model_dump_json().encode()}
        parcels = list(_parcels(files, workers))
        for start in range(0, len(parcels), _PARCELS_PER_ROUND):
            batch = parcels[start : start + _PARCELS_PER_ROUND]
            scanned = ray.data.from_items(batch, override_num_blocks=len(batch)).map(
                _Scanner,
                fn_constructor_args=([ray.put(content)], model.device, detail, fps),
                compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=min(workers, len(batch)), max_size=workers),
                num_cpus=1,
                num_gpus=int(unit == "GPU"),
                runtime_env={"env_vars": {THREADS_VARIABLE: "1" if unit == "CPU" else "4"}},
            )
            for row in scanned.iter_rows():
                yield from map(tuple, json.loads(row["finished"]))


def _connect(address: str) -> None:
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_BACKEND_LOG_LEVEL="fatal"))
        if address == "local":
            options |= {"num_cpus": max(WORKERS, 2), "include_dashboard": False, "object_store_memory": 500 << 20}
            # These keep every part on loopback. Ray's API server is left out because it asks the cloud
            # providers' metadata addresses where it runs, even with usage reports switched off.
            stack.enter_context(mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
            stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
            stack.enter_context(mock.patch("ray._private.node.Node.start_api_server"))
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise EmberwatchError(f"cannot use the Ray cluster at {address!r}: {error}") from error


def _parcels(files: Sequence[str], workers: int) -> Iterator[str]:
    """Runs of pictures, and each video alone, as JSON."""
    size, parcel = min(len(files) // (_PARCELS_PER_WORKER * workers) + 1, _LARGEST_PARCEL), []
    for file in files:
        if Path(file).suffix.lower() in VIDEO_SUFFIXES:
            yield json.dumps([file])
            continue
        parcel.append(file)
        if len(parcel) == size:
            yield json.dumps(parcel)
            parcel = []
    if parcel:
        yield json.dumps(parcel)
