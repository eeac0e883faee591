"""Fitting one network, on a source alone or aligned with a target."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emberwatch.papers.methods import METHODS
from emberwatch.papers.methods.base import Pair
from emberwatch.papers.networks.classifiers import Head, bottleneck_head, multilabel_head
from emberwatch.papers.networks.extractor import Backbone
from emberwatch.papers.networks.feeds import Labelled, TrainingViews
from emberwatch.papers.networks.settings import Settings
from emberwatch.train.devices import CPU, autocast, world_size
from emberwatch.train.loop import History, Step, fit

_VALIDATED_PICTURES = 128


class Network(nn.Module):
    """A head, under a backbone unless it is fed cached features."""

    def __init__(self, head: Head, backbone: Backbone | None) -> None:
        super().__init__()
        self.head, self.backbone = head, backbone
        self.history: History = []

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden features and the logits."""
        return self.head(self.backbone(inputs) if self.backbone else inputs)

    @torch.no_grad()
    def predict(self, views: TrainingViews) -> tuple[np.ndarray, np.ndarray]:
        """The hidden features and the logits of every row."""
        device = next(self.parameters()).device
        with autocast(device, enabled=self.backbone is not None):
            found = [self(inputs) for inputs in views.batches(device)]
        hidden, logits = (torch.cat(column).cpu().numpy() for column in zip(*found, strict=True))
        return hidden, logits


def load_backbone(settings: Settings) -> Backbone:
    """The backbone as training finds it."""
    torch.manual_seed(settings.seed)
    return Backbone(settings.backbone, settings.weights, pretrained=settings.pretrained)


def new_network(settings: Settings, outputs: Sequence[str], start: Backbone | int) -> Network:
    """A fresh head on a copy of a backbone, or on cached features with `start` channels."""
    torch.default_generator.manual_seed(settings.seed)
    channels, backbone = (start, None) if isinstance(start, int) else (start.channels, copy.deepcopy(start))
    if backbone and settings.tune == "last":
        backbone.freeze_early_stages()
    return Network(multilabel_head(channels, outputs) if settings.multilabel else bottleneck_head(channels), backbone)


def inverse_decay(progress: float) -> float:
    """The domain adaptation paper's learning-rate factor, (1 + 10p)^−0.75."""
    return float((1 + 10 * progress) ** -0.75)


@dataclass(frozen=True)
class Target:
    """Unlabelled views. `guesses`, if given, are fixed pseudo-labels of fire, which replace the network's own."""

    views: TrainingViews
    guesses: np.ndarray | None = None


def fit_network(
    network: Network,
    settings: Settings,
    source: Labelled,
    target: Target | None = None,
    *,
    validation: Labelled | None = None,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    title: str | None = None,
) -> Network:
    """Train the network in place, to its last step: nothing is chosen by a score."""
    head, batch = network.head, settings.batch
    method = METHODS[settings.method](head.width) if settings.method and target else None
    whole = nn.ModuleList([network, *([method] if method else [])]).to(device)
    epoch_size = max(source.views.epoch_size // world_size(), 1)

    def losses(step: Step) -> dict[str, Tensor]:
        rows, inputs = source.views.draw(step, batch, (settings.seed, 0))
        truth = torch.from_numpy(source.truth[rows]).to(device)
        if not (method and target):
            return {"label": head.loss(network(inputs.to(device))[1], truth)}
        target_rows, target_inputs = target.views.draw(step, batch, (settings.seed, 1))
        # One pass for both domains: batch normalisation of each apart would hide their difference.
        hidden, logits = network(torch.cat([inputs, target_inputs]).to(device))
        known, guesses = head.classes(truth), head.classes(logits.detach().sigmoid())
        ends_epoch = (step.index + 1) * batch // epoch_size > step.index * batch // epoch_size
        pair = Pair(hidden[:batch], hidden[batch:], known, guesses[:batch], guesses[batch:], step.progress, ends_epoch)
        if target.guesses is not None:
            pair = _like_for_like(pair, target.guesses[target_rows], step.rng)
        with autocast(device, enabled=False):
            adaptation = (method.trade_off if settings.trade_off is None else settings.trade_off) * method(pair)
        return {"label": head.loss(logits[:batch], truth), "adaptation": adaptation}

    network.history += fit(
        whole,
        losses,
        _optimizer(settings, whole, network.backbone),
        steps=settings.steps_for(epoch_size),
        schedule=(lambda _: 1.0) if settings.multilabel else inverse_decay,
        seed=settings.seed,
        mixed_precision=network.backbone is not None,
        validate=_validator(network, validation) if validation and len(validation.views) else None,
        checkpoint=checkpoint,
        title=title,
    )
    return network


def _like_for_like(pair: Pair, fire: np.ndarray, rng: np.random.Generator) -> Pair:
    """Match each target row with a source row of its pseudo-label.

    Both sides then hold the same share of fire, so aligning them can neither invent fire nor erase it.
    """
    classes = pair.source_classes.cpu().numpy()
    pools = [np.flatnonzero(column) if column.any() else np.arange(len(classes)) for column in classes.T]
    rows = [int(rng.choice(pools[int(guess)])) for guess in fire]
    fixed = torch.from_numpy(np.stack([1 - fire, fire], 1)).to(pair.target_guesses)
    known = pair.source_classes[rows]
    return replace(
        pair, source=pair.source[rows], source_classes=known, source_guesses=known, target_guesses=fixed, guarded=True
    )


def _optimizer(settings: Settings, whole: nn.Module, backbone: Backbone | None) -> torch.optim.Optimizer:
    pretrained = set(backbone.parameters()) if backbone else set()
    weights = [weight for weight in whole.parameters() if weight.requires_grad]
    if settings.multilabel:
        return torch.optim.Adam(weights, settings.rate or 0.001, fused=True)
    rate = settings.rate or 0.01
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in weights if weight not in pretrained]},
        {"params": [weight for weight in weights if weight in pretrained], "lr": rate / 10},
    ]
    return torch.optim.SGD(groups, rate, momentum=0.9, weight_decay=5e-4, fused=True)


def _validator(network: Network, validation: Labelled) -> Callable[[], dict[str, float]]:
    if network.backbone:
        validation = validation[np.random.default_rng(0).permutation(len(validation.views))[:_VALIDATED_PICTURES]]

    def validate() -> dict[str, float]:
        logits = network.predict(validation.views)[1]
        return {"validation": float(network.head.loss(torch.from_numpy(logits), torch.from_numpy(validation.truth)))}

    return validate
