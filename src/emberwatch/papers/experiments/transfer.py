"""Experiments I and II of the domain adaptation paper."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emberwatch.core.errors import EmberwatchError
from emberwatch.core.findings import Findings, Section
from emberwatch.core.text import counted
from emberwatch.papers.experiments import published
from emberwatch.papers.experiments.lab import Outcome, budget, mean_and_spread
from emberwatch.papers.experiments.tasks import BASELINES, Task, Tasks
from emberwatch.papers.networks.extractor import short_name
from emberwatch.papers.networks.feeds import SIXFOLD
from emberwatch.papers.networks.settings import ON_SOURCE, ON_TARGET, Settings
from emberwatch.report import charts

COMPARED = ("xception", "googlenet", "squeezenet", "mobilenet", "alexnet", "resnet50-augmented")
_MAPPED_METHODS = (ON_SOURCE, "daan", "dsan")
_OTHER_DATA = "This is not the paper's data, so the figures cannot be compared with the paper's."
_log = logging.getLogger(__name__)


def experiment_1(
    tasks: Tasks, pairs: Sequence[tuple[str, str]], methods: Sequence[str], settings: Settings, seeds: int
) -> Findings:
    """Each method on each task from one domain to another."""
    chosen = [tasks.between([source], target) for source, target in pairs]
    shown = chosen[pairs.index(("mivia", "kmu")) if ("mivia", "kmu") in pairs else 0]
    runs = {
        method: [_seeded(tasks, task, method, settings, seeds, mapped=task is shown) for task in chosen]
        for method in methods
    }

    def percent(method: str, metric: str) -> np.ndarray:
        """Tasks × seeds."""
        return 100 * np.array([[next(iter(run["tests"].values()))[metric] for run in task] for task in runs[method]])

    def cell(values: np.ndarray) -> str:
        return mean_and_spread(values.tolist(), ".1f", of_mean=True)

    is_papers = {name for pair in pairs for name in pair} <= set(published.FIRE_DA)
    grid, means = [["Method", *(task.name for task in chosen), "Mean"]], []
    for method in methods:
        accuracy = percent(method, "accuracy")
        grid.append([method, *map(cell, accuracy), cell(accuracy.mean(0))])
        if is_papers and (theirs := published.EXPERIMENT_I.get((method, short_name(settings.backbone)))):
            values = [theirs[pair] for pair in pairs]
            grid.append([f"{method}, in the paper", *(f"{value:.1f}" for value in (*values, np.mean(values)))])
        metrics = ("accuracy", "balanced_accuracy", "recall", "false_alarm_rate")
        gains = accuracy.mean(1) - percent(ON_SOURCE, "accuracy").mean(1) if ON_SOURCE in methods else None
        versus = ["-", "-"] if gains is None else [f"{gains.mean():+.1f}", f"{gains.min():+.1f}"]
        means.append([method, *(cell(percent(method, metric).mean(0)) for metric in metrics), *versus])
    header = ["Method", "Accuracy", "Balanced", "Recall", "False alarms", "Points over the source", "Worst task"]
    note = (
        f"{settings.backbone}. {budget(settings)} Percent, as the mean ± standard error of {counted(seeds, 'seed')}. "
    )
    return Findings(
        "Experiment I: transfer between domains",
        [
            Section(f"Mean of {counted(len(chosen), 'task')}", note + _OTHER_DATA * (not is_papers), [header, *means]),
            Section("Accuracy on each task", table=grid),
            _sizes(chosen),
            *_maps(shown, {method: runs[method][chosen.index(shown)][0] for method in methods}),
        ],
    )


def experiment_2(
    tasks: Tasks,
    sources: Sequence[str],
    target: str,
    methods: Sequence[str],
    settings: Settings,
    seeds: int,
    compared: Mapping[str, Path | None],
) -> Findings:
    """Fused sources to one target, beside supervised networks. `compared` has each one's weights file, or None."""
    task, backbone = tasks.between(sources, target), short_name(settings.backbone)
    (own_tasks, own_task), supervised, missing = tasks.target_alone(task), {}, []
    for name, weights in compared.items():
        own = replace(settings, backbone=name.removesuffix("-augmented"), weights=weights)
        try:
            own_tasks.lab.backbone(own)
        except EmberwatchError as error:
            _log.warning("%s is left out: %s", name, error)
            missing.append(f"Not run: {error}.")
        else:
            supervised[name] = own
    runs = {}
    for method in methods:
        if method == "colour-features":
            runs[method, ""] = _seeded(own_tasks, own_task, method, settings, seeds, mapped=False)
        else:
            key = (method, "" if method in BASELINES else backbone)
            runs[key] = _seeded(tasks, task, method, settings, seeds, mapped=True)
    for name, own in supervised.items():
        varied = SIXFOLD if name.endswith("-augmented") else None
        runs["supervised", name] = [
            own_tasks.run(own_task, ON_TARGET, replace(own, seed=seed), augmentation=varied) for seed in range(seeds)
        ]
    sections = []
    for test in task.tests:
        theirs = published.EXPERIMENT_II.get(test, {}) if set(sources) == set(published.FIRE_DA) else {}
        table = [["Method", "Recall", "Precision", "Accuracy", "F1", "False alarms", *["In the paper"] * bool(theirs)]]
        for key, outcomes in runs.items():
            cells = [
                mean_and_spread([scale * run["tests"][test][metric] for run in outcomes], form, of_mean=True)
                for metric in ("recall", "precision", "accuracy", "f1", "false_alarm_rate")
                for scale, form in [(1, ".3f") if metric == "f1" else (100, ".1f")]
            ]
            table.append([", ".join(filter(None, key)), *cells, *[theirs.get(key, "")] * bool(theirs)])
        note = (
            f"{budget(settings)} λ = {settings.trade_off} for DSAN. "
            f"The mean ± standard error of {counted(seeds, 'seed')}. "
            "The colour classifier and the supervised rows learn from the target's labels."
        )
        sections.append(Section(f"Scored on {test}", " ".join([note, *missing, _OTHER_DATA * (not theirs)]), table))
    maps = _maps(task, {method: outcomes[0] for (method, _), outcomes in runs.items()})
    return Findings("Experiment II: fused sources to one target", [*sections, _sizes([task]), *maps])


def _seeded(tasks: Tasks, task: Task, method: str, settings: Settings, seeds: int, *, mapped: bool) -> list[Outcome]:
    settings = settings if method == "dsan" else replace(settings, trade_off=None)
    return [
        tasks.run(task, method, replace(settings, seed=seed), mapped=mapped and not seed and method in _MAPPED_METHODS)
        for seed in range(seeds)
    ]


def _sizes(tasks: Sequence[Task]) -> Section:
    header = ["Task", "Source", "Near-duplicates removed", "Unlabelled target", "Scored"]
    rows = [
        [task.name, *map(str, (len(task.source), task.copies, len(task.target), sum(map(len, task.tests.values()))))]
        for task in tasks
    ]
    note = "A target's test rows are scored. If it has none, its training rows are, which train-on-target has seen."
    return Section("Pictures", note, [header, *rows])


def _maps(task: Task, outcomes: Mapping[str, Outcome]) -> list[Section]:
    mapped = {method: outcome for method, outcome in outcomes.items() if "map" in outcome}
    if not mapped:
        return []
    distances = [outcome["a_distance"] for outcome in mapped.values()]
    figures = [(charts.domains(**outcome["map"]), f"t-SNE, {method}") for method, outcome in mapped.items()]
    figures.append((charts.bars({"": distances}, list(mapped), "A-distance"), "0 is alike; 2 is wholly apart"))
    table = [["Method", "A-distance"], *([name, f"{value:.2f}"] for name, value in zip(mapped, distances, strict=True))]
    return [Section(f"The bottleneck's features, {task.name}", "From the first seed.", table, figures)]
