"""Training a model from labelled pictures, by any recipe."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from emberwatch.adapt.job import adapt
from emberwatch.core.errors import DataError, EmberwatchError, choose
from emberwatch.core.labels import FIRE
from emberwatch.data.labelled import Dataset, check_learnable
from emberwatch.data.loading import load_dataset
from emberwatch.media.files import PathLike, check_free, listed
from emberwatch.media.sources import DEFAULT_FPS, find_items, shots
from emberwatch.models.model import TRAINING, Model, ModelLike, load_model
from emberwatch.papers.methods import METHODS
from emberwatch.papers.networks.recipe import network_outputs, train_network
from emberwatch.papers.networks.settings import ON_SOURCE, ON_TARGET, Settings
from emberwatch.train.cascade.extension import add_labels
from emberwatch.train.cascade.recipe import train_patches
from emberwatch.train.devices import pick_device, rank

RECIPES = ("default", "multilabel", *METHODS, ON_SOURCE, ON_TARGET)
_log = logging.getLogger(__name__)


def train(
    data: PathLike | Dataset,
    out: PathLike,
    *,
    recipe: str = "default",
    target: PathLike | Sequence[PathLike] | None = None,
    method: str | None = None,
    preset: str | None = None,
    backbone: str | None = None,
    weights: PathLike | None = None,
    pretrained: bool = True,
    tune: str | None = None,
    augment: bool = True,
    steps: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    rate: float | None = None,
    trade_off: float | None = None,
    folds: int | None = None,
    add_to: ModelLike = None,
    int8: bool = True,
    device: str | None = None,
    seed: int = 0,
) -> Model | None:
    """Train on the rows that are not marked as test, and save the model as `out`.

    `target` is unlabelled footage to adapt to. Under `torchrun`, all processes but the first return None.
    """
    recipe, out, file = choose("the recipe", recipe, RECIPES), Path(out), Path(weights) if weights else None
    footage = listed(target or ())
    if missing := [path for path in footage if not os.path.exists(path)]:
        raise EmberwatchError(f"there is no target {missing[0]!r}")
    if recipe in (*METHODS, ON_TARGET) and not footage:
        raise EmberwatchError(f"the recipe {recipe} needs --target")
    if method and not (recipe == "multilabel" and footage):
        raise EmberwatchError("--method is for the recipe multilabel with a --target")
    if recipe == ON_TARGET and len(footage) > 1:
        raise EmberwatchError(f"the recipe {ON_TARGET} takes one target, a manifest or class folders")
    dataset = load_dataset(footage[0] if recipe == ON_TARGET else data).where(lambda sample: sample.split != "test")
    chosen = {"tune": tune, "steps": steps, "epochs": epochs, "batch_size": batch_size}
    chosen |= {"rate": rate, "trade_off": trade_off}  # type: ignore[dict-item]
    check_free(out)

    if recipe == "default":
        chosen |= {"tune": None if tune == "head" else tune, "preset": preset}
        chosen |= {"from_scratch": None if pretrained else True, "no_augment": None if augment else True}
        if given := [name for name, value in chosen.items() if value is not None]:
            raise EmberwatchError(
                f"--{given[0].replace('_', '-')} is for the papers' recipes; choose one with --recipe"
            )
        if add_to is not None and (backbone or file):
            raise EmberwatchError("--add-to keeps the model's own backbone")
        if rank():  # Its heads are too small to gain from sharing out.
            return None
        with tempfile.TemporaryDirectory(prefix=".emberwatch-", dir=out.parent) as folder:
            first = Path(folder, out.name) if footage else out
            if add_to is None:
                model = train_patches(
                    dataset, first, backbone=backbone, weights=file, int8=int8, folds=folds, seed=seed
                )
            else:
                start = load_model(None if add_to == "bundled" else add_to)
                model = add_labels(start, dataset, first, folds=folds, seed=seed)
            return _adapted(model, footage, out, seed) if footage else model

    if add_to is not None:
        raise EmberwatchError("--add-to is for the default recipe")
    multilabel = recipe == "multilabel"
    method = choose("the method", method or "dsan", METHODS) if multilabel and footage else recipe
    settings = Settings(
        multilabel,
        method if method in METHODS else None,
        backbone or ("densenet121" if multilabel else "resnet50"),
        file,
        pretrained,
        tune="head" if pretrained else "all",
        augment=augment,
        seed=seed,
    )
    if preset and choose("the preset", preset, ("paper",)):
        settings = settings.as_published()
    if not multilabel:
        dataset = dataset.where(lambda sample: FIRE in sample.labels)
    needed = [name for name in network_outputs(dataset, multilabel=multilabel) if name in dataset.labels]
    check_learnable(dataset, needed + [FIRE] * (bool(settings.method) or not multilabel))
    unlabelled = shots(find_items(_footage_paths(footage)), DEFAULT_FPS) if settings.method else None
    return train_network(
        dataset,
        unlabelled,
        out,
        settings.changed(**chosen),
        recipe=recipe,
        device=pick_device(device),
        folds=folds,
        int8=int8,
    )


def _adapted(model: Model, footage: Sequence[PathLike], out: Path, seed: int) -> Model:
    """Footage that turns out to be of no use must not cost the user the training."""
    try:
        done = adapt(_footage_paths(footage), out, model=model, seed=seed)
    except DataError as error:
        shutil.copytree(model.folder, out, dirs_exist_ok=True)
        raise DataError(f"{out} is trained, but not adapted: {error}") from error
    shutil.copy(model.folder / TRAINING, out)
    for failure in done.failures:
        _log.warning("Cannot read %r: %s", failure.source, failure.error)
    _log.info(done.conclusion)
    return done.model


def _footage_paths(footage: Sequence[PathLike]) -> Iterator[PathLike]:
    """A manifest stands for its pictures, less those for testing."""
    for path in footage:
        if Path(path).suffix.lower() in (".csv", ".tsv"):
            yield from (sample.path for sample in load_dataset(path).samples if sample.split != "test")
        else:
            yield path
