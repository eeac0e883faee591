"""The heavy work on one frame: decoding it, and finding what it shows. It keeps no state, so any thread may do it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from emberwatch.core.errors import MediaError, why_unreadable
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure, Floats, Result
from emberwatch.media.pictures import Frame, Need
from emberwatch.media.sources import Shot
from emberwatch.media.visibility import why_blind
from emberwatch.models.detail import Detail
from emberwatch.models.model import Model
from emberwatch.watch.captures import Capture
from emberwatch.watch.flicker import flickering_flame
from emberwatch.watch.repeats import Fingerprint, Novelty, fingerprint
from emberwatch.watch.views import Placement, outline


@dataclass(frozen=True)
class DecodedFrame:
    """A frame, with what it takes to recognise its view and to tell it from earlier frames.

    Only video has a `lead_in`, which is of the two frames before this one.
    """

    capture: Capture
    frame: Frame
    outline: Floats
    fingerprint: Fingerprint
    lead_in: Sequence[Fingerprint] | None
    is_usable: bool


@dataclass(frozen=True)
class Recognition:
    """What its camera knows of a frame before detection. A repeated or unusable frame is not placed in a view."""

    novelty: Novelty = Novelty.SCENE
    placement: Placement | None = None

    @property
    def is_repeat(self) -> bool:
        """Whether the camera has sent this very picture before."""
        return self.novelty is Novelty.REPEAT


@dataclass(frozen=True)
class FrameResult:
    """A frame and what it shows."""

    decoded: DecodedFrame
    recognition: Recognition
    result: Result

    @property
    def capture(self) -> Capture:
        """The frame as it came from its source."""
        return self.decoded.capture


def decode_frame(capture: Capture, model: Model, detail: Detail) -> DecodedFrame | Failure:
    """Decode the frame once, as finely as the detector needs it."""
    need = partial(model.detector.decode_size, detail=detail)
    try:
        frame = capture.decode(need)
        return DecodedFrame(
            capture,
            frame,
            outline(frame.pixels),
            fingerprint(frame.pixels),
            _lead_in(capture, need),
            is_usable=not why_blind(frame.pixels),
        )
    except Exception as error:  # No single frame may end a watch.
        return Failure(capture.name, why_unreadable(error))


def _lead_in(capture: Capture, need: Need) -> list[Fingerprint] | None:
    if not capture.burst:
        return None
    try:
        return [fingerprint(decode(need).pixels) for decode in capture.burst[-3:-1]]
    except MediaError:  # An earlier frame is damaged; this one still counts.
        return []


def detect_in(decoded: DecodedFrame, recognition: Recognition, model: Model, detail: Detail) -> FrameResult | Failure:
    """Scan the frame. Its plainest smoke may be a chimney in an ignore zone, or an incident that is known already."""
    shot = Shot(decoded.capture.name, lambda _: decoded.frame)
    (detection,) = model.detector.detect([shot], detail, every_fire=True)
    if isinstance(detection, Failure):
        return detection
    result = replace(detection.result, heatmaps={})
    if FIRE not in result.labels:
        try:
            flame = flickering_flame(model, decoded.capture.burst, decoded.frame.size_wh)
        except MediaError:  # An earlier frame of the burst is damaged; this one still counts.
            flame = None
        if flame:
            result = replace(result, regions=(flame, *result.regions))
    return FrameResult(decoded, recognition, result)


def look_at(capture: Capture, model: Model, detail: Detail) -> FrameResult | Failure:
    """Decode and scan a frame alone, knowing nothing of its camera."""
    decoded = decode_frame(capture, model, detail)
    if isinstance(decoded, Failure):
        return decoded
    return detect_in(decoded, Recognition(), model, detail)
