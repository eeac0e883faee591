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
        if maps.ndim == 3:
            side = int(maps.shape[1] ** 0.5)
            return maps[:, -side * side :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        return maps.permute(0, 3, 1, 2) if getattr(self.network, "output_fmt", "") == "NHWC" else maps


class Backbone(nn.Module):
    """`maps` is what Grad-CAM looks at, and `pool` turns it into `channels` numbers."""

    def __init__(self, name: str, weights: Path | None = None, *, pretrained: bool = True) -> None:
        super().__init__()
        name = short_name(name)
        self.pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        if name in _TORCHVISION_NAMES:
            self.maps = self._from_torchvision(name, weights, pretrained=pretrained)
        else:
            name = _TIMM_NAMES.get(name, name).removeprefix("timm/")
            known = timm.models.get_pretrained_cfg(name.partition(".")[0])
            options = {"img_size": VIEW_PX} if known and known.fixed_input_size else {}
            network = load_timm(name, weights=weights, pretrained=pretrained, **options)
            normalise = Normalise(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
            self.maps = nn.Sequential(normalise, _TimmMaps(network))
        self._frozen: list[nn.Module] = []
        with torch.no_grad():
            self.channels: int = self.eval()(torch.zeros(1, VIEW_PX, VIEW_PX, 3)).shape[1]
        self.to(memory_format=torch.channels_last)

    def _from_torchvision(self, name: str, weights: Path | None, *, pretrained: bool) -> nn.Sequential:
        builder = _TORCHVISION_NAMES[name]
        options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
        network = torchvision.models.get_model(builder, **options)
        if pretrained:
            with loading(name, weights or "download.pytorch.org"):
                published = torchvision.models.get_model_weights(builder).DEFAULT
                state = timm.models.load_state_dict(str(weights)) if weights else published.get_state_dict()
                if missing := network.load_state_dict(state, strict=False).missing_keys:
                    raise EmberwatchError(f"it lacks {missing[0]}")
        if name == "googlenet":  # Its published weights expect pixels from -1 to 1.
            return nn.Sequential(Normalise((0.5,) * 3, (0.5,) * 3), *list(network.children())[:-3])
        if name == "alexnet":
            self.pool = nn.Sequential(nn.Flatten(), *network.classifier[:-1])
        normalise = Normalise(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        return nn.Sequential(normalise, network.features)

    def forward(self, pixels: Tensor) -> Tensor:
        """The features of uint8 pictures, channels last."""
        return self.pool(self.maps(pixels))

    def freeze_early_stages(self) -> None:
        """Fix the weights and the batch statistics of all but the last stages."""
        left = total = sum(weight.numel() for weight in self.parameters())
        for layer in self.modules():
            own = list(layer.parameters(recurse=False))
            left -= sum(weight.numel() for weight in own)
            if left < _LAST_SHARE * total:
                return
            for weight in own:
                weight.requires_grad_(False)
            if not any(layer.children()) or isinstance(layer, nn.BatchNorm2d):
                self._frozen.append(layer)

    def train(self, mode: bool = True) -> Self:
        """As for any module, but frozen layers stay as they are in a scan."""
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self
