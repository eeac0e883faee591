"""Adaptation under the guards of `adapt`: fixed, confident pseudo-labels, and a way back."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emberwatch.adapt.guards import Scorecard, Tally, pseudo_labels, refusal
from emberwatch.core.labels import FIRE
from emberwatch.data.drawing import draw_flame, draw_plume, find_ground
from emberwatch.models.logits import sigmoid
from emberwatch.papers.networks.classifier import PictureClassifier
from emberwatch.papers.networks.fitting import TargetDomain
from emberwatch.papers.networks.views import LabelledViews, TrainingViews

_MOST_FRAMES, _DRAWINGS = 6000, 80
"""Pseudo-labels compare every frame with every other, so a larger target is sampled."""


@dataclass(frozen=True)
class Guarded:
    """The network to keep, and why adaptation was refused, if it was."""

    network: PictureClassifier
    refused: str | None


def adapt_guarded(
    unadapted: PictureClassifier,
    align: Callable[[PictureClassifier, TargetDomain], PictureClassifier],
    held_source: LabelledViews,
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
    drawable = held & (guesses != 1)
    drawn = encode(_with_fire_drawn_in(target_pixels[drawable], rng))
    source_fire = held_source.truth[:, column]
    # A guard with no trials would let anything pass. Only a kind of picture that the target lacks needs none.
    untried = {
        "no held-out source picture shows fire": not (source_fire == 1).any(),
        "no held-out source picture is free of fire": not (source_fire == 0).any(),
        "no fire that was drawn into the target's pictures shows": drawable.any() and len(drawn) == 0,
        "too few of the target's pictures seem to show fire": 1 in guesses and 1 not in guesses[held],
        "too few of the target's pictures seem free of fire": 0 in guesses and 0 not in guesses[held],
    }
    for cause, applies in untried.items():
        if applies:
            return Guarded(unadapted, f"it cannot be checked, since {cause}")

    def card(name: str, network: PictureClassifier) -> Scorecard:
        def alarms(views: TrainingViews) -> np.ndarray:
            return network.predict(views)[1][:, column] > 0 if len(views) else np.zeros(0, bool)

        source = alarms(held_source.views)
        site = alarms(target[held])
        return Scorecard(
            name,
            source_misses=Tally.count(~source[source_fire == 1]),
            source_alarms=Tally.count(source[source_fire == 0]),
            drawn_misses=Tally.count(~alarms(drawn)),
            quiet_alarms=Tally.count(site[guesses[held] == 0]),
            site_misses=Tally.count(~site[guesses[held] == 1]),
        )

    adapted = align(copy.deepcopy(unadapted), TargetDomain(target[taught], guesses[taught]))
    reason = refusal(card("adapted", adapted), card("unadapted", unadapted))
    return Guarded(unadapted if reason else adapted, reason)


def _with_fire_drawn_in(views: TrainingViews, rng: np.random.Generator) -> TrainingViews:
    store = np.array(views.store[views.rows[:_DRAWINGS]])
    shown = [
        rng.choice([draw_flame, draw_plume])(pixels, find_ground(pixels, rng), rng.uniform(50, 130), rng) is not None  # type: ignore[arg-type]
        for pixels in store
    ]
    return TrainingViews(store, np.flatnonzero(shown))
