"""A flight from the subtitle track inside a video."""

from collections.abc import Iterator
from pathlib import Path

from av.container import InputContainer

from emberwatch.media.poses import Flight
from emberwatch.media.subtitles import Cue, parse_flight, subtitle_text
from emberwatch.media.video import opened_video


def read_subtitle_track(path: Path) -> Flight | None:
    """None for a video without subtitles of its own."""
    with opened_video(path) as container:
        if not container.streams.subtitles:
            return None
        cues = list(_cues(container))
    return parse_flight(cues) if cues else None


def _cues(container: InputContainer) -> Iterator[Cue]:
    is_mp4 = "mov" in container.format.name
    for packet in container.demux(subtitles=0):
        if packet.pts is None or not packet.time_base or packet.is_corrupt:
            continue
        content = bytes(packet)
        if is_mp4:  # The text has its length before it, and its styles after it.
            length = int.from_bytes(content[:2])
            content = content[2 : 2 + length]
        # A packet holds a whole entry, so its last line is ended.
        yield float(packet.pts * packet.time_base), subtitle_text(content) + "\n"
