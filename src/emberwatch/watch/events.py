"""What a watch reports."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any


def iso(time: float) -> str:
    """Seconds since 1970 as ISO 8601, in UTC."""
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds" if time % 1 else "seconds")


def new_id() -> str:
    """A name that no other incident or message has."""
    return uuid.uuid4().hex[-15:]


@dataclass(frozen=True)
class Event:
    """`event` is opened, updated, closed, blind, recovered, heartbeat or test. `time` is in seconds since 1970."""

    event: str
    camera: str
    time: float
    details: Mapping[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=new_id)

    def to_record(self) -> dict[str, Any]:
        """The JSON record. Its `id` stays the same however often it is delivered."""
        return {"event": self.event, "camera": self.camera, "time": iso(self.time), **self.details, "id": self.id}

    def line(self) -> str:
        """The event in words."""
        details = self.details
        words = [details.get("reason") or details.get("status") or ""]
        if "incident" in details:
            found = " and ".join(details["labels"])
            words = [f"{found} {details['score']:.2f}", f"{details['priority']} priority", *words, details["incident"]]
        words += ["ignore zones are suspended in this view"] if details.get("zones_suspended") else []
        return f"{iso(self.time)}  {self.event.upper():<9}  {self.camera}: {', '.join(filter(None, words))}"


def trial_alert(camera: str, time: float) -> Event:
    """What `watch --check` sends."""
    return Event("test", camera, time, {"reason": "this is a test, not a fire"})
