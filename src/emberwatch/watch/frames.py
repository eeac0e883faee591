"""All the heavy work on one frame. It keeps no state, so any thread may do it."""

import hashlib
from dataclasses import dataclass, replace

from emberwatch.core.errors import MediaError
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure, Floats, Pixels, Result
from emberwatch.media.sources import Shot
from emberwatch.models.detail import Detail
from emberwatch.models.model import Model
from emberwatch.watch.captures import Capture
from emberwatch.watch.flicker import flickering_flame
from emberwatch.watch.views import outline


@dataclass(frozen=True)
class FrameResult:
    """A frame and what it shows. `digest` leaves out the top and bottom eighths, where a frozen camera's clock runs."""

    capture: Capture
    pixels: Pixels
    result: Result
    outline: Floats
    digest: bytes


def look_at(capture: Capture, model: Model, detail: Detail) -> FrameResult | Failure:
    """Scan the frame. Its plainest smoke may be a chimney in an ignore zone, or an incident that is known already."""
    (seen,) = model.detector.detect([Shot(capture.name, capture.decode)], detail, every_fire=True)
    if isinstance(seen, Failure):
        return seen
    result, pixels = replace(seen.result, heatmaps={}), seen.frame.pixels
    try:
        flame = None if FIRE in result.labels else flickering_flame(model, capture.burst, seen.frame.size_wh)
    except MediaError:  # An earlier frame of the burst is damaged; this one still counts.
        flame = None
    if flame:
        result = replace(result, regions=(flame, *result.regions))
    middle = pixels[len(pixels) // 8 : len(pixels) - len(pixels) // 8]
    return FrameResult(capture, pixels, result, outline(pixels), hashlib.sha256(middle.tobytes()).digest())
