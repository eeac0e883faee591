"""Grad-CAM in closed form, so that a scan needs neither PyTorch nor a backward pass.

Above the last feature maps every layer is linear or a ReLU. The gradient of all logits at once is
then a product of the layers' weights, with the units that were off struck out.
"""

import torch
from torch import Tensor, nn

from emberwatch.papers.networks.classifier_heads import ClassifierHead


class GradCam(nn.Module):
    """From one view's feature maps to the outputs of a model: logits, evidence and features."""

    def __init__(self, pool: nn.Sequential, head: ClassifierHead) -> None:
        super().__init__()
        self.layers = nn.Sequential(*pool, *head.hidden, *head.judge)
        self._hidden_after = len(pool) + len(head.hidden)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The evidence is ReLU(Σ_k α_k·A_k), with α_k the mean gradient of a logit over map k."""
        activations = [maps]
        for layer in self.layers:
            activations.append(layer(activations[-1]))
        logits = activations[-1]
        hidden = activations[self._hidden_after]

        _, channels, rows, columns = maps.shape
        gradient = self._gradient(activations[1:])
        # Whether the maps were averaged or flattened, this is the mean over positions.
        alphas = gradient.unflatten(1, (channels, -1)).sum(2) / (rows * columns)
        evidence = (alphas @ maps.flatten(2)).relu().unflatten(2, (rows, columns))
        return logits, evidence, hidden[:, None]

    def _gradient(self, outputs: list[Tensor]) -> Tensor:
        """Of each logit by each pooled feature, given every layer's output."""
        gradient = torch.eye(outputs[-1].shape[1])
        for layer, output in zip(reversed(self.layers), reversed(outputs), strict=True):
            if isinstance(layer, nn.Linear):
                gradient = gradient @ layer.weight
            elif isinstance(layer, nn.BatchNorm1d):
                assert layer.running_var is not None
                gradient = gradient * (layer.weight / (layer.running_var + layer.eps).sqrt())
            elif isinstance(layer, nn.ReLU):
                gradient = gradient * (output > 0)
        return gradient
