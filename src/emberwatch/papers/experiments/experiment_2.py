"""Experiment II of the domain adaptation paper: fused sources to one target, beside supervised networks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from emberwatch.core.errors import EmberwatchError
from emberwatch.core.findings import Findings, Section
from emberwatch.core.text import counted
from emberwatch.papers.experiments import published
from emberwatch.papers.experiments.cache import ExperimentCache, Outcome
from emberwatch.papers.experiments.table_text import NOT_THE_PAPERS_DATA, mean_and_spread, training_note
from emberwatch.papers.experiments.task_sections import feature_maps, picture_counts
from emberwatch.papers.experiments.tasks import BASELINES, TaskRunner
from emberwatch.papers.networks.augmentation import SIXFOLD
from emberwatch.papers.networks.feature_extractor import short_name
from emberwatch.papers.networks.settings import ON_SOURCE, ON_TARGET, Settings

USUAL_METHODS = (*BASELINES, ON_SOURCE, "dsan", ON_TARGET)
SUPERVISED = ("xception", "googlenet", "squeezenet", "mobilenet", "alexnet", "resnet50-augmented")
_AUGMENTED = "-augmented"
"""A supervised network with this ending learns from six versions of each picture."""
_DSAN_TRADE_OFF = 5.0
_Row = tuple[str, str]
"""A method, and its backbone or an empty text."""
_log = logging.getLogger(__name__)


def experiment_2(
    runner: TaskRunner,
    sources: Sequence[str],
    target: str,
    methods: Sequence[str],
    settings: Settings,
    seeds: int,
    supervised: Sequence[str],
    weights: Mapping[str, Path],
) -> Findings:
    """Run each method, and train each `supervised` network on the target. `weights` has local files, by backbone."""
    settings = replace(settings, trade_off=_DSAN_TRADE_OFF)
    task = runner.between(sources, target)
    target_runner, target_task = runner.target_alone(task)
    networks, not_run = _loadable_networks(target_runner.cache, supervised, weights, settings)

    runs: dict[_Row, list[Outcome]] = {}
    for method in methods:
        backbone = "" if method in BASELINES else short_name(settings.backbone)
        if method == "colour-features":
            runs[method, backbone] = target_runner.run_seeds(target_task, method, settings, seeds, mapped=False)
        else:
            runs[method, backbone] = runner.run_seeds(task, method, settings, seeds, mapped=True)
    for name, network_settings in networks.items():
        augmentation = SIXFOLD if name.endswith(_AUGMENTED) else None
        runs["supervised", name] = [
            target_runner.run(target_task, ON_TARGET, replace(network_settings, seed=seed), augmentation=augmentation)
            for seed in range(seeds)
        ]

    sections = []
    for test in task.tests:
        in_the_paper = published.EXPERIMENT_II.get(test, {}) if set(sources) == set(published.FIRE_DA) else {}
        notes = [
            training_note(settings),
            f"λ = {settings.trade_off} for DSAN.",
            f"The mean ± standard error of {counted(seeds, 'seed')}.",
            "The colour classifier and the supervised rows learn from the target's labels.",
            *not_run,
        ]
        if not in_the_paper:
            notes.append(NOT_THE_PAPERS_DATA)
        sections.append(Section(f"Scored on {test}", " ".join(notes), _table(runs, test, in_the_paper)))
    first_seeds = {method: outcomes[0] for (method, _), outcomes in runs.items()}
    return Findings(
        "Experiment II: fused sources to one target",
        [*sections, picture_counts([task]), *feature_maps(task, first_seeds)],
    )


def _loadable_networks(
    cache: ExperimentCache, names: Sequence[str], weights: Mapping[str, Path], settings: Settings
) -> tuple[dict[str, Settings], list[str]]:
    """The settings of each network whose weights can be had, and a note on each of the others."""
    networks = {}
    not_run = []
    for name in dict.fromkeys(names):
        backbone = name.removesuffix(_AUGMENTED)
        network_settings = replace(settings, backbone=backbone, weights=weights.get(backbone))
        try:
            cache.backbone(network_settings)
        except EmberwatchError as error:
            _log.warning("%s is left out: %s", name, error)
            not_run.append(f"Not run: {error}.")
        else:
            networks[name] = network_settings
    return networks, not_run


def _table(runs: Mapping[_Row, Sequence[Outcome]], test: str, in_the_paper: Mapping[_Row, str]) -> list[list[str]]:
    header = ["Method", "Recall", "Precision", "Accuracy", "F1", "False alarms"]
    if in_the_paper:
        header.append("In the paper")
    table = [header]
    for (method, backbone), outcomes in runs.items():
        row = [f"{method}, {backbone}" if backbone else method]
        for metric in ("recall", "precision", "accuracy", "f1", "false_alarm_rate"):
            row.append(_cell(metric, [outcome["tests"][test][metric] for outcome in outcomes]))
        if in_the_paper:
            row.append(in_the_paper.get((method, backbone), ""))
        table.append(row)
    return table


def _cell(metric: str, values: Sequence[float]) -> str:
    """As in the paper, F1 is a share and the others are percentages."""
    if metric == "f1":
        return mean_and_spread(values, ".3f", of_mean=True)
    return mean_and_spread([100 * value for value in values], ".1f", of_mean=True)
