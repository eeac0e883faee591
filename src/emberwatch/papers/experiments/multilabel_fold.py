"""One fold of the multilabel paper's cross-validation."""

from pathlib import Path

import numpy as np

from emberwatch.models.logits import sigmoid
from emberwatch.papers.experiments.cache import ExperimentCache, Outcome
from emberwatch.papers.networks.classifier import PictureClassifier
from emberwatch.papers.networks.fitting import fit_network
from emberwatch.papers.networks.recipe import network_outputs
from emberwatch.papers.networks.settings import Settings
from emberwatch.train.record import learning_curves


def fit_fold(
    cache: ExperimentCache, settings: Settings, held: np.ndarray, checkpoint: Path
) -> tuple[PictureClassifier, Outcome]:
    """A network that never saw the `held` rows, with its scores for them and its learning curves.

    Pictures are split first and varied afterwards, so no copy of a held-out picture is learnt from.
    """
    network, data = cache.start(settings, network_outputs(cache.dataset, multilabel=True))
    fit_network(
        network,
        settings,
        data[~held],
        validation=data[held],
        device=cache.device,
        checkpoint=checkpoint if network.backbone else None,
        title=settings.backbone,
    )
    _, logits = network.predict(data.views[held])
    return network, {"scores": sigmoid(logits).tolist(), "curves": learning_curves(network.history)}
