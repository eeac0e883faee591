"""Cameras on a network, by RTSP, MJPEG or snapshots. No error of theirs quotes an address or an answer."""

import errno
import re
import ssl
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial

import av
import certifi
import httpx

from emberwatch.core.errors import MediaError
from emberwatch.core.http import TIMEOUT_S, http_client, renew_deadline, why_failed
from emberwatch.media.pictures import Decoder, read_picture
from emberwatch.media.video import upright
from emberwatch.watch.addresses import Address
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, VIDEO_EVERY_S, Capture, from_video
from emberwatch.watch.logins import LoginRefusedError, get_with_login, refusal, tells_of_refusal
from emberwatch.watch.mjpeg import MjpegSplitter

MAX_PICTURE_BYTES = 64 << 20
PICTURE_DEADLINE_S = 32.0
"""The time that a camera has for each picture, once it has answered. A tower's link may be slow."""
_KEY_FRAME_WAIT_S = 10.0
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1000000"}
_MJPEG_TYPE = re.compile(r"multipart|m(otion-?)?jpe?g", re.IGNORECASE)
_TEXT = re.compile(rb"[\t\r\n -~]+")


def stream_captures(address: Address, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """Connect, and yield frames at the camera's rate until `stop`.

    Raises `MediaError` when the connection fails, and `LoginRefusedError` after a single wrong login.
    """
    if address.scheme.startswith("rtsp"):
        return from_video(_rtsp_frames(address, stop), every_s or VIDEO_EVERY_S)
    return _http_captures(address, every_s, stop)


def _rtsp_frames(address: Address, stop: threading.Event) -> Iterator[tuple[float, Decoder]]:
    waiting_since = time.monotonic()
    has_started = False
    with closing(_rtsp_packets(address)) as packets:
        for packet in packets:
            if stop.is_set():
                return
            try:
                frames = packet.decode()
            except av.FFmpegError:  # The next key frame mends it.
                frames = []
            if packet.is_keyframe:
                has_started = True
            # Before the first key frame, some decoders give grey pictures. Some streams never mark one.
            if not has_started and time.monotonic() - waiting_since < _KEY_FRAME_WAIT_S:
                continue
            for frame in frames:
                has_started = True
                yield time.time(), partial(upright, frame, 1)
                waiting_since = time.monotonic()
            if time.monotonic() - waiting_since > PICTURE_DEADLINE_S:
                raise MediaError("the stream brings no picture that can be decoded")


def _rtsp_packets(address: Address) -> Generator["av.Packet[av.VideoStream]"]:
    # Unless it is told to check, FFmpeg gives the password to whoever answers, with any certificate.
    authorities = ssl.get_default_verify_paths().cafile or certifi.where()
    options = _RTSP_OPTIONS | {"tls_verify": "1", "ca_file": authorities}
    heard_at = time.monotonic()
    try:
        # PyAV's timeout is a deadline, for the whole of the opening and then for each packet.
        with av.open(address.url(with_login=True), options=options, timeout=TIMEOUT_S) as container:
            if not container.streams.video:
                raise MediaError("the stream has no video")
            for packet in container.demux(video=0):
                yield packet
                if packet.size:  # An empty packet marks the end.
                    heard_at = time.monotonic()
        reason = "the stream ended"
    except av.HTTPUnauthorizedError:
        raise refusal(address, "RTSP", 401) from None
    except av.HTTPForbiddenError:
        raise refusal(address, "RTSP", 403) from None
    except av.FFmpegError as error:
        reason = f"the stream failed ({error.strerror})"
        if address.scheme == "rtsps" and error.errno == errno.EIO:
            reason += ", or its certificate is not trusted"
    # FFmpeg reports a reply that the deadline cut short as bad data, or as the end of the stream.
    if time.monotonic() - heard_at >= TIMEOUT_S:
        reason = "the stream timed out"
    raise MediaError(reason)


def _http_captures(address: Address, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    try:
        with http_client() as client:
            while not stop.is_set():
                asked_at = time.time()
                next_at = time.monotonic() + (every_s or SNAPSHOT_EVERY_S)
                with closing(get_with_login(client, address)) as response:
                    _check_status(response)
                    renew_deadline(response, PICTURE_DEADLINE_S)
                    if _MJPEG_TYPE.search(response.headers.get("content-type", "")):
                        yield from from_video(_mjpeg_frames(response, stop), every_s or VIDEO_EVERY_S)
                        return
                    picture = _snapshot(response, stop)
                if picture is None:
                    return
                yield Capture(asked_at, partial(read_picture, picture))
                stop.wait(next_at - time.monotonic())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise MediaError(why_failed(error)) from None


def _check_status(response: httpx.Response) -> None:
    if response.status_code == 200:
        return
    reason = f"it answered with HTTP status {response.status_code}"
    if response.has_redirect_location:
        reason += ", a redirect; give the address that it leads to"
    raise MediaError(reason)


def _mjpeg_frames(response: httpx.Response, stop: threading.Event) -> Iterator[tuple[float, Decoder]]:
    splitter = MjpegSplitter()
    for chunk in response.iter_bytes():
        if stop.is_set():
            return
        for picture in splitter.feed(chunk):
            yield time.time(), partial(read_picture, picture)
            renew_deadline(response, PICTURE_DEADLINE_S)
        _check_length(splitter.waiting_bytes)
    for picture in splitter.finish():
        yield time.time(), partial(read_picture, picture)
    raise MediaError("the stream ended")


def _snapshot(response: httpx.Response, stop: threading.Event) -> bytes | None:
    """The picture in the answer, or None on `stop`."""
    if response.headers.get("content-type", "").lower().startswith("video/"):
        raise MediaError("it answered with video that is not MJPEG; give the camera's rtsp:// address")
    body = bytearray()
    for chunk in response.iter_bytes():
        if stop.is_set():
            return None
        body += chunk
        _check_length(len(body))
    picture = bytes(body)
    _refuse_text(picture)
    return picture


def _check_length(picture_bytes: int) -> None:
    if picture_bytes > MAX_PICTURE_BYTES:
        raise MediaError(f"a picture is over the limit of {MAX_PICTURE_BYTES >> 20} MB")


def _refuse_text(body: bytes) -> None:
    """Say what an answer is if it is no picture. Its content decides, since cameras often state the wrong type."""
    start = body[:4096].removeprefix(b"\xef\xbb\xbf").strip()
    if not start:
        raise MediaError("its answer is empty")
    if start.startswith((b"[", b"{")):
        if tells_of_refusal(start):
            raise LoginRefusedError("it refused the login (its answer is a JSON error)")
        raise MediaError("it answered with JSON, not a picture")
    if start.startswith(b"<"):
        raise MediaError("it answered with a web page or XML, not a picture; give its snapshot or stream address")
    if _TEXT.fullmatch(start):
        raise MediaError("it answered with text, not a picture")
