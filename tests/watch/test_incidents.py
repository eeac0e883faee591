import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.watch.incidents import Sighting, Tracker
from emberwatch.watch.replay import poisson_upper_bound
from emberwatch.watch.zones import is_ignored


def at(x, label="smoke", score=0.7, size=0.05):
    return Sighting(label, score, (x, 0.5, x + size, 0.5 + size))


def events(looks, every_s=1, tracker=None, start=0):
    tracker = tracker or Tracker(300)
    return [(n, c.event) for n, seen in enumerate(looks) for c in tracker.step(start + n * every_s, 1, seen)]


@pytest.mark.parametrize(
    ("looks", "every_s", "opens_at"),
    [
        ([[at(0.5)]] * 4, 1, 2),
        ([[at(0.5)], [], [at(0.5)], [], [at(0.5)]], 1, 4),
        ([[at(0.5)]] * 4, 60, 2),
        ([[at(0.5, score=0.95)]] * 4, 60, 1),
        ([[at(0.5, score=0.95)]] * 20, 0.1, 15),
        ([[at(0.5, score=1)], *[[]] * 5] * 4, 60, None),
        ([[at(0.12 * n, "flame", 1)] for n in range(8)], 1, None),
    ],
)
def test_only_evidence_that_persists_in_one_place_opens_an_incident(looks, every_s, opens_at):
    assert events(looks, every_s) == ([] if opens_at is None else [(opens_at, "opened")])


def test_one_fire_is_one_incident_and_a_distant_one_is_another():
    assert events([[at(0.4), at(0.55, "flame")]] * 3) == [(2, "opened")]
    assert events([[at(0.1), at(0.8)]] * 3) == [(2, "opened")] * 2


def test_priority_rises_only_for_what_is_near():
    tracker = Tracker(300)
    events([[at(0.1), at(0.9, "person")]] * 3, tracker=tracker)
    assert tracker.tracks[0].priority == "normal"
    for label, priority in (("building", "high"), ("person", "urgent")):
        assert events([[at(0.1), at(0.2, label)]] * 2, tracker=tracker, start=10) == [(1, "updated")]
        assert tracker.tracks[0].priority == priority


def test_only_time_in_which_the_camera_sees_closes_an_incident():
    tracker = Tracker(300)
    events([[at(0.5)]] * 3, tracker=tracker)
    tracker.interrupt()
    assert events([[]] * 400, tracker=tracker, start=100_000) == [(300, "closed")]


def test_evidence_belongs_to_its_view():
    tracker = Tracker(300)
    assert not [c for view in (1, 2, 3) for c in tracker.step(view * 10, view, [at(0.5)])]
    changes = [c for n in range(3, 300) for c in tracker.step(n * 10 + 10, n % 3 + 1, [at(0.5)] * (n % 3 == 0))]
    assert [c.event for c in changes if c.event != "updated"] == ["opened"] and changes[0].track.view == 1


def test_a_moving_camera_carries_its_evidence_along():
    tracker = Tracker(300)
    changes = [c.event for n in range(1, 9) for c in tracker.step(n, n, [at(0.1 * n)], new_view=True)]
    assert changes == ["opened"]


@given(st.lists(st.lists(st.floats(0, 0.9), max_size=3), max_size=80), st.sampled_from([1, 60]))
def test_each_incident_opens_once_and_closes_last(places, every_s):
    tracker, stories = Tracker(5), {}
    for number, look in enumerate([*places, *[[]] * 12]):
        for change in tracker.step(number * every_s, 1, [at(x) for x in look]):
            stories.setdefault(change.track.id, []).append(change.event)
    assert all(story == ["opened", *["updated"] * (len(story) - 2), "closed"] for story in stories.values())
    assert not tracker.tracks


def test_a_fire_that_outgrows_a_zone_is_seen():
    zones = [(0, 0, 0.2, 0.4), (0.2, 0, 0.4, 0.4)]
    assert is_ignored((0.1, 0.1, 0.3, 0.3), zones) and not is_ignored((0.1, 0.1, 0.6, 0.6), zones)


def test_the_upper_bound_is_poissons():
    assert [poisson_upper_bound(n) for n in (0, 1, 10)] == pytest.approx([-math.log(0.05), 4.744, 16.962], abs=1e-3)
