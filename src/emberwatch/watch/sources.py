"""Live sources. Each yields captures until its connection fails, and no error of theirs quotes an address."""

import errno
import logging
import re
import ssl
import threading
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import av
import certifi
import httpx

from emberwatch.core.errors import MediaError
from emberwatch.core.results import Failure
from emberwatch.media.files import PICTURE_SUFFIXES, walk
from emberwatch.media.pictures import is_still, read_picture
from emberwatch.media.video import upright
from emberwatch.watch.addresses import Address
from emberwatch.watch.captures import SNAPSHOT_EVERY_S, VIDEO_EVERY_S, Capture, from_file, from_video, recorded

TIMEOUT_S = 8.0
MAX_PICTURE_BYTES = 64 << 20
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1000000"}
logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each request's whole address.


def captures_of(source: Address | Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """Connect, and yield frames at the camera's rate. Raises `MediaError`; ends only with a file, or on `stop`."""
    if isinstance(source, Path):
        return _folder(source, every_s, stop) if source.is_dir() else _played(source, every_s, stop)
    if source.scheme.startswith("rtsp"):
        return from_video(_rtsp(source, stop), every_s or VIDEO_EVERY_S)
    return _http(source, every_s, stop)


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


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def http_client() -> httpx.Client:
    """A client that takes no proxy or login from the environment, and follows no redirect."""
    return httpx.Client(verify=_tls(), timeout=TIMEOUT_S, trust_env=False)


def why_failed(error: Exception) -> str:
    """A connection's failure in our own words, since a library's may quote the address."""
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return "it timed out"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted"
    return "it cannot be reached" if isinstance(error, httpx.ConnectError | OSError) else "the connection broke"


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
            del body[: end + len(boundary)]
            searched = 0
        if len(body) > MAX_PICTURE_BYTES:
            raise MediaError(f"a picture is over the limit of {MAX_PICTURE_BYTES >> 20} MB")
        if stop.is_set() or time.monotonic() - since > 4 * TIMEOUT_S:
            raise MediaError("it timed out")
    if not boundary:
        yield bytes(body)


def _played(video: Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """A file at the pace of a live camera."""
    if is_still(video):  # A camera may overwrite one picture again and again.
        while not stop.is_set():
            yield Capture(time.time(), partial(read_picture, video.read_bytes()))
            stop.wait(every_s or SNAPSHOT_EVERY_S)
    offset = None
    for capture in recorded(video, every_s):
        if isinstance(capture, Failure):
            raise MediaError(capture.error)
        offset = offset or time.time() - capture.time
        if stop.wait(capture.time + offset - time.time()):
            return
        yield Capture(capture.time + offset, capture.decode, capture.burst)


def _folder(folder: Path, every_s: float | None, stop: threading.Event) -> Iterator[Capture]:
    """The newest picture, and then each new or changed one, once it has stopped growing."""
    before, done = _listing(folder), None
    while not stop.wait(min(every_s or 0.5, 0.5) + len(before) / 10_000):
        if not folder.is_dir():
            raise MediaError("the folder is gone")
        now = _listing(folder)
        if done is None:
            done = dict(sorted(before.items(), key=lambda entry: entry[1])[:-1])
        for path, stamp in now.items():
            if stamp == before.get(path) != done.get(path):
                done[path] = stamp
                try:
                    yield from_file(path)
                except MediaError as error:
                    logging.getLogger(__name__).warning("Cannot read %r: %s", str(path), error)
        before, done = now, {path: stamp for path, stamp in done.items() if path in now}


def _listing(folder: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in walk(folder, PICTURE_SUFFIXES):
        try:
            stamps[path] = ((status := path.stat()).st_mtime_ns, status.st_size)
        except OSError:  # Cameras delete their old pictures.
            continue
    return stamps
