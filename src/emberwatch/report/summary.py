"""What the scan report says, gathered from a stream of results in bounded memory."""

import bisect
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from PIL import Image

from emberwatch.core.labels import AT_RISK, FIRE
from emberwatch.core.results import Failure, Result
from emberwatch.report.pages import thumbnail

MAX_CARDS = 200
MAX_LISTED = 5000
_TIMELINE_BARS = 400

Urgency = tuple[bool, bool, bool, bool, float]


def urgency(result: Result) -> Urgency:
    """Sorts the most urgent first: fire with people, fire with buildings, fire, blindness, then by score."""
    fire = FIRE in result.labels
    person, building = (fire and name in result.labels for name in AT_RISK)
    return not person, not building, not fire, not result.cannot_see, -result.scores.get(FIRE, 0)


class TimelineBar(NamedTuple):
    """The worst frame of a stretch of video."""

    start_s: float
    score: float
    verdict: str


@dataclass
class Timeline:
    """A video's fire score over time."""

    bars: list[TimelineBar] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    first_fire_s: float | None = None
    end_s: float = 0
    _bar_s: float = 0

    def add(self, result: Result, time_s: float) -> None:
        """Take the next frame. A long video's bars widen, each keeping the worst of its frames."""
        self.verdicts[result.verdict] += 1
        self.end_s = time_s
        if self.first_fire_s is None and FIRE in result.labels:
            self.first_fire_s = time_s
        self._join(TimelineBar(time_s, result.scores.get(FIRE, 0), result.verdict))
        if len(self.bars) > _TIMELINE_BARS:
            narrow_bars = self.bars
            self.bars = []
            self._bar_s = 2 * time_s / _TIMELINE_BARS
            for bar in narrow_bars:
                self._join(bar)

    def _join(self, bar: TimelineBar) -> None:
        if self.bars and self._bar_s and bar.start_s // self._bar_s == self.bars[-1].start_s // self._bar_s:
            last = self.bars.pop()
            worst = max(last, bar, key=lambda one: (one.verdict == FIRE, one.verdict == "cannot see", one.score))
            bar = worst._replace(start_s=last.start_s)
        self.bars.append(bar)


@dataclass
class Entry:
    """One picture, or one video by its most urgent frame. `link` leads to its annotated copy, if it has one."""

    result: Result
    link: str | None
    timeline: Timeline | None = None
    picture: str | None = None


@dataclass
class Summary:
    """Counts of everything, and the most urgent entries in order."""

    counts: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    def fail(self, failure: Failure) -> None:
        """Take an input that could not be read."""
        self.counts["unreadable"] += 1
        if len(self.failures) < MAX_LISTED:
            self.failures.append(failure)

    def add(self, result: Result, image: Image.Image, link: str | None, timeline: Timeline | None = None) -> None:
        """Take a finished picture or video."""
        self.counts[result.verdict] += 1
        place = bisect.bisect(self.entries, urgency(result), key=lambda entry: urgency(entry.result))
        picture = thumbnail(image) if place < MAX_CARDS else None
        self.entries.insert(place, Entry(replace(result, heatmaps={}), link, timeline, picture))
        if len(self.entries) > MAX_CARDS:
            self.entries[MAX_CARDS].picture = None
        del self.entries[MAX_LISTED:]
