"""A brief in a line or two. It claims nothing on the strength of pictures that were not judged."""

from collections import Counter
from collections.abc import Sequence

from emberwatch.brief.resolution import person_m
from emberwatch.brief.survey import Survey
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Result
from emberwatch.core.text import counted
from emberwatch.models.model import Model

_TITLES = {FIRE: "Fire", "person": "People", "building": "Buildings"}


def summary_of(survey: Survey, model: Model) -> str:
    """What was found, and then what limits that."""
    results = survey.results
    if results:
        sentences = [f"{title}: {_finding(label, results, model)}." for label, title in _TITLES.items()]
    else:
        sentences = ["No picture was scanned, so nothing is known of fire, people or buildings."]
    unjudged = Counter(result.cannot_see for result in results if result.cannot_see)
    for reason, count in unjudged.items():
        verb = "was" if count == 1 else "were"
        sentences.append(f"{counted(count, 'picture')} {verb} not judged: {reason}.")
    too_high = [photo for photo in survey.photos if (photo.smallest_m or 0) > person_m(photo.camera)]
    if too_high:
        sentences.append(f"In {counted(len(too_high), 'picture')} a person is too small to be found.")
    if survey.unplaced:
        sentences.append(f"Not placed: {counted(len(survey.unplaced), 'picture')}.")
    unreadable = {failure.source for failure in survey.failures}
    if unreadable:
        sentences.append(f"{counted(len(unreadable), 'input')} could not be read.")
    if len(survey.sites) > 1:
        sentences.append(f"The pictures come from {len(survey.sites)} sites.")
    return " ".join(sentences)


def none_detected(results: Sequence[Result]) -> str:
    """What can be said of a label that is in none of these results."""
    judged = sum(not result.cannot_see for result in results)
    if not judged:
        return "cannot see"
    if judged < len(results):
        return f"none detected in {counted(judged, 'judged picture')} of {len(results)}"
    return "none detected"


def _finding(label: str, results: Sequence[Result], model: Model) -> str:
    if label not in model.labels:
        return "this model cannot see them"
    count = sum(label in result.labels for result in results)
    if count:
        return f"detected in {count} of {counted(len(results), 'picture')}"
    return none_detected(results)
