"""How a network is trained, and each paper's own choices."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from emberwatch.core.errors import EmberwatchError, choose
from emberwatch.papers.networks.extractor import short_name
from emberwatch.papers.networks.feeds import CROPS, PLAIN, SIXFOLD, Augmentation

Tune = Literal["head", "last", "all"]
TUNES = ("head", "last", "all")
ON_SOURCE, ON_TARGET = "train-on-source", "train-on-target"
_FEWEST_STEPS = 300
_LEAST = {"steps": 1, "epochs": 1, "batch_size": 2, "rate": 1e-12, "trade_off": 0}


@dataclass(frozen=True)
class Settings:
    """With `multilabel`, the multilabel paper's head and Adam; without, the other paper's bottleneck and SGD."""

    multilabel: bool = False
    method: str | None = None
    backbone: str = "resnet50"
    weights: Path | None = None
    pretrained: bool = True
    tune: Tune = "head"
    augment: bool = True
    epochs: int | None = None
    steps: int | None = None
    batch_size: int | None = None
    rate: float | None = None
    trade_off: float | None = None
    guarded: bool = True
    seed: int = 0

    def as_published(self) -> "Settings":
        """The paper's mode: every layer is tuned, for the full time, with no guards."""
        return replace(self, tune="all", guarded=False, epochs=100, steps=None if self.multilabel else 2000)

    def changed(self, **choices: Any) -> "Settings":
        """The settings with a user's choices, checked. None stands for no choice."""
        given = {name: value for name, value in choices.items() if value is not None}
        for name, least in _LEAST.items():
            if not least <= given.get(name, least) < float("inf"):
                raise EmberwatchError(f"{name} must be at least {least}, not {given[name]!r}")
        given["tune"] = choose("tune", given.get("tune", self.tune), TUNES)
        return replace(replace(self, steps=None) if "epochs" in given else self, **given)

    @property
    def augmentation(self) -> Augmentation:
        """How training pictures are varied."""
        return (SIXFOLD if self.multilabel else CROPS) if self.augment else PLAIN

    @property
    def batch(self) -> int:
        """Pictures from each domain in one step of one process."""
        paper = (57 if short_name(self.backbone) == "resnet50" else 48) if self.multilabel else 32
        return self.batch_size or paper

    def steps_for(self, epoch_size: int) -> int:
        """The length of training, given how many views each process sees in an epoch."""
        usual = max(10 * epoch_size // self.batch, _FEWEST_STEPS)
        return self.steps or (-(-self.epochs * epoch_size // self.batch) if self.epochs else usual)
