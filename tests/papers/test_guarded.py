from dataclasses import replace

import numpy as np
import pytest
import torch

from emberwatch.papers.methods import METHODS, adversarial
from emberwatch.papers.networks import guarded
from emberwatch.papers.networks.classifier import new_network
from emberwatch.papers.networks.fitting import TargetDomain, fit_network
from emberwatch.papers.networks.settings import Settings
from emberwatch.papers.networks.views import LabelledViews, TrainingViews
from emberwatch.sample import draw_hills

CHANNELS = 16
FIRE = 2.5 * (np.arange(CHANNELS) < 4)
"""What fire adds to a picture's features."""
SETTINGS = Settings(steps=60)


@pytest.fixture(autouse=True)
def few_drawings_and_small_discriminators(monkeypatch):
    monkeypatch.setattr(adversarial, "_HIDDEN", 64)
    monkeypatch.setattr(guarded, "_DRAWINGS", 10)


def clusters(count, fire_share, shift, seed):
    rng = np.random.default_rng(seed)
    fire = (np.arange(count) < fire_share * count).astype(np.float32)[:, None]
    features = rng.normal(size=(count, CHANNELS)) + FIRE * fire + shift * (np.arange(CHANNELS) >= 2)
    return LabelledViews(TrainingViews(features[:, None].astype(np.float32), np.arange(count)), fire)


SOURCE = clusters(300, 0.5, 0, 0)
HELD = clusters(200, 0.5, 0, 1)


class Site:
    """A target whose frames stand for given features. A frame that something was drawn into has those of fire."""

    def __init__(self, features, background=None, drawn_shift=0):
        self.features = features
        self.background = draw_hills(0, (160, 160)) if background is None else background
        count = len(features.views)
        self.frames = TrainingViews(np.broadcast_to(self.background, (count, *self.background.shape)), np.arange(count))
        self.drawn_shift = drawn_shift
        self.drawn_trials = 0

    def encode(self, views):
        if views.store is self.frames.store:
            return self.features.views[views.rows]
        assert all((views.store[row] != self.background).any() for row in views.rows)
        self.drawn_trials += len(views)
        drawn = clusters(len(views), 1, 0, 3).views
        return replace(drawn, store=(drawn.store + self.drawn_shift).astype(np.float32))

    def adapt(self, unadapted, align, held=HELD):
        return guarded.adapt_guarded(unadapted, align, held, self.frames, self.encode, 0)


@pytest.fixture(scope="module")
def unadapted():
    return fit_network(new_network(SETTINGS, ["fire"], CHANNELS), SETTINGS, SOURCE)


def unchanged(network, _):
    return network


@pytest.mark.parametrize("fire_share", [0, 1])
@pytest.mark.parametrize("method", METHODS)
def test_guarded_methods_neither_invent_nor_erase_fire(method, fire_share, unadapted):
    settings = replace(SETTINGS, method=method, trade_off=5 if method == "dan" else None)
    site = Site(clusters(300, fire_share, 0.5, 2))
    aligned = []

    def wrong(network):
        return np.mean((network.predict(site.features.views)[1] > 0) != site.features.truth)

    def align(network, target):
        aligned.append(target)
        return fit_network(network, settings, SOURCE, target)

    kept = site.adapt(unadapted, align).network
    assert aligned and wrong(kept) <= wrong(unadapted) + 0.02
    if fire_share == 0:
        assert site.drawn_trials >= 5
    if method == "dan":
        as_published = align(new_network(settings, ["fire"], CHANNELS), TargetDomain(site.features.views))
        assert wrong(as_published) > wrong(unadapted) + 0.05


def test_a_harmless_adaptation_is_kept(unadapted):
    outcome = Site(clusters(300, 0.5, 0.5, 2)).adapt(unadapted, unchanged)
    assert outcome.refused is None and outcome.network is not unadapted


def test_an_adaptation_that_loses_the_sources_fire_is_refused(unadapted):
    def blind(network, _):
        return fit_network(network, SETTINGS, replace(SOURCE, truth=SOURCE.truth * 0))

    outcome = Site(SOURCE).adapt(unadapted, blind)
    assert outcome.network is unadapted and "loses held-out source fire" in outcome.refused


def test_an_adaptation_that_loses_only_drawn_fire_is_refused(unadapted):
    """At a quiet site, nothing else shows that a network has gone blind to the site's fire."""
    last_channel = np.arange(CHANNELS) == CHANNELS - 1
    site = Site(clusters(300, 0, 0, 2), drawn_shift=6 * last_channel)

    def blind_to_drawings(network, _):
        def silence(_module, inputs, outputs):
            hidden, logits = outputs
            return hidden, torch.where(inputs[0][:, -1:] > 4.5, -10, logits)

        network.register_forward_hook(silence)
        return network

    outcome = site.adapt(unadapted, blind_to_drawings)
    assert outcome.network is unadapted and "loses drawn-in fire" in outcome.refused


def test_frames_in_which_no_drawing_shows_pass_no_guard(unadapted):
    site = Site(clusters(300, 0, 0, 2), background=np.zeros((3, 3, 3), np.uint8))
    outcome = site.adapt(unadapted, unchanged)
    assert outcome.network is unadapted and "no fire that was drawn" in outcome.refused


@pytest.mark.parametrize(("fire_share", "cause"), [(0, "shows fire"), (1, "is free of fire")])
def test_held_out_rows_of_one_class_pass_no_guard(fire_share, cause, unadapted):
    outcome = Site(SOURCE).adapt(unadapted, unchanged, held=clusters(50, fire_share, 0, 1))
    assert outcome.network is unadapted and f"no held-out source picture {cause}" in outcome.refused


@pytest.mark.parametrize(("rare", "cause"), [(1, "seem to show fire"), (0, "seem free of fire")])
def test_a_class_that_is_taught_but_never_held_out_passes_no_guard(rare, cause, unadapted, monkeypatch):
    guesses = np.where(np.arange(300) == 1, rare, 1.0 - rare)  # Every third row is held out, from the first.
    monkeypatch.setattr(guarded, "pseudo_labels", lambda *_: guesses)
    outcome = Site(SOURCE).adapt(unadapted, unchanged)
    assert outcome.network is unadapted and cause in outcome.refused
