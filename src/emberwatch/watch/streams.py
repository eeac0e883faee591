"""Cameras on a network. No error of theirs quotes an address."""

import errno
import re
import ssl
import threading
import time
from collections.abc import Iterator
from functools import partial

import av
import certifi
import httpx

from emberwatch.core.errors import MediaError
from emberwatch.core.http import TIMEOUT_S, http_client, renew_deadline, why_failed
from emberwatch.media.pictures import read_picture
from emberwatch.media.video import upright
from emberwatch.watch.addresses import Address
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, VIDEO_EVERY_S, Capture, from_video

MAX_PICTURE_BYTES = 64 << 20
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1000000"}


class LoginRefusedError(MediaError):
    """The camera refused the login. Cameras lock an account after a few such tries."""


def stream_captures(address: Address, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """Connect, and yield frames at the camera's rate until `stop`. Raises `MediaError` when the connection fails."""
    if address.scheme.startswith("rtsp"):
        return from_video(_rtsp(address, stop), every_s or VIDEO_EVERY_S)
    return _http(address, every_s, stop)


def _rtsp(address: Address, stop: threading.Event) -> Iterator[tuple[float, partial]]:  # type: ignore[type-arg]
    # Unless it is told to check, FFmpeg gives the password to whoever answers, with any certificate.
    options = _RTSP_OPTIONS | {"tls_verify": "1", "ca_file": ssl.get_default_verify_paths().cafile or certifi.where()}
    try:
        with av.open(address.url(with_login=True), options=options, timeout=TIMEOUT_S) as stream:
            if not stream.streams.video:
                raise MediaError("the stream has no video")
            for packet in stream.demux(video=0):
                if stop.is_set():
                    return
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    continue
                yield from ((time.time(), partial(upright, frame, 1)) for frame in frames)
    except av.ExitError:
        raise MediaError("the stream timed out") from None
    except av.FFmpegError as error:
        doubt = ", or its certificate is not trusted" * (address.scheme == "rtsps" and error.errno == errno.EIO)
        raise MediaError(f"the stream failed ({error.strerror}){doubt}") from None
    raise MediaError("the stream ended")


def _http(address: Address, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    try:
        with http_client() as client:
            while not stop.is_set():
                asked_at, started = time.time(), time.monotonic()
                with client.stream("GET", address.url()) as response:
                    if response.status_code == 401 and address.user and client.auth is None:
                        digest = "digest" in response.headers.get("www-authenticate", "").lower()
                        client.auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(address.user, address.password)
                        continue
                    if response.status_code != 200:
                        raise MediaError(f"it answered with HTTP status {response.status_code}")
                    parts = _pictures(response, stop)
                    if "multipart" in response.headers.get("content-type", "").lower():
                        frames = ((time.time(), partial(read_picture, part)) for part in parts)
                        yield from from_video(frames, every_s or VIDEO_EVERY_S)
                        raise MediaError("the stream ended")
                    picture = next(parts, b"")
                yield Capture(asked_at, partial(read_picture, picture))
                stop.wait((every_s or SNAPSHOT_EVERY_S) - (time.monotonic() - started))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise MediaError(why_failed(error)) from None


def _pictures(response: httpx.Response, stop: threading.Event) -> Iterator[bytes]:
    """The body, or each part of an MJPEG stream."""
    match = re.search(r'boundary="?-*([^";]+)', response.headers.get("content-type", ""), re.IGNORECASE)
    boundary, body, since = match and f"--{match[1].strip()}".encode(), bytearray(), time.monotonic()
    for chunk in response.iter_bytes():
        searched = max(len(body) - 200, 0)
        body += chunk
        while boundary and (end := body.find(boundary, searched)) >= 0:
            if (start := body.find(b"\xff\xd8", 0, end)) >= 0:
                yield bytes(body[start:end])
                since = time.monotonic()
                renew_deadline(response, 4 * TIMEOUT_S)
            del body[: end + len(boundary)]
            searched = 0
        if len(body) > MAX_PICTURE_BYTES:
            raise MediaError(f"a picture is over the limit of {MAX_PICTURE_BYTES >> 20} MB")
        if stop.is_set() or time.monotonic() - since > 4 * TIMEOUT_S:
            raise MediaError("it timed out")
    if not boundary:
        yield bytes(body)
