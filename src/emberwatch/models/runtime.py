"""Running an ONNX graph on the CPU with OpenVINO."""

import hashlib
import os
import queue
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import openvino as ov

from emberwatch.core.cores import THREADS, WORKERS
from emberwatch.core.errors import ModelError
from emberwatch.core.results import Pixels

_FIRST_USE = threading.Lock()
_SETTINGS: dict[str, object] = {"NUM_STREAMS": WORKERS, "INFERENCE_NUM_THREADS": THREADS, "ENABLE_CPU_PINNING": False}
if os.environ.get("ONEDNN_MAX_CPU_ISA", os.environ.get("DNNL_MAX_CPU_ISA", "ALL")).upper() != "ALL":
    # Held to older instructions, OpenVINO still picks bf16 by the real CPU, and then cannot compile.
    _SETTINGS["INFERENCE_PRECISION_HINT"] = "f32"


class Runner(Protocol):
    """Whatever computes a graph's outputs."""

    def run(self, view: Pixels, outputs: Sequence[str]) -> list[np.ndarray]:
        """The named outputs of one view. Any number of threads may call this."""


class Graph:
    """A graph that takes one view. Any number of threads may call `run`."""

    def __init__(self, source: Path | bytes) -> None:
        self._core = ov.Core()
        self._requests: dict[tuple[str, ...], queue.SimpleQueue[ov.InferRequest]] = {}
        try:
            self._graph = self._core.read_model(source)
        except RuntimeError as error:
            raise ModelError(f"the model's graph cannot be read: {str(error).strip().splitlines()[-1]}") from error

    def run(self, view: Pixels, outputs: Sequence[str]) -> list[np.ndarray]:
        """Compute the named outputs, and none of the layers that they do not need."""
        requests = self._prepared(tuple(outputs))
        request = requests.get()
        try:
            return [output[0] for output in request.infer(np.ascontiguousarray(view)[None]).to_tuple()]
        finally:
            requests.put(request)

    def _prepared(self, outputs: tuple[str, ...]) -> "queue.SimpleQueue[ov.InferRequest]":
        if outputs not in self._requests:
            with _FIRST_USE:
                if outputs not in self._requests:
                    self._requests[outputs] = self._compile(outputs)
        return self._requests[outputs]

    def _compile(self, outputs: tuple[str, ...]) -> "queue.SimpleQueue[ov.InferRequest]":
        results = [self._graph.output(name).get_node() for name in outputs]
        part = ov.Model(results, self._graph.get_parameters())
        compiled = self._core.compile_model(part, "CPU", _SETTINGS)
        requests: queue.SimpleQueue[ov.InferRequest] = queue.SimpleQueue()
        # Two threads that both make a process's first inference deadlock in OpenVINO's bindings.
        first = compiled.create_infer_request()
        first.infer(np.zeros(tuple(compiled.input().shape), np.uint8))
        requests.put(first)
        for _ in range(WORKERS - 1):
            requests.put(compiled.create_infer_request())
        return requests


class RememberingGraph:
    """A graph that computes each view once, for trying several adapters on the same frames."""

    def __init__(self, graph: Runner) -> None:
        self._graph = graph
        self._known: dict[tuple[bytes, str], list[np.ndarray]] = {}

    def run(self, view: Pixels, outputs: Sequence[str]) -> list[np.ndarray]:
        """As `Graph.run`."""
        key = (hashlib.sha256(view.tobytes()).digest(), " ".join(outputs))
        if key not in self._known:
            self._known[key] = self._graph.run(view, outputs)
        return list(self._known[key])
