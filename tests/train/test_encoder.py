import pytest
import timm
import torch
from torch.nn import functional

from emberwatch.train.cascade.encoder import Encoder


@pytest.mark.parametrize(
    "options", [{}, {"reg_tokens": 4}, {"class_token": False, "global_pool": "avg"}, {"depth": 2}], ids=str
)
@torch.no_grad()
def test_the_tokens_are_the_blocks_own_without_registers(options):
    torch.manual_seed(0)
    backbone = timm.create_model("test_vit", img_size=32, **options)
    encoder = Encoder(backbone).eval()
    pixels = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8)
    layers = encoder.layers(pixels)

    outputs = []
    for block in backbone.blocks:
        block.register_forward_hook(lambda _block, _inputs, output: outputs.append(output))
    backbone(encoder.normalise(pixels))
    first_token_and_patches = [0, -4, -3, -2, -1]
    for depth, layer in zip(encoder.depths, layers, strict=True):
        expected = outputs[depth - 1][:, first_token_and_patches]
        assert torch.allclose(layer, functional.layer_norm(expected, expected.shape[-1:]), atol=1e-5)
