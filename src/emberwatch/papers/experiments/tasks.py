"""One transfer task, from a labelled source to an unlabelled target, run by any method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from emberwatch.core.errors import DataError
from emberwatch.core.labels import FIRE
from emberwatch.data.duplicates import fingerprints, has_copy
from emberwatch.metrics.classification import Counts
from emberwatch.metrics.distance import a_distance, embed
from emberwatch.papers.experiments.colour import colour_classifier, colour_features, colour_rule
from emberwatch.papers.experiments.lab import Lab, Outcome
from emberwatch.papers.methods import METHODS
from emberwatch.papers.networks.feeds import Augmentation
from emberwatch.papers.networks.fitting import Target, fit_network
from emberwatch.papers.networks.settings import ON_SOURCE, ON_TARGET, Settings

BASELINES = ("always-fire", "never-fire", "colour-rule", "colour-features")
EVERY_METHOD = (*BASELINES, ON_SOURCE, *METHODS, ON_TARGET)
CHALLENGING = "-challenging"
"""A domain named as the target with this ending is a second test set."""
_MAPPED = 400


@dataclass(frozen=True)
class Task:
    """Rows of the lab's dataset. Where a target has no test rows, its training rows are scored, as in the paper."""

    name: str
    source: np.ndarray
    target: np.ndarray
    tests: dict[str, np.ndarray]
    copies: int


class Tasks:
    """Makes tasks from a lab's domains, and runs them."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self._fire = lab, lab.dataset.truth(FIRE)
        self._domains = np.array([sample.domain for sample in lab.dataset.samples])
        self._is_test = np.array([sample.split == "test" for sample in lab.dataset.samples])
        self._prints = fingerprints(lab.dataset.samples)

    def between(self, sources: Sequence[str], target: str) -> Task:
        """The task, without the source's near-duplicates of the target."""
        source = np.flatnonzero(np.isin(self._domains, sources) & ~self._is_test)
        inside, harder = self._domains == target, self._domains == target + CHALLENGING
        copied = has_copy(self._prints[source], self._prints[inside | harder])
        tests = {target: inside & self._is_test if (inside & self._is_test).any() else inside}
        tests |= {target + CHALLENGING: harder} if harder.any() else {}
        task = Task(
            f"{'+'.join(sources)} → {target}",
            source[~copied],
            np.flatnonzero(inside & ~self._is_test),
            {name: np.flatnonzero(rows) for name, rows in tests.items()},
            int(copied.sum()),
        )
        for side, rows in ((" and ".join(sources), task.source), (target, task.target)):
            for value, kind in ((1, "with"), (0, "without")):
                if not (self._fire[rows] == value).any():
                    raise DataError(f"{task.name}: {side} has no training picture {kind} fire")
        return task

    def target_alone(self, task: Task) -> tuple["Tasks", Task]:
        """The task in a lab without the source, whose features a supervised network has no use for."""
        rows, lab = np.union1d(task.target, np.concatenate(list(task.tests.values()))), self.lab
        dataset = replace(lab.dataset, samples=tuple(lab.dataset.samples[row] for row in rows))
        tests = {name: np.searchsorted(rows, scored) for name, scored in task.tests.items()}
        alone = Task(task.name, rows[:0], np.searchsorted(rows, task.target), tests, 0)
        return Tasks(Lab(dataset, lab.folder.parent, lab.device)), alone

    def run(
        self,
        task: Task,
        method: str,
        settings: Settings,
        *,
        mapped: bool = False,
        augmentation: Augmentation | None = None,
    ) -> Outcome:
        """The metrics on each test set; for a network the A-distance too and, if `mapped`, a t-SNE map."""
        settings = replace(settings, method=method if method in METHODS else None)
        name = f"{task.name}, {method}, seed {settings.seed}"
        if method in BASELINES:
            taught = task.source if len(task.source) else task.target
            return self.lab.once(name, None, lambda _: self._baseline(task, method, taught, settings.seed))
        key = (settings, mapped, augmentation and augmentation.variants)
        return self.lab.once(name, key, lambda path: self._network(task, method, settings, path, mapped, augmentation))

    @cached_property
    def _colours(self) -> np.ndarray:
        return np.array([colour_features(pixels) for pixels in self.lab.pixels().store])

    def _baseline(self, task: Task, method: str, taught: np.ndarray, seed: int) -> Outcome:
        if method == "colour-features":
            classifier = colour_classifier(self._colours[taught], self._fire[taught], seed)
            said = [classifier.predict(self._colours[rows]) == 1 for rows in task.tests.values()]
        elif method == "colour-rule":
            said = [np.array([colour_rule(self.lab.pixels().store[r]) for r in rows]) for rows in task.tests.values()]
        else:
            said = [np.full(len(rows), method == "always-fire") for rows in task.tests.values()]
        return self._scored(task, said)

    def _network(
        self, task: Task, method: str, settings: Settings, checkpoint: Path, mapped: bool, varied: Augmentation | None
    ) -> Outcome:
        network, data = self.lab.start(settings, (FIRE,), varied)
        taught, target = data[task.target if method == ON_TARGET else task.source], Target(data.views[task.target])
        kept = checkpoint if network.backbone else None
        fit_network(network, settings, taught, target, device=self.lab.device, checkpoint=kept, title=method)
        found = [network.predict(data.views[rows]) for rows in task.tests.values()]
        outcome = self._scored(task, [logits[:, 0] > 0 for _, logits in found])
        if mapped:
            rng, scored = np.random.default_rng(0), next(iter(task.tests.values()))
            old, new = rng.permutation(task.source)[:_MAPPED], rng.permutation(len(scored))[:_MAPPED]
            source, seen = network.predict(data.views[old])[0], found[0][0][new]
            outcome["a_distance"] = a_distance(source, seen)
            outcome["map"] = {
                "places": embed(np.concatenate([source, seen])).tolist(),
                "in_target": [False] * len(old) + [True] * len(new),
                "fire": (self._fire[np.concatenate([old, scored[new]])] == 1).tolist(),
            }
        return outcome

    def _scored(self, task: Task, said: Sequence[np.ndarray]) -> Outcome:
        pairs = zip(task.tests.items(), said, strict=True)
        return {"tests": {name: Counts.of(self._fire[rows], decided).metrics() for (name, rows), decided in pairs}}
