"""Requests to cameras, receivers and weather servers."""

import logging
import ssl
from functools import cache

import httpx

TIMEOUT_S = 8.0
logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each request's whole address.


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
