"""Cameras on loopback that are odd, slow or unwilling."""

import io
import itertools
import json
import re
import threading
import time
from contextlib import closing
from functools import cache, partial

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from servers import http_server, jpeg, rtsp_camera, tcp_server, trickle

from emberwatch.core.errors import MediaError
from emberwatch.core.http import http_client
from emberwatch.media.pictures import full_size
from emberwatch.watch import streams
from emberwatch.watch.addresses import Address
from emberwatch.watch.logins import LoginRefusedError
from emberwatch.watch.mjpeg import MjpegSplitter
from emberwatch.watch.streams import stream_captures

PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
PLAIN = jpeg(PIXELS)
MJPEG_HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace\r\n\r\n"


def with_thumbnail():
    exif = Image.Exif().tobytes() + jpeg(PIXELS[:8, :8])
    Image.fromarray(PIXELS).save(packed := io.BytesIO(), "JPEG", exif=exif)
    return packed.getvalue()


@cache
def h264_pictures():
    packed = io.BytesIO()
    with av.open(packed, "w", format="h264") as container:
        stream = container.add_stream("libx264", rate=10, width=64, height=48, options={"tune": "zerolatency"})
        container.mux(stream.encode(av.VideoFrame.from_ndarray(PIXELS)))
        container.mux(stream.encode())
    return [re.split(b"\0?\0\0\1", packed.getvalue())[1:]]


def sizes(url, count=1):
    """The sizes of a camera's first pictures, on one connection."""
    with closing(stream_captures(Address.parse(url), 1e-6, threading.Event())) as captures:
        return [capture.decode(full_size).size_wh for capture in itertools.islice(captures, count)]


@pytest.mark.parametrize(
    ("content_type", "boundary"),
    [
        ("multipart/x-mixed-replace; boundary=edge", b"--edge"),
        ("multipart/x-mixed-replace", b"--edge"),
        ("multipart/x-mixed-replace; boundary=edge", b"edge"),
        ("multipart/x-mixed-replace; boundary=other", b"--edge"),
        ("Multipart/X-Mixed-Replace;boundary =edge", b"--edge"),
        ("video/x-motion-jpeg", None),
    ],
)
def test_mjpeg_is_read_whatever_its_boundary(content_type, boundary):
    part = with_thumbnail()
    if boundary:
        part = boundary + b"\r\nContent-Type: image/jpeg\r\n\r\n" + part + b"\r\n"
    with http_server(lambda _: (200, part * 3, {"Content-Type": content_type})) as host:
        assert sizes(f"http://{host}/", 3) == [(64, 48)] * 3


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.sampled_from([PLAIN, with_thumbnail()]), min_size=1, max_size=4),
    st.sampled_from([b"", b"\r\n", b"\0\0\0", b"--x\n\n", b"\r\n--x\r\nContent-Length: 7\r\n\r\n"]),
    st.integers(1, 3) | st.integers(4, 9000),
)
def test_the_pictures_come_out_whole_however_the_stream_is_cut(pictures, between, chunk_bytes):
    stream = between + between.join(pictures) + between
    splitter = MjpegSplitter()
    found = []
    for start in range(0, len(stream), chunk_bytes):
        found += splitter.feed(stream[start : start + chunk_bytes])
    assert found + splitter.finish() == pictures


def test_a_picture_does_not_wait_for_the_next_and_one_that_is_cut_off_is_left_out():
    splitter = MjpegSplitter()
    assert splitter.feed(b"--x\r\n\r\n" + PLAIN + b"\r\n") == [PLAIN]
    assert splitter.feed(b"--x\r\n\r\n" + PLAIN[:-500] + b"\r\n--x\r\n\r\n" + PLAIN + b"\r\n") == [PLAIN]


def test_an_endless_stream_outlives_the_deadline_of_one_picture(monkeypatch):
    def talk(connection):
        connection.recv(65536)
        connection.sendall(MJPEG_HEAD)
        for _ in range(4):
            connection.sendall(PLAIN + b"\r\n")
            assert taken.acquire(timeout=20)

    taken = threading.Semaphore(0)
    clock = [0.0]
    monkeypatch.setattr("emberwatch.core.http.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    with tcp_server(talk) as (host, _), pytest.raises(MediaError, match="the stream ended"):
        for _ in stream_captures(Address.parse(f"http://{host}/"), 1e-6, threading.Event()):
            clock[0] += 20
            taken.release()
    assert clock[0] == 80


@pytest.mark.parametrize(
    ("scheme", "talk"),
    [
        pytest.param("http", trickle(b"HTTP/1.0 200 OK\r\nServer: "), id="headers"),
        pytest.param("http", trickle(b"HTTP/1.0 200 OK\r\n\r\n" + PLAIN[:-9]), id="snapshot"),
        pytest.param("http", trickle(MJPEG_HEAD + PLAIN + b"\r\n" + PLAIN[:-9]), id="mjpeg"),
        pytest.param("rtsp", trickle(b"RTSP/1.0 200 OK\r\nServer: "), id="rtsp"),
        pytest.param("rtsps", trickle(b"\x16\x03\x03\x30\x00"), id="rtsps"),
    ],
)
def test_a_camera_that_trickles_is_hung_up_on(scheme, talk, monkeypatch):
    monkeypatch.setattr(streams, "http_client", partial(http_client, 0.5))
    monkeypatch.setattr(streams, "PICTURE_DEADLINE_S", 0.5)
    monkeypatch.setattr(streams, "TIMEOUT_S", 0.5)
    with tcp_server(talk) as (host, hung_up):
        with pytest.raises(MediaError, match="timed out"):
            sizes(f"{scheme}://{host}/", 2)
        assert hung_up.wait(20)


def test_an_rtsp_stream_that_brings_no_picture_is_hung_up_on(monkeypatch):
    monkeypatch.setattr(streams, "PICTURE_DEADLINE_S", 0.3)
    monkeypatch.setattr(streams, "TIMEOUT_S", 1)
    without_parameters = [[units[-1]] for units in h264_pictures()]
    with tcp_server(rtsp_camera(without_parameters)) as (host, hung_up):
        with pytest.raises(MediaError, match=r"no picture|timed out"):
            sizes(f"rtsp://{host}/")
        assert hung_up.wait(20)


def test_an_rtsp_camera_that_starts_to_trickle_is_hung_up_on(monkeypatch):
    def talk(connection):
        rtsp_camera(h264_pictures(), count=40)(connection)
        connection.sendall(b"$\0\x10\0")
        for _ in range(600):
            time.sleep(0.05)
            connection.sendall(b"x")

    monkeypatch.setattr(streams, "TIMEOUT_S", 1)
    with tcp_server(talk) as (host, hung_up):
        with pytest.raises(MediaError, match="timed out"):
            sizes(f"rtsp://{host}/", 99)
        assert hung_up.wait(20)


def test_rtsp_with_a_latin_1_title_is_read():
    with tcp_server(rtsp_camera(h264_pictures(), title="Caméra forêt".encode("latin-1"))) as (host, _):
        assert sizes(f"rtsp://{host}/", 2) == [(64, 48)] * 2


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("guarded", ["OPTIONS", "DESCRIBE", "SETUP", "PLAY"])
def test_rtsp_spends_one_wrong_login(guarded, status):
    def status_of(method, headers):
        if method != guarded:
            return 200
        if "Authorization" not in headers:
            return 401
        logins.append(method)
        return status

    logins = []
    with (
        tcp_server(rtsp_camera(h264_pictures(), status_of=status_of)) as (host, _),
        pytest.raises(LoginRefusedError, match=f"RTSP status {status}"),
    ):
        sizes(f"rtsp://me:wrong@{host}/")
    assert len(logins) == 1


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("good_logins", [0, 2], ids=["wrong at once", "changed later"])
@pytest.mark.parametrize(
    "challenge",
    [
        'Basic realm="cam"',
        'Digest realm="cam", nonce="n", qop="auth", stale="FALSE"',
        'Basic realm="cam", Digest realm="caméra", nonce="n"',
    ],
)
def test_http_spends_one_wrong_login(challenge, good_logins, status):
    def answer(request):
        if "Authorization" not in request.headers:
            return 401, b"Who?", {"WWW-Authenticate": challenge}
        logins.append(request.headers["Authorization"].split()[0])
        if len(logins) <= good_logins:
            return 200, PLAIN
        return status, b"", {"WWW-Authenticate": challenge}

    logins = []
    with http_server(answer) as host, pytest.raises(LoginRefusedError, match=f"HTTP status {status}"):
        sizes(f"http://me:wrong@{host}/", 5)
    assert logins == ["Digest" if "Digest" in challenge else "Basic"] * (good_logins + 1)


@pytest.mark.parametrize("says_stale", [True, False])
def test_a_nonce_that_expires_is_no_refusal(says_stale):
    def answer(request):
        nonlocal nonce
        login = request.headers.get("Authorization", "")
        is_current = f'nonce="{nonce}"' in login
        expires_early = says_stale and nonce == 1
        nonce += 1
        if is_current and not expires_early:
            return 200, PLAIN
        stale = ", stale=TRUE" if login and says_stale else ""
        return 401, b"", {"WWW-Authenticate": f'Digest realm="cam", nonce="{nonce}", qop="auth"{stale}'}

    nonce = 0
    with http_server(answer) as host:
        assert len(sizes(f"http://me:right@{host}/", 3)) == 3


def reolink_error(detail, code):
    return json.dumps([{"cmd": "Snap", "code": 1, "error": {"detail": detail, "rspCode": code}}], indent=3).encode()


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        ((401, b"", {"WWW-Authenticate": "Basic"}), LoginRefusedError, "asks for a login"),
        ((403, b""), LoginRefusedError, "HTTP status 403"),
        ((200, reolink_error("please login first", -6)), LoginRefusedError, "refused the login"),
        ((200, reolink_error("password wrong: s3cret", -502)), LoginRefusedError, "refused the login"),
        ((200, reolink_error("rcv failed", -17)), MediaError, "JSON, not a picture"),
        ((200, b"\n<!DOCTYPE html>s3cret", {"Content-Type": "image/jpeg"}), MediaError, "a web page"),
        ((200, b"Busy s3cret\r\n"), MediaError, "text, not a picture"),
        ((200, b""), MediaError, "empty"),
        ((200, b"\0\0\0 ftyp", {"Content-Type": "video/mp4"}), MediaError, "video that is not MJPEG"),
        ((302, b"", {"Location": "/s3cret"}), MediaError, "302, a redirect"),
        ((200, PLAIN * 9), MediaError, "over the limit"),
        ((200, bytes(30_000), {"Content-Type": "multipart/x-mixed-replace"}), MediaError, "over the limit"),
    ],
)
def test_an_answer_that_is_no_picture_says_what_it_is(answer, kind, message, monkeypatch):
    monkeypatch.setattr(streams, "MAX_PICTURE_BYTES", 20_000)
    requests = []
    with http_server(lambda request: requests.append(request) or answer) as host, pytest.raises(MediaError) as caught:
        sizes(f"http://{host}/snap?password=s3cret")
    assert caught.type is kind
    assert message in str(caught.value)
    assert "s3cret" not in str(caught.value)
    assert len(requests) == 1
