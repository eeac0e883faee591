"""Writing annotated frames as an MP4 that keeps their times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

_MILLISECOND = Fraction(1, 1000)


class Film:
    """An H.264 file in the making. Its size is that of the first frame. After an `OSError` it is closed."""

    def __init__(self, path: Path, first: Image.Image, fps: float) -> None:
        self.path = path
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        rate = Fraction(min(max(fps, 0.01), 60)).limit_denominator(1000)
        self._stream = self._container.add_stream("h264", rate, {"preset": "veryfast", "bf": "0"})
        self._stream.time_base = _MILLISECOND
        codec = self._stream.codec_context
        codec.time_base = _MILLISECOND
        codec.width, codec.height = (max(side - side % 2, 2) for side in first.size)  # H.264 needs even sides.
        self._last_ms = -1

    def add(self, image: Image.Image, time_s: float) -> None:
        """Show the image from `time_s` until the next one."""
        self._last_ms = max(round(time_s * 1000), self._last_ms + 1)
        frame = av.VideoFrame.from_image(image)
        frame.pts = self._last_ms
        frame.time_base = _MILLISECOND
        with self._closed_on_error():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finish the file."""
        with self._closed_on_error():
            self._container.mux(self._stream.encode())
            self._container.close()

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            with suppress(av.FFmpegError):
                self._container.close()
            raise OSError(error.errno, error.strerror) from error
