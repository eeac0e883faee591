"""Adding labels to a model of the default recipe. New heads go beside the old, whose answers do not change."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx

from emberwatch.core.errors import DataError, ModelError
from emberwatch.core.labels import FIRE, FIRE_SIGNS
from emberwatch.data.labelled import Dataset, check_learnable
from emberwatch.models.model import GRAPH, HEAD, MEMORY, SITE, Model, pack_branches, save_model, unpack_branches
from emberwatch.models.tiled.network import BRANCHES, output_names
from emberwatch.train import export
from emberwatch.train.cascade.calibrating import calibrate
from emberwatch.train.cascade.corpus import FOLDS, build_corpus, fit_heads
from emberwatch.train.cascade.encoder import TOKENS
from emberwatch.train.cascade.recipe import check_pictures, head_graph, head_weights, record_of

_log = logging.getLogger(__name__)


def add_labels(start: Model, dataset: Dataset, out: Path, *, folds: int | None, seed: int) -> Model:
    """Learn the labels of `dataset` that `start` lacks."""
    graph = onnx.load_from_string(start.read(GRAPH))
    if not set(TOKENS) <= {value.name for value in graph.graph.output}:
        raise ModelError(f"labels can be added only to a model of the default recipe, and {start.folder} is not one")
    added = tuple(name for name in dataset.labels if name not in start.labels)
    if not added:
        raise DataError(f"the model has all of the data's labels already: {', '.join(dataset.labels)}")
    if set(added) & {FIRE, *FIRE_SIGNS}:
        raise DataError("fire, flame and smoke cannot be added to a model; train a new one")
    check_learnable(dataset, added)
    if check_pictures(dataset).teaches_thermal and not start.spec.judges_thermal:
        # Its old heads would then be asked about thermal pictures, and would take their palette for fire.
        raise DataError(
            f"the data has thermal pictures, and the model {start.spec.name!r} knows only visible light; "
            "train a new model without --add-to, or leave the thermal pictures out"
        )
    _log.info("Adding %s. The labels %s stay as they are", ", ".join(added), ", ".join(start.labels))
    rows, tag = np.ones(len(dataset.samples), bool), f"added{len(start.spec.outputs)}"
    with tempfile.TemporaryDirectory(prefix=".emberwatch-features-", dir=out.parent) as folder:
        corpus, logits = build_corpus(dataset, added, graph, Path(folder), seed, folds or FOLDS)
        heads = fit_heads(corpus, rows, seed)
        for branch in BRANCHES:
            names = output_names(start.spec, branch)
            new = [f"{tag}_{name}" for name in names]
            graph = export.join(graph, head_graph(corpus, branch, heads[branch], new)[1], f"{tag}head{branch}/")
            export.widen(graph, dict(zip(names[:2], new[:2], strict=True)))
    weights = unpack_branches(start.read(HEAD))
    for branch, arrays in head_weights(heads).items():
        weights[branch] |= {f"{tag}.{name}": array for name, array in arrays.items()}
    files = {GRAPH: graph.SerializeToString(), HEAD: pack_branches(weights)}
    for name, by_output in ((MEMORY, "logits"), (SITE, "weights")):
        if name in start.spec.sha256:
            branches = unpack_branches(start.read(name))
            for arrays in branches.values():
                arrays[by_output] = np.pad(arrays[by_output], ((0, 0), (0, len(added))))
            files[name] = pack_branches(branches)
    step = {"to": start.spec.name, "labels": added, "pictures": len(rows), "seed": seed}
    changes = {
        "name": out.name,
        "outputs": start.spec.outputs + added,
        "calibration": start.spec.calibration | calibrate(corpus, logits, rows),
        "thresholds": start.spec.thresholds | dict.fromkeys(added, 0.5),
        "made": start.spec.made | {"added": [*start.spec.made.get("added", []), step]},
    }
    return save_model(out, start.spec.model_copy(update=changes), files, record_of(corpus, logits, heads))
