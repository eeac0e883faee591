"""Adaptation from end to end: footage in, a model and a report out."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emberwatch.adapt.candidates import UNCHANGED, Candidate, SiteFootage, choose_model
from emberwatch.adapt.checks import check_enough, check_fire_free
from emberwatch.adapt.corrections import Corrections
from emberwatch.adapt.footage import SiteFrame, rescan, survey
from emberwatch.adapt.guards import Scorecard
from emberwatch.adapt.report import REPORT, conclusion, report_files
from emberwatch.core.errors import EmberwatchError, ModelError
from emberwatch.core.labels import FIRE
from emberwatch.core.progress import track
from emberwatch.core.results import Failure, Result
from emberwatch.media.files import PathLike, check_free
from emberwatch.media.sources import DEFAULT_FPS, Inputs, Item, check_fps, find_items, shots
from emberwatch.models.memory import load_memory, pack_memory
from emberwatch.models.model import MEMORY, SITE, Model, ModelLike, load_model, pack_branches, save_model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adaptation:
    """The saved model, and how it came about. If `changed` is false, it answers exactly as the starting one."""

    model: Model
    changed: bool
    conclusion: str
    report: Path
    scorecards: tuple[Scorecard, ...]
    frames: int
    alarms_before: int
    alarms_after: int
    failures: tuple[Failure, ...]


def adapt(
    footage: Inputs,
    out: PathLike,
    *,
    model: ModelLike = None,
    no_fire: bool = False,
    false_alarm_budget: float = 0.01,
    labels: PathLike | None = None,
    fps: float = DEFAULT_FPS,
    seed: int = 0,
) -> Adaptation:
    """Adapt a model to a site's unlabelled footage, and save the result as `out`.

    Args:
        footage: Pictures, videos and folders, as for `scan`. It needs 20 usable frames or more.
        out: The new model's folder, which must not exist yet.
        model: The model to start from; by default, the bundled one.
        no_fire: Declares the footage fire-free, so that alarms which recur in it are unlearnt.
        false_alarm_budget: With `no_fire`, the share of frames that may raise an alarm.
        labels: A CSV file of corrections.
        fps: Frames to take from each second of video.
        seed: Where all chance comes from.

    Returns:
        The saved `model`, whether it `changed`, the `conclusion` in words, and any `failures` to read.

    Example:
        >>> done = emberwatch.adapt("last-month", "site-model", no_fire=True)
        >>> print(done.alarms_before, done.alarms_after)
    """
    start, out = load_model(model), Path(out)
    if not 0 <= false_alarm_budget < 1:
        raise EmberwatchError(f"the false-alarm budget must be a share from 0 to below 1, not {false_alarm_budget!r}")
    if not start.spec.fire_signs:
        raise ModelError(f"only a model of fire can be adapted, and this one has {', '.join(start.labels)}")
    if out.resolve().is_relative_to(start.folder.resolve()):
        raise EmberwatchError(f"{out} is in the model that adaptation starts from; choose another place")
    check_free(out)
    memory, corrections = load_memory(start), Corrections(Path(labels) if labels else None, check_fps(fps))
    items = list(find_items(footage))
    given = {os.path.realpath(item.name) for item in items} if corrections.files else set()
    items += [Item(file, Path(file)) for file in corrections.files if file not in given]

    surveyed, failures = survey(
        start, shots(track(items, "Reading footage"), fps), corrections.covers, corrections.marks
    )
    corrected = corrections.of([frame.shot for frame in surveyed])
    usable = np.array([not frame.result.cannot_see for frame in surveyed], bool)
    frames = [frame for frame, keep in zip(surveyed, usable, strict=True) if keep]
    check_enough(frames, len(failures) + len(surveyed) - len(frames))
    site = SiteFootage(frames, corrected[usable], no_fire, false_alarm_budget)
    adaptable = start.detector.adaptable
    scenes = memory[adaptable.scene_stage]
    if no_fire:
        check_fire_free(adaptable.stages[adaptable.scene_stage], scenes, frames, site.corrections)

    _log.info("Trying candidates on %d frames", len(frames))
    choice = choose_model(start, memory, site, seed)
    chosen, changed = choice.chosen, choice.chosen.card.name != UNCHANGED
    after = _results_after(start, chosen, frames) if changed else [frame.result for frame in frames]
    extras = report_files(site, choice, scenes, after, failures, blind=len(surveyed) - len(frames))
    files = {name: start.read(name) for name in start.spec.sha256}
    if chosen.added:
        files[SITE] = pack_branches({stage: vars(adapter) for stage, adapter in chosen.model.adapters.items()})
        files[MEMORY] = pack_memory(
            {stage: points.corrected(chosen.added.get(stage)) for stage, points in memory.items()}
        )
    step = {
        "from": start.spec.name,
        "frames": len(frames),
        "no_fire": no_fire,
        "chosen": chosen.card.name,
        "seed": seed,
    }
    made = start.spec.made | {"adapted": [*start.spec.made.get("adapted", []), step]}
    return Adaptation(
        model=save_model(out, chosen.model.spec.model_copy(update={"name": out.name, "made": made}), files, extras),
        changed=changed,
        conclusion=conclusion(site, choice),
        report=out / REPORT,
        scorecards=tuple(candidate.card for candidate in choice.candidates),
        frames=len(frames),
        alarms_before=sum(frame.alarm for frame in frames),
        alarms_after=sum(FIRE in result.labels for result in after),
        failures=tuple(failures),
    )


def _results_after(start: Model, chosen: Candidate, frames: Sequence[SiteFrame]) -> list[Result]:
    """Scan again each frame whose verdict may have changed, as far as the survey's points tell."""
    model = replace(chosen.model, graph=start.graph)
    may_change = model.detector.adaptable.may_change
    rows = [row for row, frame in enumerate(frames) if may_change(frame.points, chosen.added, alarm=frame.alarm)]
    again = dict(zip(rows, rescan(model, [frames[row].shot for row in rows]), strict=True))
    return [again.get(row, frame.result) for row, frame in enumerate(frames)]
