"""The frozen encoder, as an int8 graph. Heads learn from the very features that a scan computes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from emberwatch.core.errors import EmberwatchError
from emberwatch.core.results import Pixels
from emberwatch.train import export
from emberwatch.train.pretrained import Normalise, load_timm

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
TOKENS = ("tokens", "tile_tokens")
"""The graph's outputs for the whole view and for a tile: the class token, then one for each patch."""
LIMIT = 4.0
"""Standardised features are clipped here, so that they fit a byte each."""
_DEPTHS = (4 / 12, 6 / 12, 1)
"""Tiles read the first two of these depths and stop there; the whole view reads the last two."""


class Encoder(nn.Module):
    """A vision transformer's tokens at three depths, each channel standardised."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.normalise = Normalise(backbone.pretrained_cfg["mean"], backbone.pretrained_cfg["std"])
        self.depths = [max(round(share * len(backbone.blocks)), 1) for share in _DEPTHS]
        self.mean = nn.Parameter(torch.zeros(len(_DEPTHS), backbone.embed_dim))
        self.scale = nn.Parameter(torch.ones(len(_DEPTHS), backbone.embed_dim))

    def layers(self, pixels: Tensor) -> list[Tensor]:
        """The normalised tokens at each depth, without any register tokens."""
        blocks = sorted({depth - 1 for depth in self.depths})
        found = self.backbone.forward_intermediates(
            self.normalise(pixels), blocks, return_prefix_tokens=True, output_fmt="NLC", intermediates_only=True
        )
        layers = {}
        for block, output in zip(blocks, found, strict=True):
            # Where there is no class token, the first patch takes its place.
            patches, prefix = output if self.backbone.num_prefix_tokens else (output, output)
            tokens = torch.cat([prefix[:, :1], patches], 1)
            layers[block] = nn.functional.layer_norm(tokens, tokens.shape[-1:])
        return [layers[depth - 1] for depth in self.depths]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs named in `TOKENS`."""
        early, middle, late = (
            ((layer - self.mean[index]) * self.scale[index]).clamp(-LIMIT, LIMIT)
            for index, layer in enumerate(self.layers(pixels))
        )
        return torch.cat([middle, late], 2), torch.cat([early, middle], 2)


def encoder_graph(
    views: Sequence[Pixels], backbone: str = DEFAULT_BACKBONE, weights: Path | None = None, *, int8: bool = True
) -> onnx.ModelProto:
    """Load the backbone, measure its features on typical `views`, and export it."""
    network = load_timm(backbone, weights=weights, img_size=views[0].shape[0])
    if not isinstance(network, VisionTransformer):
        raise EmberwatchError(f"the default recipe needs a vision transformer, and {backbone} is not one")
    encoder, pixels = Encoder(network).eval().requires_grad_(False), torch.from_numpy(np.stack(views))
    for index, layer in enumerate(encoder.layers(pixels)):
        encoder.mean[index], encoder.scale[index] = layer.mean((0, 1)), 1 / (layer.std((0, 1)) + 1e-4)
    graph = export.export(encoder, {"pixels": pixels[:1]}, TOKENS)
    return export.quantise(graph, views, transformer=True) if int8 else graph
