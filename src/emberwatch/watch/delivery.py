"""Delivering events at least once. Each receiver has its own thread and queue, so a dead one delays nothing."""

import json
import logging
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from typing import Protocol

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from emberwatch.core.http import TIMEOUT_S, http_client, why_failed
from emberwatch.watch.config import Config, Mqtt, Webhook
from emberwatch.watch.store import Store

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 15.0
_log = logging.getLogger(__name__)


class UndeliveredError(Exception):
    """If `refused`, the receiver is up but does not take this message, and may still take the next."""

    def __init__(self, reason: str, *, refused: bool = False) -> None:
        super().__init__(reason)
        self.refused = refused


class Receiver(Protocol):
    """Something that takes events."""

    def send(self, record: str) -> None:
        """Return once the receiver has confirmed the JSON record, or raise `UndeliveredError`."""

    def close(self) -> None:
        """Let go of the connection."""


class _WebhookReceiver:
    def __init__(self, settings: Webhook) -> None:
        self._address, self._client = settings.url, http_client()
        if settings.token:
            self._client.headers["Authorization"] = f"Bearer {settings.token.strip()}"
        elif settings.url.user:
            self._client.auth = httpx.BasicAuth(settings.url.user, settings.url.password)

    def send(self, record: str) -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": json.loads(record)["id"]}
        try:
            with self._client.stream("POST", self._address.url(), content=record, headers=headers) as response:
                status = response.status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UndeliveredError(why_failed(error)) from None
        if not response.is_success:
            raise UndeliveredError(f"it answered with HTTP status {status}", refused=status in (400, 413, 422, 500))

    def close(self) -> None:
        self._client.close()


class _MqttReceiver:
    """`TOPIC/status` is retained, and the broker itself sets it to `offline` if the watch dies."""

    def __init__(self, settings: Mqtt) -> None:
        self._settings = settings
        self._client: Client | None = None

    def send(self, record: str) -> None:
        try:
            self._client = self._client or self._connect()
            self._publish(json.loads(record)["event"], record)
        except (OSError, RuntimeError, ValueError) as error:
            self.close()
            reason = why_failed(error) if isinstance(error, OSError) else "it refused the login, or hung up"
            raise UndeliveredError(reason) from None

    def _connect(self) -> Client:
        address, client = self._settings.url, Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if address.user:
            client.username_pw_set(address.user, address.password)
        if secure := address.scheme == "mqtts":
            client.tls_set()
        client.will_set(status := f"{self._settings.topic}/status", "offline", qos=1, retain=True)
        client.connect(address.host.strip("[]"), address.port or (8883 if secure else 1883), keepalive=30)
        client.loop_start()
        client.publish(status, "online", qos=1, retain=True)
        return client

    def _publish(self, topic: str, payload: str) -> None:
        assert self._client is not None
        message = self._client.publish(f"{self._settings.topic}/{topic}", payload, qos=1)
        message.wait_for_publish(TIMEOUT_S)
        if not message.is_published():
            raise RuntimeError

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.publish(f"{self._settings.topic}/status", "offline", retain=True)
            client.disconnect()
            client.loop_stop()


def receivers_of(config: Config) -> dict[str, Receiver]:
    """Receivers are named by their place in the file, so messages still wait for one whose address is corrected."""
    found: dict[str, Receiver] = {f"webhook {n}": _WebhookReceiver(one) for n, one in enumerate(config.webhook, 1)}
    return found | ({"mqtt": _MqttReceiver(config.mqtt)} if config.mqtt else {})


def deliver(folder: Path, name: str, receiver: Receiver, stop: threading.Event) -> None:
    """Empty a receiver's queue again and again, and once more after `stop`."""
    wait_s, trouble, stopping = _FIRST_WAIT_S, None, False
    with closing(Store(folder)) as store, closing(receiver):
        while True:
            before = trouble
            try:
                trouble = _send_waiting(store, name, receiver)
            except sqlite3.OperationalError as error:
                trouble = UndeliveredError(f"the state cannot be used ({error})")
            if trouble and not before:
                _log.warning("Messages for %s are kept, to be sent later: %s", name, trouble)
            elif before and not trouble:
                _log.info("Messages reach %s again", name)
            if stopping:
                return
            # A refused message must not slow the alerts behind it.
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S / (5 if trouble.refused else 1)) if trouble else _FIRST_WAIT_S / 2
            stopping = stop.wait(wait_s)


def _send_waiting(store: Store, name: str, receiver: Receiver) -> UndeliveredError | None:
    number, trouble = 0, None
    while messages := store.waiting(name, number):
        for number, record in messages:
            try:
                receiver.send(record)
                store.delivered(number)
            except UndeliveredError as error:
                trouble = error
                if not error.refused:
                    return trouble
    return trouble
