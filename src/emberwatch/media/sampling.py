"""Picking a video's frames by their times, and decoding no more than those need."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import av

_REORDERED = 32
"""In packets: the farthest that decoding order strays from the order shown."""
_MOST_HELD = 300
"""How many packets may wait undecoded."""
_IDR = 5
"""The type of the H.264 unit after which no frame refers to an earlier one."""
Timed = Iterator[tuple[float, av.VideoFrame]]


class VideoClock:
    """Seconds since the first frame. It runs on where timestamps are missing or start again."""

    def __init__(self, period_s: float, fps: float) -> None:
        self.now_s = -period_s
        self.longest_step_s = period_s
        self._period_s = period_s
        self._fps = fps
        self._offset_s: float | None = None
        self._slot = -1

    def is_due(self, stamp_s: float | None) -> bool:
        """Move on to the next frame, and say whether it is the first of its 1/fps seconds."""
        time_s = self._time_of(stamp_s)
        self.longest_step_s = max(self.longest_step_s, time_s - self.now_s)
        self.now_s = time_s
        last_slot = self._slot
        self._slot = math.floor(time_s * self._fps + 1e-4)
        return self._slot > last_slot

    def _time_of(self, stamp_s: float | None) -> float:
        following_s = self.now_s + self._period_s
        if stamp_s is None:
            return following_s
        if self._offset_s is None or stamp_s + self._offset_s <= self.now_s - 1:  # The stamps start, or start again.
            self._offset_s = following_s - stamp_s
        return max(stamp_s + self._offset_s, self.now_s)


class Sampler:
    """Yields the frames that are due, and counts the `damaged` packets that it meets."""

    def __init__(self, stream: av.VideoStream, fps: float) -> None:
        frame_rate = float(stream.guessed_rate or stream.average_rate or 25)
        self.clock = VideoClock(1 / frame_rate, fps)
        self.damaged = 0
        self._codec = stream.codec_context
        self._tick_s = float(stream.time_base or 0)

    def _decoded(self, packet: Any) -> list[av.VideoFrame]:
        try:
            return self._codec.decode(packet)
        except av.InvalidDataError:
            self.damaged += 1
            return []

    def by_decoding_all(self, packets: Iterable[Any]) -> Timed:
        """For any video."""
        for packet in packets:
            self.damaged += packet.is_corrupt
            for frame in self._decoded(packet):
                if self.clock.is_due(frame.time):
                    yield self.clock.now_s, frame

    def by_packet_times(self, packets: Iterable[Any]) -> Timed:
        """The same frames, where each packet says when it is shown.

        A packet waits until a due frame needs it. At a keyframe, those that still wait are dropped.
        """
        due: dict[int, float] = {}
        unsent: set[int] = set()
        held: list[Any] = []

        def decode(some: Iterable[Any]) -> Timed:
            for packet in some:
                # In H.265 a "non-reference" frame may still serve a higher temporal layer.
                spare = packet is not None and packet.pts not in due and self._codec.name == "h264"
                self._codec.skip_frame = "NONREF" if spare else "DEFAULT"
                for frame in self._decoded(packet):
                    if frame.pts in due:
                        yield due.pop(frame.pts), frame

        for packet in self._placed(packets, due, unsent):
            self.damaged += packet.is_corrupt
            if held and self._starts_afresh(packet) and min(unsent, default=math.inf) >= packet.pts:
                yield from decode([None])
                self._codec.flush_buffers()
                held = []
            held.append(packet)
            if packet.pts in unsent or len(held) > _MOST_HELD:
                unsent.discard(packet.pts)
                yield from decode(held)
                held = []
        yield from decode([None])
        self.damaged = self.damaged or len(due)

    def _starts_afresh(self, packet: Any) -> bool:
        """H.264 also calls a frame a keyframe if the picture only heals after it, so there it must be an IDR unit."""
        if not packet.is_keyframe or self._codec.name != "h264":
            return bool(packet.is_keyframe)
        units = memoryview(packet)  # Each is its length in 4 bytes, and then its type in the low 5 bits of one.
        at = 0
        while at + 4 < len(units) and units[at + 4] & 31 != _IDR:
            at += 4 + int.from_bytes(units[at : at + 4])
        return at + 4 < len(units)

    def _placed(self, packets: Iterable[Any], due: dict[int, float], unsent: set[int]) -> Iterator[Any]:
        """Pass each packet on once it is known whether it, and all that is shown before it, is due."""
        waiting: deque[Any] = deque()
        stamps: list[int] = []
        first = math.inf  # What is shown before the first keyframe cannot be decoded.

        def place_earliest() -> None:
            stamp = heapq.heappop(stamps)
            if self.clock.is_due(stamp * self._tick_s):
                due[stamp] = self.clock.now_s
                unsent.add(stamp)

        for packet in packets:
            if packet.size and packet.pts is not None:
                waiting.append(packet)
                if packet.is_keyframe and first == math.inf:
                    first = packet.pts
                if packet.pts >= first and not packet.is_discard:
                    heapq.heappush(stamps, packet.pts)
            if len(stamps) > _REORDERED:
                place_earliest()
            while len(waiting) > 2 * _REORDERED:
                yield waiting.popleft()
        while stamps:
            place_earliest()
        yield from waiting
