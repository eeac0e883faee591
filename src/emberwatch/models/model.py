"""The model format: a folder with `model.json`, an ONNX graph and safetensors files."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from emberwatch.core.errors import MissingExtraError, ModelError, choose
from emberwatch.core.labels import AT_RISK, FIRE, FIRE_SIGNS
from emberwatch.core.results import Pixels
from emberwatch.media.files import PathLike, check_free
from emberwatch.models.adapter import Adapter
from emberwatch.models.calibration import Calibration
from emberwatch.models.runtime import Graph, Runner
from emberwatch.models.tiling import Tiling

FORMAT_VERSION = 2
"""Version 1 is the same without `evidence` and `unlisted`, and opens as it is."""
BUNDLED = Path(__file__).with_name("bundled")
SPEC, GRAPH, HEAD, MEMORY = "model.json", "graph.onnx", "head.safetensors", "memory.safetensors"
SITE, TRAINING = "site.safetensors", "training.json"
WHOLE, TILE, CLOSER = BRANCHES = 0, 1, 2
"""The three ways in which a model looks at a picture."""
OUTPUTS = ("logits", "evidence", "features")


class ModelSpec(BaseModel):
    """The content of `model.json`."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    name: str
    outputs: tuple[str, ...] = Field(min_length=1, description="The graph's labels, in its order.")
    tiling: Tiling = Tiling()
    branched: bool = Field(default=False, description="Whether tiles and closer looks have outputs of their own.")
    evidence: Literal["logits", "grad-cam"] = "logits"
    unlisted: tuple[str, ...] = Field(default=(), description="Outputs that have a heatmap, and are not labels.")
    calibration: dict[str, Calibration]
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]]
    made: dict[str, Any] = Field(default={}, description="How the model was made.")
    sha256: dict[str, str] = {}

    @model_validator(mode="after")
    def _cover_outputs(self) -> Self:
        if not set(self.outputs) == set(self.calibration) == set(self.thresholds):
            raise ValueError(f"calibration and thresholds must each name exactly {list(self.outputs)}")
        return self

    @property
    def fire_signs(self) -> tuple[str, ...]:
        """The outputs of which any one means fire. A model of smoke alone cannot rule fire out, and has none."""
        if set(FIRE_SIGNS) <= set(self.outputs):
            return FIRE_SIGNS
        return (FIRE,) if FIRE in self.outputs else ()

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that a scan scores."""
        return (FIRE,) * bool(self.fire_signs) + tuple(
            name for name in self.outputs if name not in (FIRE, *self.unlisted)
        )

    @property
    def fire_columns(self) -> list[int]:
        """Where the signs of fire are among the outputs."""
        return [self.outputs.index(name) for name in self.fire_signs]

    def output_names(self, branch: int) -> tuple[str, ...]:
        """The names of a branch's logits, evidence and features in the graph."""
        return tuple(("", "tile_", "closer_")[branch * self.branched] + name for name in OUTPUTS)


@dataclass(frozen=True)
class Model:
    """A model on disk. Keep one to scan many times: its graph is compiled once."""

    folder: Path
    spec: ModelSpec = field(repr=False)
    graph: Runner = field(repr=False)
    adapters: Mapping[int, Adapter] = field(repr=False)
    device: str = "cpu"

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that a scan scores."""
        return self.spec.labels

    @property
    def lacks(self) -> list[str]:
        """Which of the bundled model's labels it does not have."""
        return [name for name in (*FIRE_SIGNS, *AT_RISK) if name not in self.labels]

    def run(self, view: Pixels, branch: int, *, features: bool = False) -> list[np.ndarray]:
        """One view's logits and evidence and, if asked for, its features."""
        adapter = self.adapters.get(branch)
        outputs = self.graph.run(view, self.spec.output_names(branch)[: 3 if features or adapter else 2])
        if adapter:
            logits, evidence = adapter.corrected(*outputs)
            outputs[:2] = logits, evidence if self.spec.evidence == "logits" else outputs[1]
        return outputs[: 2 + features]

    def training(self) -> dict[str, Any]:
        """Its learning `curves` and each of its `folds`' metrics. Both are empty if it keeps no such record."""
        path = self.folder / TRAINING
        return json.loads(path.read_bytes()) if path.is_file() else {"curves": {}, "folds": []}

    def read(self, name: str) -> bytes:
        """One of the model's files."""
        return _read_checked(self.folder, self.spec, name)


ModelLike = Model | PathLike | None


@cache
def _bundled() -> Model:
    return load_model(BUNDLED)


def load_model(model: ModelLike = None, device: str | None = None) -> Model:
    """Open a model's folder; by default, the bundled model. `device` is `cpu`, as by default, or `cuda`."""
    device = device and choose("the device", device, ("cpu", "cuda"))
    if isinstance(model, Model):
        return model if device in (None, model.device) else load_model(model.folder, device)
    if model is None:
        return load_model(_bundled(), device)
    folder = Path(model)
    spec = _read_spec(folder)
    site = unpack_branches(_read_checked(folder, spec, SITE)) if SITE in spec.sha256 else {}
    adapters = {branch: Adapter(**arrays) for branch, arrays in site.items()}
    if device != "cuda":
        return Model(folder, spec, Graph(_read_checked(folder, spec, GRAPH)), adapters)
    try:
        from emberwatch.models.cuda import CudaGraph
    except ModuleNotFoundError as error:
        raise MissingExtraError("the device cuda", error.name, "cuda") from error
    return Model(folder, spec, CudaGraph(_read_checked(folder, spec, GRAPH)), adapters, device)


def load_fire_model(model: ModelLike, job: str) -> Model:
    """Open a model for a job that is of no use without fire, and name the usual labels that it cannot see."""
    opened = load_model(model)
    if FIRE not in opened.labels:
        raise ModelError(f"{job} needs a model of fire, and {opened.folder} has only {', '.join(opened.labels)}")
    if opened.lacks:
        logging.getLogger(__name__).warning("The model %r cannot see: %s", opened.spec.name, ", ".join(opened.lacks))
    return opened


def _read_checked(folder: Path, spec: ModelSpec, name: str) -> bytes:
    """Damaged weights would still give scores, so each file is checked against its digest."""
    try:
        content = (folder / name).read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {folder / name}: {error.strerror}") from error
    if hashlib.sha256(content).hexdigest() != spec.sha256.get(name):
        raise ModelError(f"{folder / name} is damaged: it does not match its digest in {SPEC}")
    return content


def _read_spec(folder: Path) -> ModelSpec:
    try:
        fields = json.loads((folder / SPEC).read_bytes())
        if (version := fields["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"{folder} has model format {version!r}, and this Emberwatch reads up to {FORMAT_VERSION}; upgrade it"
            )
        return ModelSpec.model_validate(fields)
    except OSError as error:
        raise ModelError(f"{folder} is not a model: cannot read {SPEC} in it ({error.strerror})") from error
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise ModelError(f"{folder / SPEC} is not valid: {faults}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder / SPEC} is not a model's description: {error}") from error


def save_model(folder: Path, spec: ModelSpec, files: Mapping[str, bytes], extras: Mapping[str, bytes] = {}) -> Model:
    """Write a model whole or not at all. `extras`, such as a report, are not needed to open it."""
    check_free(folder)
    spec = spec.model_copy(update={"sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}})
    staging = Path(tempfile.mkdtemp(prefix=".emberwatch-", dir=folder.parent))
    try:
        draft = staging / "model"
        draft.mkdir()
        for name, content in {**files, **extras, SPEC: spec.model_dump_json(indent=2).encode() + b"\n"}.items():
            (draft / name).write_bytes(content)
        if folder.is_dir():
            folder.rmdir()
        draft.rename(folder)
    finally:
        shutil.rmtree(staging)
    return load_model(folder)


def pack_branches(arrays: Mapping[int, Mapping[str, np.ndarray]]) -> bytes:
    """Named arrays for each branch, as a safetensors file."""
    named = {f"{branch}.{name}": array for branch, group in arrays.items() for name, array in group.items()}
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in named.items()})


def unpack_branches(content: bytes) -> dict[int, dict[str, np.ndarray]]:
    """The reverse of `pack_branches`."""
    arrays: dict[int, dict[str, np.ndarray]] = {}
    for key, array in sorted(safetensors.numpy.load(content).items()):
        branch, _, name = key.partition(".")
        arrays.setdefault(int(branch), {})[name] = array
    return arrays
