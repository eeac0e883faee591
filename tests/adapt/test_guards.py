from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.adapt.guards import Scorecard, Tally, pseudo_labels, recurring, refusal, select
from emberwatch.metrics.distance import a_distance
from emberwatch.train.lmmd import lmmd

BEFORE = Scorecard("unchanged", *[Tally(10, 100)] * 5, Tally())
BETTER = replace(BEFORE, name="better", quiet_alarms=Tally(0, 100))


def plain_lmmd(source, target, classes, probabilities):
    points = np.concatenate([source, target])
    distances = ((points[:, None] - points) ** 2).sum(2)
    bandwidth = distances.sum() / (len(points) ** 2 - len(points))
    kernel = sum(np.exp(-distances / (bandwidth * 2.0**k)) for k in range(-2, 3))
    terms = []
    for c in set(classes) & set(probabilities.argmax(1)):
        v = np.concatenate([(classes == c) / (classes == c).sum(), -probabilities[:, c] / probabilities[:, c].sum()])
        terms.append(v @ kernel @ v)
    return np.mean(terms) if terms else 0


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 9))
def test_lmmd_equals_its_equation_on_unequal_batches(seed, old, new):
    rng = np.random.default_rng(seed)
    source, target = rng.normal(size=(old, 5)), rng.normal(1, size=(new, 5))
    classes, probabilities = rng.integers(3, size=old), rng.dirichlet([1, 1, 1], new)
    found = lmmd(*map(torch.from_numpy, (source, target, np.eye(3)[classes], probabilities)))
    assert found.item() == pytest.approx(plain_lmmd(source, target, classes, probabilities), abs=1e-4)


def test_lmmd_of_identical_features_is_zero_and_of_nan_is_not_hidden():
    same, classes = torch.ones(4, 3), torch.eye(2).repeat(2, 1)
    assert lmmd(same, same, classes, classes).item() == pytest.approx(0, abs=1e-6)
    assert lmmd(same, same * torch.nan, classes, classes).isnan()


def test_one_false_alarm_does_not_stand_for_a_sites_fire():
    classes = torch.eye(2).repeat(16, 1)
    source, target, guesses = classes * 5, torch.tensor([[5.0, 0]]).repeat(32, 1), torch.eye(2)[[1] + [0] * 31]
    assert lmmd(source, target, classes, guesses, by_share=True) < lmmd(source, target, classes, guesses) / 10


@pytest.mark.parametrize("burning", [0, 20, 40])
def test_pseudo_labels_assume_no_share_of_fire(burning):
    fire = np.arange(40) < burning
    features = np.eye(2)[fire.astype(int)] + np.random.default_rng(0).normal(0, 0.05, (40, 2))
    scores = np.where(fire, 0.97, 0.03)
    scores[39] = 1 - scores[39]
    labels = pseudo_labels(features, scores, np.full(40, np.nan))
    assert (labels[:39] == fire[:39]).all() and np.isnan(labels[39])


def test_a_view_recurs_only_if_another_run_shows_it():
    views, runs = np.eye(4)[[0, 1, 1, 2, 0, 3]], np.array([0, 0, 0, 1, 1, 1])
    assert recurring(views, runs).tolist() == [True, False, False, False, True, False]


@pytest.mark.parametrize("trial", ["source_misses", "drawn_misses", "site_misses"])
def test_a_candidate_that_loses_fire_is_refused_whatever_it_gains(trial):
    harmful = replace(BETTER, **{trial: Tally(13, 100)})
    assert "loses" in refusal(harmful, BEFORE)
    assert (select([BEFORE, harmful]), select([BEFORE, harmful, BETTER])) == (0, 2)


def test_a_candidate_that_raises_one_new_alarm_on_unsure_frames_is_refused_whatever_it_gains():
    before = replace(BEFORE, new_alarms=Tally(0, 30))
    assert "new alarms" in refusal(replace(BETTER, new_alarms=Tally(1, 30)), before)


def test_one_lost_drawing_among_few_is_allowed_only_to_meet_a_correction():
    guessing = [replace(BEFORE, drawn_misses=Tally(lost, 24)) for lost in range(3)]
    before, one, two = (replace(card, known_errors=Tally(0, 5)) for card in guessing)
    assert refusal(one, before) is None and "drawn-in" in refusal(two, before)
    assert "drawn-in" in refusal(guessing[1], guessing[0])


def test_the_unadapted_model_wins_a_near_tie():
    assert select([BEFORE, replace(BEFORE, drawn_misses=Tally(9, 100))]) == 0


def test_a_distance():
    one, same, far = np.random.default_rng(0).normal(size=(3, 150, 4))
    assert a_distance(one, same) < 0.4 and a_distance(one, far[:30] + 5) == 2
