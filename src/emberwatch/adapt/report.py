"""The operator's account of an adaptation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from emberwatch.adapt.candidates import FEWEST_ALARMS, UNCHANGED, Choice, SiteFootage
from emberwatch.adapt.corrections import labelling_table, worth_labelling
from emberwatch.adapt.drawn import Drawing
from emberwatch.adapt.guards import refusal
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure, Result
from emberwatch.media.resizing import fit_within
from emberwatch.media.sources import Shot
from emberwatch.metrics.distance import a_distance, embed
from emberwatch.models.adapter import unit_length
from emberwatch.models.points import Points
from emberwatch.report.annotation import annotate
from emberwatch.report.pages import render_page, thumbnail

REPORT, TO_LABEL = "report.html", "to-label.csv"
_SHOWN_CHANGES, _MAPPED, _PICTURE_PX = 48, 200, 560


def conclusion(site: SiteFootage, choice: Choice) -> str:
    """What was chosen and why, in a few sentences."""
    before, after = choice.candidates[0].card, choice.chosen.card
    if after.name == UNCHANGED:
        sentences = ["Adaptation did not help, and the model is unchanged."]
    else:
        trials = {
            "missed drawn-in fires": (before.drawn_misses, after.drawn_misses),
            "alarms on held-out quiet frames": (before.quiet_alarms, after.quiet_alarms),
            "errors on frames that you labelled or declared fire-free": (before.known_errors, after.known_errors),
        }
        changes = (
            f"{name} went from {old.wrong} to {new.wrong} of {old.of}" for name, (old, new) in trials.items() if old.of
        )
        sentences = [f"The model learnt from {after.name}, and passed every guard: {'; '.join(changes)}."]
    if after.known_errors.wrong:
        sentences.append(f"It is still wrong on {after.known_errors.wrong} of the frames whose truth you gave.")
    if site.no_fire and not choice.unlearns and any(frame.alarm for frame in site.frames):
        why = (
            "Held-out frames did not show that the alarms recur and can be unlearnt"
            if site.has_false_alarms
            else f"Fewer than {FEWEST_ALARMS} frames raised an alarm"
        )
        sentences.append(
            f"{why}, so they are kept: they could be early smoke. If they are false, give them fire = 0 in a "
            "--labels file."
        )
    if site.has_false_alarms and after.quiet_alarms.rate > site.false_alarm_budget:
        sentences.append(
            f"The false-alarm budget of {site.false_alarm_budget:.1%} is not met ({after.quiet_alarms.rate:.1%} of "
            "held-out frames): the threshold that meets it would lose fire."
        )
    elif site.no_fire and not after.quiet_alarms.wrong and 0 < after.quiet_alarms.of * site.false_alarm_budget < 1:
        sentences.append(
            f"{after.quiet_alarms.of} held-out frames are too few to confirm a budget of {site.false_alarm_budget:.1%}."
        )
    return " ".join(sentences)


def report_files(
    site: SiteFootage,
    choice: Choice,
    source: Points,
    after: Sequence[Result],
    failures: Sequence[Failure],
    *,
    blind: int,
) -> dict[str, bytes]:
    """The page and the list of frames to label, by file name."""
    frames = site.frames
    changes = [
        (frame, result) for frame, result in zip(frames, after, strict=True) if frame.alarm != (FIRE in result.labels)
    ]
    scores = np.array([result.scores[FIRE] for result in after])
    doubtful = worth_labelling(frames, scores, ~np.isnan(site.corrections))
    page = render_page(
        "adaptation.html",
        conclusion=conclusion(site, choice),
        site=site,
        blind=blind,
        failures=failures,
        alarms=(sum(frame.alarm for frame in frames), sum(FIRE in result.labels for result in after)),
        cards=[(c.card, c is choice.chosen, refusal(c.card, choice.candidates[0].card)) for c in choice.candidates],
        changes=[
            (
                frame.result,
                result,
                _picture(frame.shot, frame.result if frame.alarm else result) if index < _SHOWN_CHANGES else None,
            )
            for index, (frame, result) in enumerate(changes)
        ],
        doubtful=[(after[row], _picture(frames[row].shot, after[row])) for row in doubtful[:9]],
        drawn=[_framed(drawing) for drawing in choice.tests[:: len(choice.tests) // 3 + 1]],
        domains=_domains(site, choice, source),
    )
    table = labelling_table([frames[row] for row in doubtful], scores[doubtful].tolist())
    return {REPORT: page, TO_LABEL: table.encode("utf-8-sig")}


def _picture(shot: Shot, result: Result) -> str:
    pixels = shot.decode(partial(fit_within, longest_px=_PICTURE_PX)).pixels
    return thumbnail(annotate(pixels, result, longest_px=_PICTURE_PX))


def _framed(drawing: Drawing) -> str:
    image = Image.fromarray(drawing.after.pixels)
    ImageDraw.Draw(image).rectangle(np.add(drawing.box.xyxy, (-8, -8, 8, 8)).tolist(), outline="white", width=2)
    return thumbnail(image, _PICTURE_PX)


def _domains(site: SiteFootage, choice: Choice, source: Points) -> dict[str, Any]:
    """A t-SNE map of the source and the site, and their A-distance before and after."""
    rows = np.linspace(0, len(site.frames) - 1, min(len(site.frames), _MAPPED), dtype=int)
    source, here = source[:_MAPPED], Points.stack([site.frames[row].scene for row in rows])
    adaptable = choice.chosen.model.detector.adaptable
    stage, adapter = adaptable.stages[adaptable.scene_stage], choice.chosen.added.get(adaptable.scene_stage)
    features = [unit_length(points.features) for points in (source, here)]
    places = embed(np.concatenate(features))
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-6)
    alarms = [site.frames[row].alarm for row in rows]
    kinds = [*np.where(source.fire, "source-fire", "source-quiet"), *np.where(alarms, "site-fire", "site-quiet")]
    return {
        "dots": [
            (round(100 * float(x), 1), round(100 * float(y), 1), kind)
            for (x, y), kind in zip(places, kinds, strict=True)
        ],
        "features": a_distance(*features),
        "logits": [
            a_distance(*(stage.margins(points, used)[:, None] for points in (source, here))) for used in (None, adapter)
        ],
    }
