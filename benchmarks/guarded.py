"""`train --recipe dsan` with and without its guards, on targets with no fire and with nothing but fire.

Heads on cached ResNet-50 features, for the 12 tasks of Experiment I, scored on each target's `val` rows.
"""

import itertools
from collections import defaultdict
from functools import partial

import numpy as np
from harness import PHOTOS, arguments, table

from emberwatch.metrics.classification import Counts
from emberwatch.papers.experiments.cache import ExperimentCache
from emberwatch.papers.networks.fitting import TargetDomain, fit_network
from emberwatch.papers.networks.guarded import adapt_guarded
from emberwatch.papers.networks.loaders import features_of
from emberwatch.papers.networks.settings import Settings
from emberwatch.train.devices import CPU


def main():
    options, domains, settings = arguments(__doc__), (*PHOTOS, "video"), Settings(method="dsan", steps=300)
    cache = ExperimentCache(
        options.dataset.where(lambda sample: sample.domain in domains), options.work / "guarded", CPU
    )
    data, pixels, found, refusals = (
        cache.start(settings, ["fire"])[1],
        cache.pixels(),
        defaultdict(list),
        defaultdict(int),
    )

    def rows(domain, split):
        return np.array([(sample.domain, sample.split) == (domain, split) for sample in cache.dataset.samples])

    def encode(views):
        return (
            data.views[views.rows] if views.store is pixels.store else features_of(cache.backbone(settings), views, CPU)
        )

    def fitted(source, network=None, target=None):
        return fit_network(network or cache.start(settings, ["fire"])[0], settings, data[rows(source, "train")], target)

    for source, target in itertools.permutations(domains, 2):
        unadapted, scored = fitted(source), data[rows(target, "val")]
        for share in (0, 1):
            site = rows(target, "train") & (data.truth[:, 0] == share)
            guarded = adapt_guarded(
                unadapted, partial(fitted, source), data[rows(source, "val")], pixels[site], encode, 0
            )
            refusals[share] += bool(guarded.refused)
            for name, network in enumerate(
                (unadapted, fitted(source, None, TargetDomain(data.views[site])), guarded.network)
            ):
                metrics = Counts.of(scored.truth[:, 0], network.predict(scored.views)[1][:, 0] > 0).metrics()
                found[share, name].append((metrics["recall"], metrics["false_alarm_rate"]))
    cells = {key: "{:.1%} / {:.1%}".format(*np.mean(values, axis=0)) for key, values in found.items()}
    lines = [(f"{share:.0%}", *(cells[share, name] for name in range(3)), refusals[share]) for share in (0, 1)]
    table(("Fire in the target", "Source alone", "As published", "Guarded", "Refused, of 12"), lines)


if __name__ == "__main__":
    main()
