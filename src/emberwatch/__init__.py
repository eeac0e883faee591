"""Emberwatch finds fire, smoke, people and buildings in pictures and video."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from emberwatch.errors import EmberwatchError, MissingExtraError

if TYPE_CHECKING:
    from emberwatch.adaptation.job import adapt
    from emberwatch.briefing.job import brief
    from emberwatch.datasets.loading import load_dataset
    from emberwatch.evaluation.job import evaluate
    from emberwatch.experiments.job import reproduce
    from emberwatch.inference.model import load_model
    from emberwatch.recipes import train
    from emberwatch.report.annotation import annotate
    from emberwatch.results import Failure, Region, Result
    from emberwatch.scanning.job import scan
    from emberwatch.watching.job import watch
    from emberwatch.web.server import serve

# OpenVINO and NNCF report their use through this package, and do without it when it cannot be
# imported. This holds for our process only, and leaves the user's own settings alone.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

_HOMES = {
    "Failure": "results",
    "Region": "results",
    "Result": "results",
    "adapt": "adaptation.job",
    "annotate": "report.annotation",
    "evaluate": "evaluation.job",
    "load_dataset": "datasets.loading",
    "load_model": "inference.model",
    "scan": "scanning.job",
    "watch": "watching.job",
    "serve": "web.server",
    "brief": "briefing.job",
    "train": "recipes",
    "reproduce": "experiments.job",
}
__all__ = [
    "EmberwatchError",
    "Failure",
    "Region",
    "Result",
    "adapt",
    "annotate",
    "brief",
    "evaluate",
    "load_dataset",
    "load_model",
    "reproduce",
    "scan",
    "serve",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    """Import each part on first use: a scan must not wait for PyTorch, nor need it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise MissingExtraError(name, error.name, "geo" if name == "brief" else "train") from error
