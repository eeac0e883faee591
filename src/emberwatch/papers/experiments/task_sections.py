"""The parts of a report that Experiments I and II share."""

from collections.abc import Mapping, Sequence

from emberwatch.core.findings import Section
from emberwatch.papers.experiments.cache import Outcome
from emberwatch.papers.experiments.tasks import Task
from emberwatch.report import charts


def picture_counts(tasks: Sequence[Task]) -> Section:
    """How many pictures each task has in each role."""
    table = [["Task", "Source", "Near-duplicates removed", "Unlabelled target", "Scored"]]
    for task in tasks:
        scored = sum(len(rows) for rows in task.tests.values())
        counts = (len(task.source), task.duplicates_removed, len(task.target), scored)
        table.append([task.name, *map(str, counts)])
    note = "A target's test rows are scored. If it has none, its training rows are, which train-on-target has seen."
    return Section("Pictures", note, table)


def feature_maps(task: Task, outcomes: Mapping[str, Outcome]) -> list[Section]:
    """The t-SNE maps and A-distances of those methods that have any."""
    mapped = {method: outcome for method, outcome in outcomes.items() if "map" in outcome}
    if not mapped:
        return []
    table = [["Method", "A-distance"]]
    figures = []
    for method, outcome in mapped.items():
        table.append([method, f"{outcome['a_distance']:.2f}"])
        figures.append((charts.domains(**outcome["map"]), f"t-SNE, {method}"))
    distances = [outcome["a_distance"] for outcome in mapped.values()]
    figures.append((charts.bars({"": distances}, list(mapped), "A-distance"), "0 is alike; 2 is wholly apart"))
    return [Section(f"The bottleneck's features, {task.name}", "From the first seed.", table, figures)]
