"""Saving a trained network as a model that every command takes."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from emberwatch.core.labels import FIRE
from emberwatch.models.logits import sigmoid
from emberwatch.models.memory import pack_memory
from emberwatch.models.model import GRAPH, HEAD, MEMORY, Model, pack_branches, save_model
from emberwatch.models.points import Points
from emberwatch.models.runtime import Graph
from emberwatch.models.spec import ModelSpec
from emberwatch.models.tiled.calibration import CAUTIOUS_TILES
from emberwatch.models.tiled.network import OUTPUTS, TILE, WHOLE
from emberwatch.papers.networks.classifiers import NON_FIRE, Head
from emberwatch.papers.networks.extractor import Backbone
from emberwatch.papers.networks.feeds import Labelled, TrainingViews
from emberwatch.papers.networks.fitting import Network
from emberwatch.papers.networks.gradcam import Explainer
from emberwatch.train import export
from emberwatch.train.devices import CPU

_CALIBRATION_VIEWS, _REMEMBERED = 64, 1200
_INT8_TOLERANCE = 0.03
"""How far int8 may move the scores, on average."""
_log = logging.getLogger(__name__)


def network_graph(
    backbone: Backbone, head: Head, pictures: TrainingViews, *, int8: bool
) -> tuple[onnx.ModelProto, bool]:
    """The graph of scores and Grad-CAM, and whether its backbone is int8. `pictures` are typical ones."""
    chosen = pictures[np.random.default_rng(0).permutation(len(pictures))[: 2 * _CALIBRATION_VIEWS]]
    views = list(torch.cat(list(chosen.batches(CPU))).numpy())
    example = torch.from_numpy(views[0][None])
    trunk = export.export(backbone.cpu().maps, {"pixels": example}, ["maps"])
    with torch.no_grad():
        top = export.export(Explainer(backbone.pool, head.cpu()), {"maps": backbone.maps(example)}, OUTPUTS)
    exact = export.join(trunk, top, "head/")
    if not int8:
        return exact, False
    transformer = any(node.op_type == "Softmax" for node in trunk.graph.node)
    small = export.join(export.quantise(trunk, views[::2], transformer=transformer), top, "head/")
    moved = float(np.abs(_scores(small, views[1::2]) - _scores(exact, views[1::2])).mean())
    if moved > _INT8_TOLERANCE:
        _log.info("The model stays in floating point: int8 would move its scores by %.3f on average", moved)
        return exact, False
    return small, True


def _scores(graph: onnx.ModelProto, views: list[np.ndarray]) -> np.ndarray:
    runner = Graph(graph.SerializeToString())
    return sigmoid(np.array([runner.run(view, OUTPUTS[:1])[0] for view in views]))


def save_network(
    out: Path,
    network: Network,
    backbone: Backbone,
    source: Labelled,
    pictures: TrainingViews,
    *,
    int8: bool,
    made: Mapping[str, Any],
    extras: Mapping[str, bytes] = {},
) -> Model:
    """`backbone` is what a head on cached features goes under. `source` is in the form that the network takes."""
    outputs, files = network.head.outputs, {}
    if FIRE in outputs:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(source.truth[:, outputs.index(FIRE)])))
        known = source[rows[:_REMEMBERED]]
        points = Points(*network.predict(known.views), known.truth[:, outputs.index(FIRE)] == 1)
        files[MEMORY] = pack_memory({WHOLE: points, TILE: points})
    graph, int8 = network_graph(network.backbone or backbone, network.head, pictures, int8=int8)
    files[GRAPH] = graph.SerializeToString()
    files[HEAD] = pack_branches({WHOLE: {name: value.numpy() for name, value in network.head.state_dict().items()}})
    spec = ModelSpec(
        name=out.name,
        outputs=outputs,
        evidence="grad-cam",
        unlisted=tuple(name for name in outputs if name == NON_FIRE),
        calibration=dict.fromkeys(outputs, CAUTIOUS_TILES),
        thresholds=dict.fromkeys(outputs, 0.5),
        made={**made, "int8": int8},
    )
    return save_model(out, spec, files, extras)
