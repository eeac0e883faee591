"""Turning PyTorch networks into ONNX graphs, and those into int8."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence

import nncf
import onnx
import torch
from torch import Tensor, nn

from emberwatch.core.results import Pixels

OPSET = 20


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser print much that is of no use to our users."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def export(network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> onnx.ModelProto:
    """Trace the network on example inputs, by name."""
    with _quietly():
        program = torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    for part in (graph.graph, *graph.graph.node, *graph.graph.value_info, *graph.graph.initializer):
        del part.metadata_props[:]  # Stack traces, with the paths of the machine that trained it.
    return graph


def quantise(graph: onnx.ModelProto, views: Sequence[Pixels], *, transformer: bool) -> onnx.ModelProto:
    """Make the layers with weights int8, with ranges taken from `views`.

    Weights use 7 bits: on a CPU without VNNI, sums of full 8-bit products overflow.
    """
    weights = {tensor.name for tensor in graph.graph.initializer}
    if transformer:
        kept = [
            n for n in graph.graph.node if n.op_type == "Conv" or (n.op_type == "MatMul" and n.input[1] not in weights)
        ]
    else:  # One scale for all that DenseNet joins together would ruin it, so only what a convolution reads is int8.
        kept = [node for node in graph.graph.node if node.op_type not in ("Conv", "Relu")]
    settings = nncf.AdvancedQuantizationParameters(
        overflow_fix=nncf.OverflowFix.ENABLE,
        disable_bias_correction=transformer,
        smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=0.6),
    )
    with _quietly():
        quantised: onnx.ModelProto = nncf.quantize(
            graph,
            nncf.Dataset([{graph.graph.input[0].name: view[None]} for view in views]),
            model_type=nncf.ModelType.TRANSFORMER if transformer else None,
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(views),
            ignored_scope=nncf.IgnoredScope(names=[node.name for node in kept], validate=False),
            advanced_parameters=settings,
        )
    return quantised


def join(first: onnx.ModelProto, second: onnx.ModelProto, prefix: str) -> onnx.ModelProto:
    """Feed outputs of `first` to the inputs of `second` that have their names. All outputs stay."""
    inputs = [value.name for value in second.graph.input]
    outputs = [value.name for value in (*first.graph.output, *second.graph.output)]
    renamed = onnx.compose.add_prefix(second, prefix, rename_outputs=False)
    renamed.ir_version = first.ir_version
    return onnx.compose.merge_models(first, renamed, [(name, prefix + name) for name in inputs], outputs=outputs)


def widen(graph: onnx.ModelProto, additions: Mapping[str, str]) -> None:
    """Append, along the second axis, an output to each named one, in place."""
    values = {value.name: value for value in graph.graph.output}
    for name, added in additions.items():
        before = f"before_{added}"
        for node in graph.graph.node:
            for ends in (node.input, node.output):
                ends[:] = [before if end == name else end for end in ends]
        graph.graph.node.append(onnx.helper.make_node("Concat", [before, added], [name], axis=1))
        values[name].type.tensor_type.shape.dim[1].dim_value += values[added].type.tensor_type.shape.dim[1].dim_value
    del graph.graph.value_info[:]
