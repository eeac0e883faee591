"""Dataset tools: import, build Fire-DA, fuse, remove near-duplicates and count. Each new dataset is a folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.core.findings import Findings, Section
from emberwatch.core.labels import FIRE
from emberwatch.data.duplicates import without_copies
from emberwatch.data.labelled import Dataset
from emberwatch.data.loading import load_dataset
from emberwatch.data.manifest import write_manifest
from emberwatch.data.public import FRAMES_PER_CLASS, find_public, read_public
from emberwatch.media.files import PathLike, check_free


def import_public(roots: Mapping[str, PathLike], out: PathLike, *, per_class: int = FRAMES_PER_CLASS) -> Dataset:
    """Read public datasets, by name, as the domains of one. Fire-DA is bowfire, firesense, mivia and kmu."""
    check_free(Path(out))
    for name, root in roots.items():
        find_public(name, Path(root))
    parts = [read_public(name, Path(root), Path(out), per_class) for name, root in roots.items()]
    return _saved(Dataset((FIRE,), tuple(sample for part in parts for sample in part.samples)), out)


def fuse(datasets: Sequence[PathLike], out: PathLike, *, as_domain: str | None = None) -> Dataset:
    """Join datasets. Each keeps its domains, or is named for its path, unless all become `as_domain`."""
    check_free(Path(out))
    labels: dict[str, None] = {}
    samples = {}
    for number, path in enumerate(map(Path, datasets), start=1):
        dataset, name = load_dataset(path), (path if path.is_dir() else path.parent).resolve().name
        labels |= dict.fromkeys(dataset.labels)
        for sample in dataset.samples:
            if (file := sample.path.resolve()) in samples:
                raise DataError(f"{sample.path} is in more than one of the datasets")
            samples[file] = replace(sample, domain=as_domain or sample.domain or name, group=f"{number}/{sample.group}")
    return _saved(Dataset(tuple(labels), tuple(samples.values())), out)


def dedupe(source: PathLike | Dataset, target: PathLike | Dataset, out: PathLike) -> Dataset:
    """The source without its near-duplicates of the target's pictures."""
    check_free(Path(out))
    return _saved(without_copies(load_dataset(source), load_dataset(target)), out)


def statistics(data: PathLike | Dataset) -> Findings:
    """Pictures, groups and labels by domain and split, and how often each set of labels occurs."""
    dataset = load_dataset(data)
    parts = {
        key: dataset.where(lambda sample, key=key: (sample.domain, sample.split) == key)  # type: ignore[misc]
        for key in dict.fromkeys((sample.domain, sample.split) for sample in dataset.samples)
    }
    rows = [
        [*key, str(len(part.samples)), str(len({sample.group for sample in part.samples}))]
        + [f"{(part.truth(name) == 1).sum()} / {(part.truth(name) == 0).sum()}" for name in dataset.labels]
        for key, part in [*sorted(parts.items()), (("all", ""), dataset)]
    ]
    note = "Each label has the pictures with it / without it. For clips, a group is a clip."
    sections = [Section("Pictures", note, [["Domain", "Split", "Pictures", "Groups", *dataset.labels], *rows])]
    sets = [
        ", ".join(name for name in dataset.labels if sample.labels[name]) or "none"
        for sample in dataset.samples
        if set(dataset.labels) <= set(sample.labels)
    ]
    if len(dataset.labels) > 1 and sets:
        counts = [[name, str(count)] for name, count in Counter(sets).most_common()]
        sections.append(Section("Sets of labels", "Of the fully labelled pictures.", [["Labels", "Pictures"], *counts]))
    return Findings("Statistics", sections)


def _saved(dataset: Dataset, out: PathLike) -> Dataset:
    write_manifest(dataset, Path(out))
    return dataset
