"""Sampling the frames of a video file by their presentation times."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Pixels
from emberwatch.media.modality import Modality, video_modality
from emberwatch.media.pictures import Decoder, Frame, Need, check_size
from emberwatch.media.sampling import Sampler

# Playlists and similar formats make FFmpeg open the addresses that they name; containers do not.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf,flv,ogg,gif,h264,hevc,mpegvideo,mxf,dv"}
_SHORTFALL_S = 0.5
"""How far before its declared end a whole file's last frame may lie."""


def read_video(path: Path, fps: float, *, name: str = "") -> Iterator[tuple[float, Decoder]]:
    """Yield the time and the first frame of every 1/`fps` seconds, ready to be converted at any size.

    A damaged or cut-off file yields what it can and then raises `MediaError`.
    """
    with _opened(path) as container:
        try:
            yield from _sample(container, fps, name or path.name)
        except av.FFmpegError as error:
            raise MediaError(f"the video is damaged ({error.strerror})") from error


def recording_start(path: Path) -> float:
    """When the video starts, in seconds since 1970: by its own record, or else by its file's time."""
    with _opened(path) as container:
        try:
            return datetime.fromisoformat(container.metadata.get("creation_time", "")).timestamp()
        except ValueError:
            return round(path.stat().st_mtime - (container.duration or 0) / av.time_base)


def _opened(path: Path) -> InputContainer:
    try:
        return av.open(str(path.absolute()), options=_OPTIONS)
    except av.FFmpegError:
        raise MediaError("not a picture or video that Emberwatch can read, or cut off") from None


def _sample(container: InputContainer, fps: float, name: str) -> Iterator[tuple[float, Decoder]]:
    stream = cast("av.VideoStream | None", container.streams.best("video"))
    if stream is None or stream.codec_context is None:
        raise MediaError("the file holds no video that Emberwatch can decode")
    if stream.width:
        check_size((stream.width, stream.height))
    modality = video_modality(container.metadata, max(stream.width, stream.height), name)
    stream.thread_type = "AUTO"
    aspect, sampler, found = float(stream.sample_aspect_ratio or 1), Sampler(stream, fps), False
    timed = stream.codec_context.name in ("h264", "hevc") and container.format.name.startswith(("mov", "matroska"))
    for time_s, frame in (sampler.by_packet_times if timed else sampler.by_decoding_all)(container.demux(stream)):
        found = True
        yield round(time_s, 3), partial(upright, frame, aspect, modality=modality)
    if not found:
        raise MediaError("the video has no frame that can be decoded")
    clock, damaged = sampler.clock, sampler.damaged
    declared_s = _declared_length_s(container, stream)
    if declared_s - clock.now_s > _SHORTFALL_S + 2 * clock.longest_step_s and not _ends_whole(container, stream):
        raise MediaError(f"the file ends early: at {clock.now_s:.1f} s of {declared_s:.1f} s")
    if damaged:
        raise MediaError(f"the video is damaged or cut off: {damaged} of its packets could not be decoded")


def _declared_length_s(container: InputContainer, stream: av.VideoStream) -> float:
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg scales the duration to the bytes that are left.
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if "DURATION" in stream.metadata:  # Matroska. Its overall duration may be that of a longer sound track.
        end_s = np.polyval([float(part) for part in stream.metadata["DURATION"].split(":")], 60)
        return float(end_s) - (container.start_time or 0) / av.time_base
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _ends_whole(container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether an MP4 holds all the bytes that its index lists: a last frame may be shown for long."""
    entries = stream.index_entries
    if "mov" not in container.format.name or not len(entries):
        return False
    last = entries[len(entries) - 1]
    return bool(last.pos + last.size <= (container.size or 0))


def upright(frame: av.VideoFrame, aspect: float, need: Need, *, modality: Modality = Modality.VISIBLE) -> Frame:
    """Turn and stretch the frame as a player does, scaling it once, in the colour conversion."""
    turns = round(frame.rotation / 90) % 4
    stored_wh = (round(frame.width * aspect), frame.height)
    check_size(stored_wh)
    size_wh = (stored_wh[1], stored_wh[0]) if turns % 2 else stored_wh
    needed = need(size_wh)
    factor = max(min(size_wh[0] // needed[0], size_wh[1] // needed[1]), 1)
    width, height = (side // factor for side in stored_wh)
    pixels = frame.reformat(width, height, "rgb24", interpolation="AREA").to_ndarray()
    if turns:
        pixels = cast(Pixels, cv2.rotate(pixels, 3 - turns))
    return Frame(cast(Pixels, pixels), size_wh, modality)


def embedded_subtitles(path: Path) -> list[tuple[float | None, str]]:
    """The time and text of each cue in the video's own subtitle track, if it has one."""
    with _opened(path) as container:
        try:
            packets = container.demux(subtitles=0) if container.streams.subtitles else ()
            skip = 2 if "mov" in container.format.name else 0  # MP4 puts each text's length before it.
            return [
                (float(p.pts * p.time_base), bytes(p)[skip:].decode(errors="ignore"))
                for p in packets
                if p.pts is not None and p.time_base
            ]
        except av.FFmpegError as error:
            raise MediaError(f"the video is damaged ({error.strerror})") from error
