"""Training a model from labelled pictures."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emberwatch.datasets.manifest import Dataset, Sample, load_dataset
from emberwatch.errors import DataError
from emberwatch.inference.model import Model, check_free
from emberwatch.results import FIRE, FIRE_SIGNS
from emberwatch.training.patches.examples import load_scene
from emberwatch.training.patches.recipe import train_patches

_NAMED_FAULTS = 10


def train(
    data: str | os.PathLike[str] | Dataset,
    out: str | os.PathLike[str],
    *,
    backbone: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Model:
    """Train on the `train` and `val` rows of a manifest or of class folders, and save the model as `out`."""
    dataset = load_dataset(data).where(lambda sample: sample.split != "test")
    outputs = outputs_for(dataset)
    check_free(Path(out))
    _check_pictures(dataset)
    return train_patches(
        dataset, outputs, Path(out), backbone=backbone, weights=Path(weights) if weights else None, seed=seed
    )


def outputs_for(dataset: Dataset) -> tuple[str, ...]:
    """The labels to learn. Fire is not one of them where it follows from flame and smoke."""
    outputs = tuple(name for name in dataset.labels if name != FIRE or not set(FIRE_SIGNS) <= set(dataset.labels))
    for name in outputs:
        for value, side in ((1, "with"), (0, "without")):
            if not (dataset.truth(name) == value).any():
                raise DataError(f"the label {name!r} cannot be learnt: there is no training picture {side} it")
    return outputs


def _check_pictures(dataset: Dataset) -> None:
    def fault(sample: Sample) -> str | None:
        try:
            load_scene(sample, longest_px=64)
        except DataError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(2) as pool:
        faults = [found for found in pool.map(fault, dataset.samples) if found]
    if faults:
        raise DataError(f"{len(faults)} of the pictures cannot be read: {'; '.join(faults[:_NAMED_FAULTS])}")
