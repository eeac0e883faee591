"""Cutting an MJPEG stream into its pictures."""

import re

import av

_PICTURE_START = b"\xff\xd8\xff"
_PICTURE_END = b"\xff\xd9"
_TEXT_AFTER_PICTURE = re.compile(_PICTURE_END + rb"(\r?\n|--)[\r\n -~]*\Z")
_TAIL_BYTES = 512


class MjpegSplitter:
    """Cameras state and write their boundaries in many wrong ways, so FFmpeg's parser follows the JPEGs themselves.

    It steps over each segment by its length, and thus over a thumbnail in the EXIF data.
    """

    def __init__(self) -> None:
        self._parser = av.CodecContext.create("mjpeg", "r")
        self._tail = b""
        self.waiting_bytes = 0
        """How much has come since the last picture."""

    def feed(self, chunk: bytes) -> list[bytes]:
        """The pictures that these bytes complete."""
        self.waiting_bytes += len(chunk)
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        pictures = self._parse(chunk) if chunk else []
        # The parser holds a picture back until the next one starts, which on a slow camera takes many seconds.
        if _TEXT_AFTER_PICTURE.search(self._tail):
            pictures += self.finish()
        return pictures

    def finish(self) -> list[bytes]:
        """The picture that is held back, if it is whole."""
        pictures = self._parse(None)
        self._parser = av.CodecContext.create("mjpeg", "r")
        self._tail = b""
        return pictures

    def _parse(self, chunk: bytes | None) -> list[bytes]:
        pictures = []
        for packet in self._parser.parse(chunk):
            # A packet includes the boundaries and headers around its picture.
            part = bytes(packet)
            start = part.find(_PICTURE_START)
            end = part.rfind(_PICTURE_END)
            if 0 <= start < end:
                pictures.append(part[start : end + len(_PICTURE_END)])
                self.waiting_bytes = 0
        return pictures
