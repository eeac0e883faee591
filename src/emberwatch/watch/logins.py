"""Logging in to a camera with a single try, and knowing a refusal."""

import re
from contextlib import closing

import httpx

from emberwatch.core.errors import MediaError
from emberwatch.core.http import TIMEOUT_S
from emberwatch.watch.addresses import Address

_DIGEST = re.compile(r"(?:^|,)\s*(digest\s.*)", re.IGNORECASE)
_STALE = re.compile(r'\bstale\s*=\s*"?true', re.IGNORECASE)
_ABOUT_LOGIN = re.compile(rb'log ?in|password|auth|user|token|\blocked|"rspCode"\s*:\s*-[67]\b', re.IGNORECASE)


class LoginRefusedError(MediaError):
    """The camera refused the login. Cameras lock an account after a few such tries."""


def refusal(address: Address, protocol: str, status: int) -> LoginRefusedError:
    """The error for a status of 401 or 403."""
    if status == 401 and not address.user:
        return LoginRefusedError(f"it asks for a login ({protocol} status 401); put user:password@ before its host")
    return LoginRefusedError(f"it refused the login ({protocol} status {status})")


def tells_of_refusal(json_text: bytes) -> bool:
    """Whether JSON that came with status 200 is an error about the login, as Reolink's cameras send.

    They report passing faults in the same form, and those must not keep a camera waiting as a refusal does.
    """
    _, _, error = json_text.partition(b'"error"')
    return bool(_ABOUT_LOGIN.search(error))


def get_with_login(client: httpx.Client, address: Address) -> httpx.Response:
    """The camera's answer, with its body still to be read. The login is sent only if the camera asks for it.

    Each call answers a new challenge. Many cameras do not say when a nonce has expired, so with an old one a 401
    could be told from a refusal only by spending a second login.
    """
    response = client.send(_request(client, address), stream=True)
    if response.status_code == 401 and address.user:
        response = _answer_challenge(client, address, response)
        if response.status_code == 401 and _STALE.search(_digest_challenge(response)):
            response = _answer_challenge(client, address, response)
    if response.status_code in (401, 403):
        response.close()
        raise refusal(address, "HTTP", response.status_code)
    return response


def _request(client: httpx.Client, address: Address) -> httpx.Request:
    return client.build_request("GET", address.url(), timeout=TIMEOUT_S)


def _answer_challenge(client: httpx.Client, address: Address, response: httpx.Response) -> httpx.Response:
    with closing(response):
        # A connection is kept only if its answer is read to the end, and a nonce may hold for one connection alone.
        if "content-length" in response.headers or "transfer-encoding" in response.headers:
            for _ in response.iter_raw():
                pass
    request = _request(client, address)
    challenge = _digest_challenge(response)
    if challenge:
        return client.send(_with_digest(request, address, challenge), stream=True)
    return client.send(request, auth=(address.user, address.password), stream=True)


def _digest_challenge(response: httpx.Response) -> str:
    """The first offer of a digest login, or "" if there is none."""
    for header in response.headers.get_list("www-authenticate"):
        match = _DIGEST.search(header)
        if match:
            return match[1]
    return ""


def _with_digest(request: httpx.Request, address: Address, challenge: str) -> httpx.Request:
    """Step through httpx's digest login by hand, since left to itself it would ask for another challenge first."""
    steps = httpx.DigestAuth(address.user, address.password).auth_flow(request)
    next(steps)
    try:
        return steps.send(httpx.Response(401, headers={b"www-authenticate": challenge.encode()}, request=request))
    except (httpx.ProtocolError, KeyError, ValueError, NotImplementedError, StopIteration):
        raise MediaError("it asks for a kind of digest login that Emberwatch does not know") from None
