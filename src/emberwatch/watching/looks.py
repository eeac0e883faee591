"""All the heavy work on one frame. It keeps no state, so any thread may do it."""

import hashlib
from dataclasses import dataclass, replace

from emberwatch.errors import MediaError
from emberwatch.inference.looking import observe
from emberwatch.inference.model import Model
from emberwatch.inference.verdict import interpret
from emberwatch.inference.views import Detail
from emberwatch.media.sources import Shot
from emberwatch.results import FIRE, Failure, Floats, Pixels, Result
from emberwatch.watching.captures import Capture
from emberwatch.watching.flicker import flickering_flame
from emberwatch.watching.views import outline


@dataclass(frozen=True)
class Look:
    """A frame and what it shows. `digest` leaves out the top and bottom eighths, where a frozen camera's clock runs."""

    capture: Capture
    pixels: Pixels
    result: Result
    outline: Floats
    digest: bytes


def look_at(capture: Capture, model: Model, detail: Detail) -> Look | Failure:
    """Scan the frame. Its plainest smoke may be a chimney in an ignore zone, or an incident that is known already."""
    (seen,) = observe(model, [Shot(capture.name, capture.decode)], detail, every_fire=True)
    if isinstance(seen, Failure):
        return seen
    result, pixels = replace(interpret(model.spec, seen), heatmaps={}), seen.frame.pixels
    try:
        flame = None if FIRE in result.labels else flickering_flame(model, capture.burst, seen.frame.size_wh)
    except MediaError:  # An earlier frame of the burst is damaged; this one still counts.
        flame = None
    if flame:
        result = replace(result, regions=(flame, *result.regions))
    middle = pixels[len(pixels) // 8 : len(pixels) - len(pixels) // 8]
    return Look(capture, pixels, result, outline(pixels), hashlib.sha256(middle.tobytes()).digest())
