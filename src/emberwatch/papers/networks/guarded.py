"""Adaptation under the guards of `adapt`: fixed, confident pseudo-labels, and a way back."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emberwatch.adapt.guards import Scorecard, Tally, pseudo_labels, refusal
from emberwatch.core.labels import FIRE
from emberwatch.data.drawing import draw_flame, draw_plume, find_ground
from emberwatch.models.logits import sigmoid
from emberwatch.papers.networks.feeds import Labelled, TrainingViews
from emberwatch.papers.networks.fitting import Network, Target

_MOST_FRAMES, _DRAWINGS = 6000, 80
"""Pseudo-labels compare every frame with every other, so a larger target is sampled."""


@dataclass(frozen=True)
class Guarded:
    """The network to keep, and why adaptation was refused, if it was."""

    network: Network
    refused: str | None


def adapt_guarded(
    unadapted: Network,
    align: Callable[[Network, Target], Network],
    held_source: Labelled,
    target_pixels: TrainingViews,
    encode: Callable[[TrainingViews], TrainingViews],
    seed: int,
) -> Guarded:
    """Align a copy of a source-trained network on two thirds of the target, and try it on the rest.

    `encode` turns pixels into what the network takes.
    """
    rng, column = np.random.default_rng(seed), unadapted.head.outputs.index(FIRE)
    target_pixels = target_pixels[rng.permutation(len(target_pixels))[:_MOST_FRAMES]]
    target = encode(target_pixels)
    hidden, logits = unadapted.predict(target)
    guesses = pseudo_labels(hidden, sigmoid(logits[:, column]), np.full(len(target), np.nan))
    held = np.arange(len(target)) % 3 == 0
    taught = ~held & ~np.isnan(guesses)
    if taught.sum() < 2:
        return Guarded(unadapted, "the source's model is sure of too few of the target's pictures")
    drawn = encode(_with_fire_drawn_in(target_pixels[held & (guesses != 1)], rng))

    def card(name: str, network: Network) -> Scorecard:
        def alarms(views: TrainingViews) -> np.ndarray:
            return network.predict(views)[1][:, column] > 0 if len(views) else np.zeros(0, bool)

        source, site, fire = alarms(held_source.views), alarms(target[held]), held_source.truth[:, column]
        return Scorecard(
            name,
            source_misses=Tally.count(~source[fire == 1]),
            source_alarms=Tally.count(source[fire == 0]),
            drawn_misses=Tally.count(~alarms(drawn)),
            quiet_alarms=Tally.count(site[guesses[held] == 0]),
            site_misses=Tally.count(~site[guesses[held] == 1]),
        )

    adapted = align(copy.deepcopy(unadapted), Target(target[taught], guesses[taught]))
    reason = refusal(card("adapted", adapted), card("unadapted", unadapted))
    return Guarded(unadapted if reason else adapted, reason)


def _with_fire_drawn_in(views: TrainingViews, rng: np.random.Generator) -> TrainingViews:
    store = np.array(views.store[views.rows[:_DRAWINGS]])
    shown = [
        rng.choice([draw_flame, draw_plume])(pixels, find_ground(pixels, rng), rng.uniform(50, 130), rng) is not None  # type: ignore[arg-type]
        for pixels in store
    ]
    return TrainingViews(store, np.flatnonzero(shown))
