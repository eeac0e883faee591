"""Requests to cameras, receivers and weather servers, each with a deadline for the whole of it.

The timeouts of httpx count only silence, so a peer that sends one byte now and then could hold a request for ever.
Here every wait on the socket is cut to the time that the request has left.
"""

import logging
import ssl
import threading
import time
import urllib.request
from functools import cache
from typing import Any

import httpcore
import httpx

TIMEOUT_S = 8.0
"""The longest wait for a connection to open, or for a silent camera or broker."""
DEADLINE_S = 15.0
"""The usual time for a request, from connecting to the last byte of the answer."""
_KEEP_IDLE_S = 5.0
_WRITE_BYTES = 4096

logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each request's whole address.


def http_client(deadline_s: float = DEADLINE_S, *, proxy: httpx.Proxy | None = None) -> httpx.Client:
    """A client that takes no proxy or login from the environment, and follows no redirect.

    A request that is not over after `deadline_s` raises `httpx.TimeoutException`, and its connection is closed.
    """
    timeout = httpx.Timeout(deadline_s, connect=TIMEOUT_S)
    return httpx.Client(transport=_DeadlineTransport(deadline_s, proxy), timeout=timeout, trust_env=False)


def proxy_for(url: str) -> httpx.Proxy | None:
    """The proxy that the environment names for a server on the internet."""
    server = httpx.URL(url)
    proxies = urllib.request.getproxies()
    address = proxies.get(server.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(server.host):
        return None
    return httpx.Proxy(address if "://" in address else f"http://{address}")


def renew_deadline(response: httpx.Response, seconds: float) -> None:
    """Give a streamed response this long from now. The thread that made the request must call it."""
    response.extensions["deadline"].start(seconds)


def why_failed(error: Exception) -> str:
    """A connection's failure in our own words, since a library's may quote the address."""
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return "it timed out"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted"
    if isinstance(error, httpx.ConnectError | OSError):
        return "it cannot be reached"
    return "the connection broke"


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


class _Deadline(threading.local):
    """When the calling thread's request must be over."""

    def start(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def shorten(self, timeout_s: float | None) -> float:
        """The timeout of one wait, cut to the time that is left."""
        left_s = self._end - time.monotonic()
        if left_s <= 0:
            raise httpcore.TimeoutException("the deadline has passed")
        return left_s if timeout_s is None else min(timeout_s, left_s)


class _DeadlineStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, deadline: _Deadline) -> None:
        self._stream = stream
        self._deadline = deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._deadline.shorten(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        # In one long write, the timeout would start again each time the peer took a little.
        for start in range(0, len(buffer), _WRITE_BYTES):
            self._stream.write(buffer[start : start + _WRITE_BYTES], self._deadline.shorten(timeout))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        try:
            # Python applies a socket's timeout to the handshake as a whole.
            secured = self._stream.start_tls(ssl_context, server_hostname, self._deadline.shorten(timeout))
        except httpcore.TimeoutException:
            self.close()
            raise
        return _DeadlineStream(secured, self._deadline)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _DeadlineBackend(httpcore.SyncBackend):
    def __init__(self, deadline: _Deadline) -> None:
        self._deadline = deadline

    def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *args: Any, **options: Any
    ) -> httpcore.NetworkStream:
        stream = super().connect_tcp(host, port, self._deadline.shorten(timeout), *args, **options)
        return _DeadlineStream(stream, self._deadline)


class _DeadlineTransport(httpx.HTTPTransport):
    def __init__(self, deadline_s: float, proxy: httpx.Proxy | None) -> None:
        super().__init__(verify=_tls(), trust_env=False)
        self._deadline_s = deadline_s
        self._deadline = _Deadline()
        # httpx has no argument for the network backend of its pool.
        self._pool = httpcore.ConnectionPool(
            ssl_context=_tls(),
            proxy=httpcore.Proxy(str(proxy.url), proxy.raw_auth) if proxy else None,
            keepalive_expiry=_KEEP_IDLE_S,
            network_backend=_DeadlineBackend(self._deadline),
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self._deadline.start(self._deadline_s)
        response = super().handle_request(request)
        response.extensions["deadline"] = self._deadline
        return response
