import ssl
import time

import httpx
import pytest
import trustme
from servers import http_server, tcp_server, trickle

from emberwatch.core import http
from emberwatch.core.http import http_client, renew_deadline, why_failed


@pytest.mark.parametrize(
    ("scheme", "talk"),
    [
        pytest.param("http", trickle(b"HTTP/1.1 200 OK\r\nServer: "), id="headers"),
        pytest.param("http", trickle(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"), id="body"),
        pytest.param("http", trickle(b"", b"HTTP/1.1 102 Processing\r\n\r\n"), id="interim answers"),
        pytest.param("https", trickle(b"\x16\x03\x03\x30\x00"), id="handshake"),
    ],
)
def test_a_peer_that_trickles_is_hung_up_on(scheme, talk):
    with tcp_server(talk) as (host, hung_up), http_client(0.5) as client:
        with pytest.raises(httpx.TimeoutException) as caught:
            client.post(f"{scheme}://{host}/", content=b"{}")
        assert why_failed(caught.value) == "it timed out"
        assert hung_up.wait(20)


def test_the_deadline_holds_inside_tls(monkeypatch):
    authority = trustme.CA()
    server_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(server_tls)
    client_tls = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    monkeypatch.setattr(http, "_tls", lambda: client_tls)

    def talk(connection):
        with server_tls.wrap_socket(connection, server_side=True) as secured:
            trickle(b"HTTP/1.1 200 OK\r\nServer: ")(secured)

    with tcp_server(talk) as (host, hung_up), http_client(1) as client:
        with pytest.raises(httpx.TimeoutException):
            client.get(f"https://{host}/")
        assert hung_up.wait(20)


def test_a_peer_that_reads_slowly_is_given_up_on():
    def talk(connection):
        for _ in range(60):
            connection.recv(1 << 20)
            time.sleep(0.05)

    with tcp_server(talk) as (host, _), http_client(0.5) as client, pytest.raises(httpx.TimeoutException):
        client.post(f"http://{host}/", content=bytes(80 << 20))


def test_each_request_has_its_own_deadline_and_a_stream_can_renew_it(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(http, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    body = bytes(1 << 20)
    with http_server(lambda _: (200, body)) as host, http_client(60) as client:
        with client.stream("GET", f"http://{host}/") as response:
            clock[0] += 61
            with pytest.raises(httpx.TimeoutException):
                response.read()
        with client.stream("GET", f"http://{host}/") as response:
            clock[0] += 61
            renew_deadline(response, 60)
            assert response.read() == body
