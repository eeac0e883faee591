"""Any pretrained network as a backbone: pixels to feature maps, and those to one vector."""

from pathlib import Path
from typing import Any, Self

import timm
import torch
import torchvision
from torch import Tensor, nn

from emberwatch.core.errors import EmberwatchError
from emberwatch.train.pretrained import Normalise, load_timm, loading

VIEW_PX = 224
_TIMM_NAMES = {
    "resnet50": "resnet50.tv_in1k",
    "vgg16": "vgg16.tv_in1k",
    "densenet121": "densenet121.tv_in1k",
    "xception": "legacy_xception.tf_in1k",
    "mobilenet": "mobilenetv2_100.ra_in1k",
}
_TORCHVISION_NAMES = {"alexnet": "alexnet", "googlenet": "googlenet", "squeezenet": "squeezenet1_1"}
_LAST_SHARE = 0.6
"""The last stages are the layers that hold this share of the weights: in ResNet-50, about its fourth stage."""


def short_name(name: str) -> str:
    """The papers' backbones go by short names, however they are spelt: `ResNet-50` is `resnet50`."""
    plain = name.casefold().replace("-", "")
    return plain if plain in _TIMM_NAMES or plain in _TORCHVISION_NAMES else name


class _TimmMaps(nn.Module):
    """A timm network's last features, as channels × rows × columns whatever its own layout."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        if isinstance(network, timm.models.VGG):
            del network.pre_logits  # Its two ImageNet layers hold nine tenths of its weights.
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        maps: Tensor = self.network.forward_features(inputs)
        if maps.ndim == 3:  # A transformer's tokens: a few of its own, then a square of patches.
            side = int(maps.shape[1] ** 0.5)
            patches = maps[:, -side * side :]
            return patches.unflatten(1, (side, side)).permute(0, 3, 1, 2)
        if getattr(self.network, "output_fmt", "") == "NHWC":
            return maps.permute(0, 3, 1, 2)
        return maps


def _average_pool() -> nn.Sequential:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


def _from_timm(name: str, weights: Path | None, *, pretrained: bool) -> tuple[nn.Sequential, nn.Sequential]:
    """The layers up to the feature maps, and those that pool them."""
    name = _TIMM_NAMES.get(name, name).removeprefix("timm/")
    architecture = name.partition(".")[0]
    config = timm.models.get_pretrained_cfg(architecture)
    options = {"img_size": VIEW_PX} if config and config.fixed_input_size else {}
    network = load_timm(name, weights=weights, pretrained=pretrained, **options)
    normalise = Normalise(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    return nn.Sequential(normalise, _TimmMaps(network)), _average_pool()


def _from_torchvision(name: str, weights: Path | None, *, pretrained: bool) -> tuple[nn.Sequential, nn.Sequential]:
    """The same, for the three of the papers' networks that timm lacks."""
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    network = torchvision.models.get_model(_TORCHVISION_NAMES[name], **options)
    if pretrained:
        _load_torchvision_weights(network, name, weights)
    if name == "googlenet":
        normalise = Normalise((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))  # Its published weights expect pixels from -1 to 1.
        *convolutions, _pool, _dropout, _classifier = network.children()
        return nn.Sequential(normalise, *convolutions), _average_pool()
    normalise = Normalise(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    maps = nn.Sequential(normalise, network.features)
    if name == "alexnet":
        return maps, nn.Sequential(nn.Flatten(), *network.classifier[:-1])
    return maps, _average_pool()


def _load_torchvision_weights(network: nn.Module, name: str, weights: Path | None) -> None:
    with loading(name, weights or "download.pytorch.org"):
        if weights:
            state = timm.models.load_state_dict(str(weights))
        else:
            state = torchvision.models.get_model_weights(_TORCHVISION_NAMES[name]).DEFAULT.get_state_dict()
        missing = network.load_state_dict(state, strict=False).missing_keys
        if missing:
            raise EmberwatchError(f"it lacks {missing[0]}")


class Backbone(nn.Module):
    """`maps` is what Grad-CAM looks at, and `pool` turns it into `channels` numbers."""

    def __init__(self, name: str, weights: Path | None = None, *, pretrained: bool = True) -> None:
        super().__init__()
        name = short_name(name)
        build = _from_torchvision if name in _TORCHVISION_NAMES else _from_timm
        maps, pool = build(name, weights, pretrained=pretrained)
        self.pool = pool
        self.maps = maps
        self._frozen: list[nn.Module] = []
        self.eval()
        with torch.no_grad():
            self.channels: int = self(torch.zeros(1, VIEW_PX, VIEW_PX, 3)).shape[1]
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        """The features of uint8 pictures, channels last."""
        return self.pool(self.maps(pixels))

    def freeze_early_stages(self) -> None:
        """Fix the weights and the batch statistics of all but the last stages."""
        total = sum(weight.numel() for weight in self.parameters())
        left = total
        for layer in self.modules():
            own_weights = list(layer.parameters(recurse=False))
            left -= sum(weight.numel() for weight in own_weights)
            if left < _LAST_SHARE * total:
                return
            for weight in own_weights:
                weight.requires_grad_(False)
            is_leaf = not any(layer.children())
            if is_leaf or isinstance(layer, nn.BatchNorm2d):  # timm's batch normalisation holds its activation.
                self._frozen.append(layer)

    def train(self, mode: bool = True) -> Self:
        """As for any module, but frozen layers stay as they are in a scan."""
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self
