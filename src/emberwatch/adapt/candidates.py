"""Making the candidate models for a site, trying each on held-out frames, and choosing one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from emberwatch.adapt.drawn import TEACH, TEST, Drawing, draw_into, drawn_points, shows_fire
from emberwatch.adapt.fitting import TrainingSet, fit_adapter
from emberwatch.adapt.footage import Mark, SiteFrame, rescan
from emberwatch.adapt.guards import Scorecard, Tally, pseudo_labels, recurring, refusal, select
from emberwatch.core.labels import FIRE
from emberwatch.models.adapter import Adapter
from emberwatch.models.model import Model
from emberwatch.models.points import Points
from emberwatch.models.runtime import RememberingGraph

UNCHANGED = "unchanged"
_T = TypeVar("_T")
_TAUGHT_DRAWINGS, _TESTED_DRAWINGS, _TRIAL_FRAMES = 120, 80, 100
_CORRECTION_WEIGHT = 10
_BLOCKS = 12
_EVERYWHERE = (0, 0, 1e9, 1e9)
FEWEST_ALARMS = 5
"""Fewer alarms than this in fire-free footage are not unlearnt: they may be the first smoke of a real fire."""
_FEWEST_REMOVED = 3


@dataclass(frozen=True)
class SiteFootage:
    """A site's frames and what the operator says of them. `corrections` is 1, 0 or NaN for each frame."""

    frames: Sequence[SiteFrame]
    corrections: np.ndarray
    no_fire: bool = False
    false_alarm_budget: float = 0.01

    @property
    def has_false_alarms(self) -> bool:
        """Whether the footage is declared fire-free, and raises enough alarms to act on."""
        return self.no_fire and sum(frame.alarm for frame in self.frames) >= FEWEST_ALARMS


@dataclass(frozen=True)
class Candidate:
    """A model that exists in memory only, and the adapters that it adds to the starting one."""

    model: Model
    added: Mapping[int, Adapter]
    card: Scorecard


@dataclass(frozen=True)
class Choice:
    """Every candidate, the unadapted model first, and the one that was chosen.

    `unlearns` says whether the alarms of fire-free footage recur, so that candidates were taught to drop them.
    """

    candidates: Sequence[Candidate]
    chosen: Candidate
    tests: Sequence[Drawing]
    unlearns: bool


def choose_model(model: Model, memory: Mapping[int, Points], site: SiteFootage, seed: int) -> Choice:
    """Teach several candidates on two thirds of the frames, and judge them on the rest."""
    frames, corrected = site.frames, ~np.isnan(site.corrections)
    marks = np.array([max((mark.fire for mark in frame.marked), default=np.nan) for frame in frames], float)
    features = np.concatenate([frame.scene.features for frame in frames])
    scores = np.array([frame.result.scores[FIRE] for frame in frames])
    guessed = pseudo_labels(features, scores, np.fmax(site.corrections, marks))
    truth = np.where(corrected, site.corrections, np.where(np.isnan(marks), 0 if site.no_fire else guessed, np.nan))
    # Frames are held out in runs, since a frame's neighbours in time are near copies of it.
    runs = np.arange(len(frames)) * _BLOCKS // len(frames)
    thirds = [((runs + seed + turn) % 3 == 0) & ~corrected for turn in range(3 if site.has_false_alarms else 1)]
    alarms = np.array([frame.alarm for frame in frames])
    held = min(thirds, key=lambda third: abs(3 * alarms[third].sum() - alarms.sum()))

    def among(rows: np.ndarray) -> list[SiteFrame]:
        return [frames[row] for row in np.flatnonzero(rows).tolist()]

    marked = [
        (frame, Mark(_EVERYWHERE, bool(fire))) for frame, fire in zip(among(corrected), truth[corrected], strict=True)
    ]
    known = _spread(marked + [(frame, mark) for frame in frames for mark in frame.marked], _TRIAL_FRAMES)
    unlearnt = np.array([_was_unlearnt(model, frame) for frame in frames]) & (truth != 1)
    # Without a fire that the operator vouches for, nothing can show that a new alarm is a true one.
    unsure = np.isnan(truth) & ~alarms & (1 not in (*site.corrections, *marks))
    trial = _Trial(
        replace(model, graph=RememberingGraph(model.graph)),
        {stage: points[1::2] for stage, points in memory.items()},
        draw_into(model, among(held & (truth != 1)), _TESTED_DRAWINGS, TEST, seed),
        _spread(among(held & (truth == 0) & ~unlearnt), _TRIAL_FRAMES) + _spread(among(unlearnt), _TRIAL_FRAMES),
        _spread(among(held & (truth == 1)), _TRIAL_FRAMES // 2),
        _most_fire_like(among(unsure), _TRIAL_FRAMES),
        known,
    )
    drawings = draw_into(model, among(~held & (truth == 0) & recurring(features, runs)), _TAUGHT_DRAWINGS, TEACH, seed)
    drawn = defaultdict(list)
    for pair in drawn_points(model, drawings):
        for stage, points in pair.items():
            drawn[stage].append(_weighted(points, 1, guessed=True))

    unlearns = site.has_false_alarms

    def taught(rows: np.ndarray, extra: Mapping[int, list[TrainingSet]], *, narrow: bool = False) -> dict[int, Adapter]:
        footage = _footage_sets(model, site, np.where(rows, truth, np.nan), unlearns=unlearns)
        return {
            stage: adapter
            for stage in memory
            if (parts := footage.get(stage, []) + extra.get(stage, []))
            and (
                adapter := fit_adapter(
                    model.detector.adaptable.stages[stage],
                    memory[stage][::2],
                    TrainingSet.stack(parts),
                    seed,
                    narrow=narrow,
                )
            )
        }

    # Alarms that do not go from the held-out frames are no standing false alarm. Unlearning them would gain
    # nothing, and they may be faint smoke that the operator overlooked.
    unlearns = unlearns and trial.halves_alarms(taught(~held, {}))
    if unlearns:
        alarming = _spread(among(~corrected & (truth == 0) & alarms), _TRIAL_FRAMES // 2)
        trial = replace(trial, known=known + [(frame, Mark(_EVERYWHERE, False)) for frame in alarming])
    candidates = [trial.run(UNCHANGED, {})]
    extras: dict[str, dict[int, list[TrainingSet]]] = {"footage": {}}
    if drawn:
        extras["footage and drawn fire"] = drawn
    for name, extra in extras.items():
        versions = [trial.run(name, taught(~held, extra))]
        if site.has_false_alarms and versions[0].card.quiet_alarms.rate > site.false_alarm_budget:
            versions.append(trial.within_budget(versions[0], site.false_alarm_budget))
        candidates += versions
        if unlearns:
            # The held-out frames' false alarms are worth learning too. Their count stays that of the
            # version that did not see them, which is the fair estimate.
            twin = min(versions, key=lambda one: (bool(refusal(one.card, candidates[0].card)), one.card.error))
            full = trial.run(f"all {twin.card.name}", taught(np.ones_like(held), extra), twin.model.spec.thresholds)
            candidates.append(replace(full, card=replace(full.card, quiet_alarms=twin.card.quiet_alarms)))
            if not refusal(candidates[-1].card, candidates[0].card):
                break  # Drawn fire adds sensitivity, which this site needs only to make up for a loss.
    if 0 in (*site.corrections, *marks) and refusal(candidates[1].card, candidates[0].card):
        # A false alarm that looks much like fire can be unlearnt only for its near copies.
        candidates.append(trial.run("footage, narrowly", taught(~held, {}, narrow=True)))
    chosen = candidates[select([candidate.card for candidate in candidates])]
    return Choice(candidates, chosen, trial.drawings, unlearns)


def _was_unlearnt(model: Model, frame: SiteFrame) -> bool:
    """Whether the frame is quiet only thanks to an earlier adaptation. Its alarm is then known to be false."""
    return not frame.alarm and any(
        (
            model.detector.adaptable.stages[stage].margins(
                replace(seen, logits=seen.logits - adapter.shift(seen.features))
            )
            >= 0
        ).any()
        for stage, adapter in model.adapters.items()
        if (seen := frame.points.get(stage)) and adapter.weights.min() < 0
    )


def _weighted(points: Points, weight: float, *, guessed: bool = False) -> TrainingSet:
    return TrainingSet(points, np.full(len(points), float(weight)), np.full(len(points), guessed))


def _footage_sets(
    model: Model, site: SiteFootage, truth: np.ndarray, *, unlearns: bool
) -> dict[int, list[TrainingSet]]:
    """What each frame teaches each stage, given whether it is known to show fire, or is known or guessed not to."""
    sets = defaultdict(list)
    for frame, fire, correction in zip(site.frames, truth, site.corrections, strict=True):
        for regions in frame.marked.values():
            for stage, points in regions.items():
                sets[stage].append(_weighted(points, _CORRECTION_WEIGHT / len(points) ** 0.5))
        if np.isnan(fire):
            continue
        known = unlearns or not np.isnan(correction)
        if fire and not known:  # The model's own alarm is no evidence: a false one recurs as surely as a fire.
            continue
        weight = 1 if np.isnan(correction) else _CORRECTION_WEIGHT
        for stage, points in model.detector.adaptable.teaching(frame.points, fire=bool(fire), known=known).items():
            if len(points):
                labelled = points.labelled(fire=bool(fire))
                sets[stage].append(_weighted(labelled, weight / len(points) ** 0.5, guessed=not known))
    return sets


def _spread(frames: list[_T], most: int) -> list[_T]:
    return [frames[index] for index in np.linspace(0, len(frames) - 1, min(len(frames), most), dtype=int)]


def _most_fire_like(frames: list[SiteFrame], most: int) -> list[SiteFrame]:
    return sorted(frames, key=lambda frame: -frame.result.scores[FIRE])[:most]


def _alarms(model: Model, frames: Sequence[SiteFrame]) -> np.ndarray:
    return np.array([FIRE in result.labels for result in rescan(model, [frame.shot for frame in frames])], bool)


@dataclass(frozen=True)
class _Trial:
    """What candidates are judged on, by scanning it as a user would. `unsure` frames raise no alarm, but come near."""

    model: Model
    source: Mapping[int, Points]
    drawings: Sequence[Drawing]
    quiet: Sequence[SiteFrame]
    burning: Sequence[SiteFrame]
    unsure: Sequence[SiteFrame]
    known: Sequence[tuple[SiteFrame, Mark]]

    def _with(self, added: Mapping[int, Adapter], thresholds: Mapping[str, float] = {}) -> Model:
        spec = self.model.spec.model_copy(update={"thresholds": {**self.model.spec.thresholds, **thresholds}})
        adapters = {stage: adapter.joined(self.model.adapters.get(stage)) for stage, adapter in added.items()}
        return replace(self.model, spec=spec, adapters={**self.model.adapters, **adapters})

    def halves_alarms(self, added: Mapping[int, Adapter]) -> bool:
        """Whether the adapters remove at least half of the quiet frames' alarms, and more than chance would."""
        kept = _alarms(self._with(added), [frame for frame in self.quiet if frame.alarm])
        return bool((~kept).sum() >= max(len(kept) / 2, _FEWEST_REMOVED))

    def run(self, name: str, added: Mapping[int, Adapter], thresholds: Mapping[str, float] = {}) -> Candidate:
        """The starting model with these adapters and thresholds, and its errors."""
        model = self._with(added, thresholds)
        stages = model.detector.adaptable.stages
        said = np.concatenate([stages[b].margins(points, added.get(b)) >= 0 for b, points in self.source.items()])
        fire = np.concatenate([points.fire for points in self.source.values()])
        results = rescan(model, [drawing.shot for drawing in self.drawings])
        answers = zip(rescan(model, [frame.shot for frame, _ in self.known]), self.known, strict=True)
        verdicts = [(shows_fire(result, mark.box), mark.fire) for result, (_, mark) in answers]
        card = Scorecard(
            name,
            source_misses=Tally.count(~said[fire]),
            source_alarms=Tally.count(said[~fire]),
            drawn_misses=Tally.count(
                [not d.is_found(result) for d, result in zip(self.drawings, results, strict=True)]
            ),
            quiet_alarms=Tally.count(_alarms(model, self.quiet)),
            site_misses=Tally.count(~_alarms(model, self.burning)),
            new_alarms=Tally.count(_alarms(model, self.unsure)),
            known_errors=Tally.count([alarm != truth for alarm, truth in verdicts]),
            known_alarms=Tally.count([alarm for alarm, truth in verdicts if not truth]),
        )
        return Candidate(model, added, card)

    def within_budget(self, candidate: Candidate, budget: float) -> Candidate:
        """The candidate with its thresholds raised until the quiet frames' alarms fit the budget."""
        scores = sorted(result.scores[FIRE] for result in rescan(candidate.model, [f.shot for f in self.quiet]))
        bar = min(scores[-1 - int(budget * len(scores))] + 1e-4, 0.9999)
        spec = candidate.model.spec
        thresholds = {name: max(spec.thresholds[name], round(bar, 4)) for name in spec.fire_signs}
        return self.run(f"{candidate.card.name}, with a higher threshold", candidate.added, thresholds)
