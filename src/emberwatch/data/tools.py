"""Dataset tools: import, build Fire-DA, fuse, remove near-duplicates and count. Each new dataset is a folder."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.core.findings import Findings, Section
from emberwatch.core.labels import FIRE
from emberwatch.data.duplicates import without_copies
from emberwatch.data.labelled import Dataset, Sample
from emberwatch.data.loading import load_dataset
from emberwatch.data.public import FRAMES_PER_CLASS, find_public, read_public
from emberwatch.data.saving import write_manifest
from emberwatch.media.files import PathLike, check_free


def import_public(roots: Mapping[str, PathLike], out: PathLike, *, per_class: int = FRAMES_PER_CLASS) -> Dataset:
    """Read public datasets as they are downloaded, as the domains of one dataset.

    Args:
        roots: Each dataset's folder, by its name: `bowfire`, `firesense`, `mivia`, `kmu`, `visifire`, `flame`,
            `fd-dataset` or `figlib`. The first four together are Fire-DA.
        out: A new folder, for `labels.csv` and the frames of clips. Pictures stay where they are.
        per_class: How many frames to take from a dataset's clips with fire, and from those without.

    Returns:
        The dataset that was saved.

    Example:
        >>> dataset = emberwatch.data.import_public({"flame": "downloads/FLAME"}, "flame")
    """
    check_free(Path(out))
    for name, root in roots.items():
        find_public(name, Path(root))  # A wrong folder is refused before any frames are saved.
    samples: list[Sample] = []
    for name, root in roots.items():
        samples += read_public(name, Path(root), Path(out), per_class).samples
    return _saved(Dataset((FIRE,), tuple(samples)), out)


def fuse(datasets: Sequence[PathLike], out: PathLike, *, as_domain: str | None = None) -> Dataset:
    """Join datasets of any form in one manifest.

    Args:
        datasets: The datasets, as `load_dataset` takes them. No picture may be in two.
        out: A new folder, for `labels.csv` and any `boxes.csv`. The pictures stay where they are.
        as_domain: One domain for all the pictures. By default each keeps its own, or gets its dataset's folder name.

    Returns:
        The dataset that was saved. A label that one of the datasets lacks is unknown for its pictures.

    Example:
        >>> fused = emberwatch.data.fuse(["towers/labels.csv", "drone"], "fused")
    """
    check_free(Path(out))
    labels: list[str] = []
    samples: dict[str, Sample] = {}
    for number, path in enumerate(map(Path, datasets), start=1):
        dataset = load_dataset(path)
        folder = path if path.is_dir() else path.parent
        folder_name = folder.resolve().name
        labels += [name for name in dataset.labels if name not in labels]
        for sample in dataset.samples:
            file = os.path.realpath(sample.path)
            if file in samples:
                raise DataError(f"{sample.path} is in more than one of the datasets")
            domain = as_domain or sample.domain or folder_name
            samples[file] = replace(sample, domain=domain, group=f"{number}/{sample.group}")
    return _saved(Dataset(tuple(labels), tuple(samples.values())), out)


def dedupe(source: PathLike | Dataset, target: PathLike | Dataset, out: PathLike) -> Dataset:
    """Remove one dataset's near-duplicates of another: resized, saved again, mirrored or slightly cropped.

    Args:
        source: The dataset to clean, such as the training pictures. Its files are not touched.
        target: The dataset whose pictures must not be in it, such as the test pictures.
        out: A new folder, for `labels.csv` and any `boxes.csv`.

    Returns:
        The dataset that was saved: the source without those pictures.

    Example:
        >>> clean = emberwatch.data.dedupe("data/labels.csv", "site", "clean")
    """
    check_free(Path(out))
    return _saved(without_copies(load_dataset(source), load_dataset(target)), out)


def statistics(data: PathLike | Dataset) -> Findings:
    """Count a dataset's pictures, groups and labels.

    Args:
        data: The dataset, as `load_dataset` takes it.

    Returns:
        Its `sections`, each with a `table`: the counts by domain and split and, if there are several labels, how
        often each set of them occurs. `text()` gives them in Markdown.

    Example:
        >>> print(emberwatch.data.statistics("data/labels.csv").text())
    """
    dataset = load_dataset(data)
    sections = [_counts_section(dataset)]
    label_sets = _count_label_sets(dataset)
    if len(dataset.labels) > 1 and label_sets:
        rows = [[names, str(count)] for names, count in label_sets.most_common()]
        sections.append(Section("Sets of labels", "Of the fully labelled pictures.", [["Labels", "Pictures"], *rows]))
    return Findings("Statistics", sections)


def _counts_section(dataset: Dataset) -> Section:
    parts = defaultdict(list)
    for sample in dataset.samples:
        parts[sample.domain, sample.split].append(sample)
    table = [["Domain", "Split", "Pictures", "Groups", *dataset.labels]]
    for (domain, split), samples in sorted(parts.items()):
        table.append([domain, split, *_counts(samples, dataset.labels)])
    table.append(["all", "", *_counts(dataset.samples, dataset.labels)])
    return Section("Pictures", "Each label has the pictures with it / without it. For clips, a group is a clip.", table)


def _counts(samples: Sequence[Sample], labels: Sequence[str]) -> list[str]:
    groups = {sample.group for sample in samples}
    cells = [str(len(samples)), str(len(groups))]
    for name in labels:
        values = Counter(sample.labels.get(name) for sample in samples)
        cells.append(f"{values[True]} / {values[False]}")
    return cells


def _count_label_sets(dataset: Dataset) -> Counter[str]:
    """How many of the fully labelled pictures show each set of labels."""
    counts: Counter[str] = Counter()
    for sample in dataset.samples:
        if all(name in sample.labels for name in dataset.labels):
            shown = [name for name in dataset.labels if sample.labels[name]]
            counts[", ".join(shown) or "none"] += 1
    return counts


def _saved(dataset: Dataset, out: PathLike) -> Dataset:
    write_manifest(dataset, Path(out))
    return dataset
