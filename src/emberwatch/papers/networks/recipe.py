"""Either paper's recipe from end to end."""

import hashlib
import logging
import shutil
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure
from emberwatch.data.decoding import shots_of
from emberwatch.data.folds import assign_folds
from emberwatch.data.labelled import Dataset
from emberwatch.media.sources import Shot
from emberwatch.models.logits import sigmoid
from emberwatch.models.model import Model
from emberwatch.papers.networks.classifiers import NON_FIRE
from emberwatch.papers.networks.feeds import Labelled, TrainingViews, decode_once, features_of, truth_of
from emberwatch.papers.networks.fitting import Network, Target, fit_network, load_backbone, new_network
from emberwatch.papers.networks.guarded import adapt_guarded
from emberwatch.papers.networks.saving import save_network
from emberwatch.papers.networks.settings import Settings
from emberwatch.train.devices import join_processes, rank, world_size
from emberwatch.train.record import fold_metrics, training_record

_log = logging.getLogger(__name__)


def network_outputs(dataset: Dataset, *, multilabel: bool) -> tuple[str, ...]:
    """Fire alone; or every label, with fire and its absence first, as in the paper."""
    others = tuple(name for name in dataset.labels if name not in (FIRE, NON_FIRE)) if multilabel else ()
    has_fire = not multilabel or (dataset.truth(FIRE) == 0).any()
    return ((FIRE, NON_FIRE)[: 1 + multilabel] if has_fire else ()) + others


def train_network(
    dataset: Dataset,
    footage: Iterable[Shot | Failure] | None,
    out: Path,
    settings: Settings,
    *,
    recipe: str,
    device: torch.device,
    folds: int | None,
    int8: bool,
) -> Model | None:
    """Train, and save the model. Of several processes only the first saves it; the others return None."""
    join_processes(device)
    outputs, backbone = network_outputs(dataset, multilabel=settings.multilabel), load_backbone(settings)
    pictures = decode_once(shots_of(dataset), settings.augmentation, out.parent)
    target = None if footage is None else decode_once(footage, settings.augmentation, out.parent).by_content()
    truth, guarded = truth_of(dataset, outputs), target is not None and settings.guarded
    held = np.array([sample.split == "val" for sample in dataset.samples])
    if held.all() or not held.any():
        held = assign_folds(dataset, 6, settings.seed) == 0 if guarded else np.zeros_like(held)
    fold_of = assign_folds(dataset, folds, settings.seed) if folds else np.zeros(0, int)
    # A checkpoint is taken up only by the same settings on the same pictures.
    contents = [repr((settings, folds, world_size())).encode(), truth.tobytes(), held.tobytes(), *pictures.digests()]
    digest = hashlib.sha256(b"".join([*contents, *(target.digests() if target else ())])).hexdigest()[:16]
    checkpoints = out.with_name(f".{out.name}-checkpoints")
    checkpoints.mkdir(exist_ok=True)

    def encode(views: TrainingViews) -> TrainingViews:
        return features_of(backbone, views, device) if settings.tune == "head" else views

    def fitted(name: str, rows: np.ndarray, network: Network | None = None, towards: Target | None = None) -> Network:
        return fit_network(
            network or new_network(settings, outputs, backbone.channels if settings.tune == "head" else backbone),
            settings,
            source[rows],
            towards,
            validation=source[~rows],
            device=device,
            checkpoint=checkpoints / f"{digest}-{name}.pt",
            title=f"Training ({name})",
        )

    _log.info("Training %s on %d pictures, tuning %s, on %s", settings.backbone, len(pictures), settings.tune, device)
    source, scores = Labelled(encode(pictures), truth), np.zeros_like(truth)
    for fold in range(folds or 0):
        network = fitted(f"fold-{fold + 1}", fold_of != fold)
        scores[fold_of == fold] = sigmoid(network.predict(source.views[fold_of == fold])[1])
    made = {"recipe": recipe, **asdict(replace(settings, weights=None)), "pictures": int((~held).sum())}
    if target is None or not guarded:
        network = fitted("model", ~held, towards=None if target is None else Target(encode(target)))
    else:

        def align(start: Network, towards: Target) -> Network:
            torch.default_generator.manual_seed(settings.seed)
            return fitted("adaptation", ~held, start, towards)

        outcome = adapt_guarded(fitted("source", ~held), align, source[held], target, encode, settings.seed)
        network, made["refused"] = outcome.network, outcome.refused
        if outcome.refused:
            _log.warning("The model is trained on the source alone. Adaptation was refused: %s.", outcome.refused)
    if rank():
        return None
    made |= {"steps": len(network.history), "batch_size": settings.batch, "processes": world_size()}
    extras = training_record(network.history, fold_metrics(truth, scores, fold_of))
    _log.info("Exporting the model")
    model = save_network(out, network, backbone, source[~held], pictures, int8=int8, made=made, extras=extras)
    shutil.rmtree(checkpoints)
    return model
