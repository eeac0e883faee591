"""Sending events as POST requests."""

import json
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

from emberwatch.core.http import http_client, why_failed
from emberwatch.watch.config import Webhook
from emberwatch.watch.receiver import DeliveryFault, UndeliveredError

LONGEST_RETRY_AFTER_S = 600.0
_REFUSALS = (400, 406, 409, 413, 415, 422)
"""Statuses that blame the message. Others, such as 401 and 404, blame settings that can be corrected."""


class WebhookReceiver:
    """A webhook confirms a message with a 2xx status."""

    def __init__(self, settings: Webhook) -> None:
        self._address = settings.url
        self._client = http_client()
        if settings.token:
            self._client.headers["Authorization"] = f"Bearer {settings.token.strip()}"
        elif settings.url.user:
            self._client.auth = httpx.BasicAuth(settings.url.user, settings.url.password)

    def send(self, record: str) -> None:
        """Post the record."""
        headers = {"Content-Type": "application/json", "Idempotency-Key": json.loads(record)["id"]}
        try:
            with self._client.stream("POST", self._address.url(), content=record, headers=headers) as response:
                status = response.status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UndeliveredError(why_failed(error)) from None
        if not response.is_success:
            wait_s = retry_after_s(response.headers, time.time())
            raise UndeliveredError(f"it answered with HTTP status {status}", _fault_of(status), wait_s=wait_s)

    def keep_alive(self) -> None:
        """A webhook needs no lasting connection."""

    def close(self) -> None:
        """Let go of the connection."""
        self._client.close()


def _fault_of(status: int) -> DeliveryFault:
    if status in _REFUSALS:
        return DeliveryFault.REFUSED
    if status >= 500 and status != httpx.codes.SERVICE_UNAVAILABLE:
        return DeliveryFault.FAILED
    return DeliveryFault.DOWN


def retry_after_s(headers: httpx.Headers, now: float) -> float:
    """The pause that a reply asks for, within bounds. A date is read against the reply's own clock if it has one."""
    asked = headers.get("Retry-After", "").strip()
    if asked.replace(".", "", 1).isdecimal():
        return min(float(asked), LONGEST_RETRY_AFTER_S)
    until = _http_time(asked)
    if until is None:
        return 0
    replied_at = _http_time(headers.get("Date", "")) or now
    return min(max(until - replied_at, 0), LONGEST_RETRY_AFTER_S)


def _http_time(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
