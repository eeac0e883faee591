"""Loading pretrained networks. A failure to get the weights is an error, never a random start."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from emberwatch.core.errors import EmberwatchError


def load_timm(name: str, *, weights: Path | None = None, pretrained: bool = True, **options: Any) -> Any:
    """A timm network without its classifier, with weights from Hugging Face or from a local file."""
    name = name.removeprefix("timm/")
    if not timm.is_model(name):
        raise EmberwatchError(f"timm has no backbone named {name!r}")
    overlay = {"file": str(weights)} if weights else None
    with loading(name, weights or "Hugging Face"):
        create = partial(timm.create_model, name, pretrained, num_classes=0, pretrained_cfg_overlay=overlay, **options)
        network = create()
        if weights and pretrained:
            _check_all_loaded(network, create())
    return network


def _check_all_loaded(first: nn.Module, second: nn.Module) -> None:
    """timm leaves the layers that a file lacks at random, so two loads of the file differ in just those."""
    second_state = second.state_dict()
    for name, weight in first.state_dict().items():
        if not torch.equal(weight, second_state[name]):
            raise EmberwatchError(f"it lacks {name}")


@contextmanager
def loading(name: str, origin: Path | str) -> Iterator[None]:
    """Say whose weights could not be had, and from where."""
    try:
        yield
    except Exception as error:  # The hub client, timm and safetensors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise EmberwatchError(f"cannot load the weights of {name} from {origin}: {cause}") from error


class Normalise(nn.Module):
    """From 8-bit pixels, channels last, to what a backbone was trained on."""

    scale: Tensor
    shift: Tensor

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("scale", 1 / (255 * torch.tensor(std)))
        self.register_buffer("shift", -torch.tensor(mean) / torch.tensor(std))

    def forward(self, pixels: Tensor) -> Tensor:
        """The result has PyTorch's order of axes, and is still channels-last in memory."""
        return (pixels.float() * self.scale + self.shift).permute(0, 3, 1, 2)
