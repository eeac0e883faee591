"""What a watch reports."""

import uuid
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

IncidentStage = Literal["opened", "updated", "closed"]
_ZONES_SUSPENDED = "ignore zones are suspended in this view"


def iso(time: float) -> str:
    """Seconds since 1970 as ISO 8601, in UTC."""
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds" if time % 1 else "seconds")


def new_id() -> str:
    """A name that no other incident or message has."""
    return uuid.uuid4().hex[-15:]


@dataclass(frozen=True)
class CameraStatus:
    """What a heartbeat and the console say of a camera. `blind` is the kind of blindness."""

    status: Literal["starting", "seeing", "blind"]
    blind: str | None
    reason: str | None
    frames: int
    dropped: int
    overloaded: bool
    delay_s: float
    open_incidents: int
    view: int | None
    zones_suspended: bool


@dataclass(frozen=True)
class Event:
    """What all events have. `event` names the kind, and `time` is in seconds since 1970."""

    event: str
    camera: str
    time: float
    id: str = field(default_factory=new_id, kw_only=True)

    def to_record(self) -> dict[str, Any]:
        """The JSON record. Its `id` stays the same however often it is delivered."""
        return {"event": self.event, "camera": self.camera, "time": iso(self.time), **self._keys(), "id": self.id}

    def line(self) -> str:
        """The event in words."""
        return f"{iso(self.time)}  {self.event.upper():<9}  {self.camera}: {', '.join(self._phrases())}"

    def _keys(self) -> dict[str, Any]:
        """What this kind of event adds to the record."""
        return {}

    def _phrases(self) -> list[str]:
        """What this kind of event adds to the line."""
        return []


@dataclass(frozen=True, kw_only=True)
class IncidentEvent(Event):
    """An incident has opened, changed or closed. `box` is in the frame's pixels, and only files have a `source`."""

    event: IncidentStage
    incident: str
    labels: tuple[str, ...]
    score: float
    priority: str
    reason: str
    first_seen: float
    view: int
    zones_suspended: bool
    box: tuple[int, int, int, int]
    source: str | None = None
    time_s: float | None = None

    def _keys(self) -> dict[str, Any]:
        keys = {
            "incident": self.incident,
            "labels": list(self.labels),
            "score": self.score,
            "priority": self.priority,
            "reason": self.reason,
            "first_seen": iso(self.first_seen),
            "view": self.view,
            "zones_suspended": self.zones_suspended,
            "box": list(self.box),
        }
        if self.source:
            keys |= {"source": self.source, "time_s": self.time_s}
        return keys

    def _phrases(self) -> list[str]:
        phrases = [f"{' and '.join(self.labels)} {self.score:.2f}", f"{self.priority} priority"]
        if self.reason:
            phrases.append(self.reason)
        phrases.append(self.incident)
        if self.zones_suspended:
            phrases.append(_ZONES_SUSPENDED)
        return phrases


@dataclass(frozen=True)
class BlindEvent(Event):
    """The camera cannot see, or the reason has changed."""

    event: Literal["blind"] = field(default="blind", init=False)
    kind: str
    reason: str

    def _keys(self) -> dict[str, Any]:
        return {"kind": self.kind, "reason": self.reason}

    def _phrases(self) -> list[str]:
        return [self.reason]


@dataclass(frozen=True)
class RecoveredEvent(Event):
    """The camera sees again."""

    event: Literal["recovered"] = field(default="recovered", init=False)

    def _phrases(self) -> list[str]:
        return ["it sees again"]


@dataclass(frozen=True)
class HeartbeatEvent(Event):
    """The watch is alive, and this is how the camera is doing."""

    event: Literal["heartbeat"] = field(default="heartbeat", init=False)
    status: CameraStatus

    def _keys(self) -> dict[str, Any]:
        return asdict(self.status)

    def _phrases(self) -> list[str]:
        phrases = [self.status.reason or self.status.status]
        if self.status.zones_suspended:
            phrases.append(_ZONES_SUSPENDED)
        return phrases


@dataclass(frozen=True)
class TrialEvent(Event):
    """A message that only tries the receivers."""

    event: Literal["test"] = field(default="test", init=False)
    reason: str

    def _keys(self) -> dict[str, Any]:
        return {"reason": self.reason}

    def _phrases(self) -> list[str]:
        return [self.reason]


def trial_alert(camera: str, time: float) -> TrialEvent:
    """What `watch --check` sends."""
    return TrialEvent(camera, time, "this is a test, not a fire")
