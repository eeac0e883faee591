"""Running one of the papers' experiments by name."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from emberwatch.core.errors import DataError, EmberwatchError, choose
from emberwatch.core.findings import Findings
from emberwatch.core.labels import FIRE
from emberwatch.data.labelled import Dataset, check_learnable
from emberwatch.data.loading import load_dataset
from emberwatch.media.files import PathLike
from emberwatch.papers.experiments import published
from emberwatch.papers.experiments.lab import Lab
from emberwatch.papers.experiments.scenes import BACKBONES, ablation, compare_backbones
from emberwatch.papers.experiments.tasks import BASELINES, CHALLENGING, EVERY_METHOD, Tasks
from emberwatch.papers.experiments.transfer import COMPARED, experiment_1, experiment_2
from emberwatch.papers.networks.settings import ON_SOURCE, ON_TARGET, Settings
from emberwatch.report.findings import write_findings
from emberwatch.train.devices import pick_device

EXPERIMENTS = ("experiment-1", "experiment-2", "backbones", "ablation")


def reproduce(
    experiment: str,
    data: PathLike | Dataset,
    out: PathLike,
    *,
    domains: Sequence[str] = (),
    target: str | None = None,
    tasks: Sequence[tuple[str, str]] = (),
    methods: Sequence[str] = (),
    backbone: str | None = None,
    compare: Sequence[str] | None = None,
    weights: Mapping[str, PathLike] = {},
    tune: str | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    seeds: int | None = None,
    folds: int = 10,
    device: str | None = None,
) -> Findings:
    """Run an experiment with the paper's settings, except those given, and write `report.html` in `out`.

    Finished runs are kept there too, so the same call goes on from where it was stopped.
    """
    experiment, dataset, out = choose("the experiment", experiment, EXPERIMENTS), load_dataset(data), Path(out)
    multilabel, files = experiment in EXPERIMENTS[2:], {name: Path(file) for name, file in weights.items()}
    backbone = backbone or ("densenet121" if multilabel else "resnet50")
    paper = Settings(multilabel, backbone=backbone, weights=files.get(backbone)).as_published()
    settings = paper.changed(tune=tune, steps=steps, epochs=epochs)
    methods = [choose("a method", name, EVERY_METHOD) for name in methods]
    present = list(dict.fromkeys(sample.domain for sample in dataset.samples))
    named = [*domains, *itertools.chain(*tasks), *filter(None, [target])]
    if unknown := [name for name in named if name not in present]:
        raise DataError(f"the data has no domain {unknown[0]!r}; its domains are {', '.join(map(repr, present))}")

    if multilabel:
        dataset = dataset.where(lambda s: s.split != "test" and s.domain in (domains or present))
        dataset = dataset.where(lambda sample: set(dataset.labels) <= set(sample.labels))
        check_learnable(dataset, dataset.labels)
        lab = Lab(dataset, out, pick_device(device))
        if experiment == "ablation":
            findings = ablation(lab, settings, folds)
        else:
            findings = compare_backbones(lab, {name: files.get(name) for name in compare or BACKBONES}, settings, folds)
    else:
        usual = [name for name in published.FIRE_DA if name in present]
        usual = usual if len(usual) > 1 else [name for name in present if not name.endswith(CHALLENGING)]
        sources = [name for name in domains or usual if name != target]
        pairs = list(tasks or itertools.permutations(sources, 2))
        if experiment == "experiment-2" and not (target and sources):
            raise EmberwatchError("experiment-2 needs --target, and at least one other domain")
        if experiment == "experiment-1" and not pairs:
            raise DataError("experiment-1 needs two domains or more: give the manifest a 'domain' column")
        used = {*sources, target, f"{target}{CHALLENGING}", *itertools.chain(*pairs)}
        dataset = dataset.where(lambda sample: sample.domain in used and FIRE in sample.labels)
        runner = Tasks(Lab(dataset, out, pick_device(device)))
        if experiment == "experiment-1":
            findings = experiment_1(runner, pairs, methods or EVERY_METHOD, settings, seeds or 5)
        else:
            compared = {
                name: files.get(name.removesuffix("-augmented")) for name in (COMPARED if compare is None else compare)
            }
            methods = methods or [*BASELINES, ON_SOURCE, "dsan", ON_TARGET]
            settings = replace(settings, trade_off=5.0)
            findings = experiment_2(runner, sources, str(target), methods, settings, seeds or 3, compared)
    write_findings(findings, out)
    return findings
