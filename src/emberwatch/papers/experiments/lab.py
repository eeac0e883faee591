"""What an experiment's runs share: decoded pictures, cached features, and the results of finished runs."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from emberwatch.data.decoding import shots_of
from emberwatch.data.labelled import Dataset
from emberwatch.papers.networks.extractor import Backbone
from emberwatch.papers.networks.feeds import (
    PLAIN,
    Augmentation,
    Labelled,
    TrainingViews,
    decode_once,
    features_of,
    truth_of,
)
from emberwatch.papers.networks.fitting import Network, load_backbone, new_network
from emberwatch.papers.networks.settings import Settings

Outcome = dict[str, Any]
_log = logging.getLogger(__name__)


class Lab:
    """Whatever is kept in `folder` is named by the data and the settings, so nothing stale is ever taken up."""

    def __init__(self, dataset: Dataset, folder: Path, device: torch.device) -> None:
        self.dataset, self.device, self.folder = dataset, device, folder / "runs"
        self.folder.mkdir(parents=True, exist_ok=True)
        rows = [(s.path.name, s.path.stat().st_size, s.labels, s.group, s.domain, s.split) for s in dataset.samples]
        self._data = hashlib.sha256(ascii(rows).encode()).hexdigest()
        self._pixels: dict[int, TrainingViews] = {}
        self._features: dict[Path, np.ndarray] = {}
        self._backbones: dict[object, Backbone] = {}

    def _place(self, key: object, suffix: str) -> Path:
        return self.folder / (hashlib.sha256(ascii((self._data, key)).encode()).hexdigest()[:20] + suffix)

    def once(self, name: str, settings: object, run: Callable[[Path], Outcome]) -> Outcome:
        """The outcome of a run, which is made only if it is not on record. `run` is given a checkpoint's path."""
        path = self._place((name, settings), ".json")
        if not path.exists():
            _log.info("Running %s", name)
            draft, checkpoint = path.with_suffix(".draft"), path.with_suffix(".pt")
            outcome = {"run": name, "settings": repr(settings), **run(checkpoint)}
            draft.write_text(json.dumps(outcome), encoding="utf-8")
            draft.replace(path)
            checkpoint.unlink(missing_ok=True)
        return json.loads(path.read_bytes())

    def pixels(self, augmentation: Augmentation = PLAIN) -> TrainingViews:
        """Every picture, decoded."""
        if augmentation.side_px not in self._pixels:
            self._pixels[augmentation.side_px] = decode_once(shots_of(self.dataset), augmentation, self.folder)
        views = self._pixels[augmentation.side_px]
        return TrainingViews(views.store, views.rows, augmentation)

    def backbone(self, settings: Settings) -> Backbone:
        """The backbone before training."""
        key = (settings.backbone, settings.weights, settings.pretrained or f"seed {settings.seed}")
        if key not in self._backbones:
            self._backbones[key] = load_backbone(settings)
        return self._backbones[key]

    def start(
        self, settings: Settings, outputs: Sequence[str], augmentation: Augmentation | None = None
    ) -> tuple[Network, Labelled]:
        """A fresh network, and every picture in the form that it takes."""
        augmentation, truth = augmentation or settings.augmentation, truth_of(self.dataset, outputs)
        if settings.tune != "head":
            return new_network(settings, outputs, self.backbone(settings)), Labelled(self.pixels(augmentation), truth)
        augmentation = PLAIN if augmentation.random else augmentation
        path = self._place((settings.backbone, settings.weights, settings.pretrained, augmentation.variants), ".npy")
        if not path.exists():
            _log.info("Computing the features of %s", settings.backbone)
            store = features_of(self.backbone(settings), self.pixels(augmentation), self.device).store
            np.save(draft := path.with_suffix(".draft.npy"), store)
            draft.replace(path)
        if path not in self._features:
            self._features[path] = np.load(path)
        views = TrainingViews(self._features[path], np.arange(len(truth)), augmentation)
        return new_network(settings, outputs, views.store.shape[2]), Labelled(views, truth)


def mean_and_spread(values: Sequence[float], form: str, *, of_mean: bool) -> str:
    """The mean ± its standard error, or ± the standard deviation. One value stands alone."""
    if len(values) < 2:
        return format(values[0], form)
    spread = np.std(values, ddof=1) / (len(values) ** 0.5 if of_mean else 1)
    return f"{np.mean(values):{form}} ± {spread:{form}}"


def budget(settings: Settings) -> str:
    """How the networks were trained, in words."""
    tuned = {"head": "Heads on cached features", "last": "The last stages tuned", "all": "Every layer tuned"}
    length = f"{settings.steps} steps" if settings.steps else f"{settings.epochs} epochs"
    return f"{tuned[settings.tune]}, for {length}; the last step is scored."
