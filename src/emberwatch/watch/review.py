"""Reading the state as an operator sees it, and writing the operator's marks."""

import json
import sqlite3
import time
from functools import cached_property
from typing import Any, cast

from emberwatch.watch.database import open_for_review
from emberwatch.watch.events import iso
from emberwatch.watch.outbox import QueuedMessage
from emberwatch.watch.retention import write_corrections
from emberwatch.watch.store import Store
from emberwatch.watch.summaries import (
    CameraSummary,
    GivenUpAlert,
    IncidentHistory,
    IncidentSummary,
    Mark,
    StoredEvent,
    ViewSummary,
)
from emberwatch.watch.trouble import flagged_trouble, is_fresh

_BUSY_TIMEOUT_S = 5.0
_INCIDENTS = """
SELECT id, camera, opened, closed, track, mark,
    (SELECT id FROM events WHERE incident = incidents.id AND bytes AND regions != '[]' ORDER BY rowid DESC LIMIT 1)
FROM incidents
"""
_RECEIVER_NAME = "COALESCE(CASE WHEN removed THEN 'former ' || name ELSE name END, receiver)"


class Review(Store):
    """A store, as the console uses it."""

    def cameras(self) -> list[CameraSummary]:
        """Each camera's status. One that no running watch has stored lately is `unwatched`, whatever it last saw."""
        rows = self.db.execute("SELECT name, status, saved FROM cameras ORDER BY name").fetchall()
        return [self._camera(name, json.loads(status), saved) for name, status, saved in rows]

    def _camera(self, name: str, status: dict[str, Any], saved: float) -> CameraSummary:
        fixed_zones = status.pop("fixed_zones")
        frame_time = status.pop("frame_time")
        status.pop("memory", None)  # Only a restart needs it.
        starting_since = status.pop("starting_since", saved)
        if not is_fresh(saved):
            status["status"] = "unwatched"
            status["reason"] = "no running watch reports on this camera"
            if flagged_trouble(self.folder):
                status["reason"] = "the watch is running, but cannot store what this camera sees"
        elif status["status"] == "starting":
            status["starting_for_s"] = round(saved - starting_since, 1)
        status["last_frame"] = iso(frame_time) if frame_time else None
        return cast(CameraSummary, {"name": name, **status, "views": self._views(name, fixed_zones)})

    def _views(self, camera: str, fixed_zones: list[dict[str, Any]]) -> list[ViewSummary]:
        drawn = self.zones(camera)
        views = []
        for (view,) in self.db.execute("SELECT view FROM views WHERE camera = ? ORDER BY view", (camera,)):
            fixed = [zone["box"] for zone in fixed_zones if zone["view"] == view]
            views.append(ViewSummary(view=view, zones=drawn.get(view, []), fixed_zones=fixed))
        return views

    def camera_picture(self, camera: str, view: int | None = None) -> bytes | None:
        """The JPEG of a camera's latest frame, or of one of its views."""
        if view is None:
            found = self.db.execute("SELECT picture FROM previews WHERE camera = ?", (camera,))
        else:
            found = self.db.execute("SELECT picture FROM views WHERE camera = ? AND view = ?", (camera, view))
        row = found.fetchone()
        return row[0] if row else None

    def incidents(self, limit: int = 100, offset: int = 0) -> list[IncidentSummary]:
        """The open ones, and then the closed, newest first."""
        query = f"{_INCIDENTS} ORDER BY closed IS NOT NULL, opened DESC LIMIT ? OFFSET ?"
        return [_summary(*row) for row in self.db.execute(query, (limit, offset))]

    def incident(self, incident_id: str) -> IncidentHistory | None:
        """One incident, with its events and the regions in their pictures."""
        row = self.db.execute(f"{_INCIDENTS} WHERE id = ?", (incident_id,)).fetchone()
        if not row:
            return None
        events: list[StoredEvent] = []
        query = "SELECT record, regions, bytes FROM events WHERE incident = ? ORDER BY rowid"
        for record, regions, size in self.db.execute(query, (incident_id,)):
            events.append(json.loads(record) | {"regions": json.loads(regions), "has_picture": bool(size)})
        return {**_summary(*row), "events": events}

    def mark(self, incident_id: str, mark: Mark | None) -> None:
        """Mark an incident's pictures so far; those still to come may show something else."""
        with self.transaction():
            self.db.execute("UPDATE incidents SET mark = ? WHERE id = ?", (mark, incident_id))
            self.db.execute("UPDATE events SET mark = ? WHERE incident = ?", (mark, incident_id))
            write_corrections(self.db, self.folder)

    def undelivered(self) -> dict[str, int]:
        """How many alerts wait for each receiver, by its name."""
        return self._count_by_receiver("outbox", "heartbeat_of IS NULL")

    def given_up_lately(self) -> dict[str, int]:
        """How many alerts were given up in the last day, for each receiver."""
        return self._count_by_receiver("given_up", "time > ?", time.time() - 86400)

    def given_up(self, limit: int = 100, offset: int = 0) -> list[GivenUpAlert]:
        """The alerts that were given up, newest first."""
        query = (
            f"SELECT {_RECEIVER_NAME}, record, reason, time FROM given_up LEFT JOIN receivers ON key = receiver "
            "ORDER BY given_up.rowid DESC LIMIT ? OFFSET ?"
        )
        return [_given_up(*row) for row in self.db.execute(query, (limit, offset))]

    def _count_by_receiver(self, table: str, condition: str, *values: object) -> dict[str, int]:
        query = (
            f"SELECT {_RECEIVER_NAME}, COUNT(*) FROM {table} LEFT JOIN receivers ON key = receiver "
            f"WHERE {condition} GROUP BY 1"
        )
        return dict(self.db.execute(query, values))


class ServedReview(Review):
    """A review that creates nothing: a folder that no watch has used reads as empty."""

    @cached_property
    def db(self) -> sqlite3.Connection:
        """The connection, which gives up on a lock sooner than a browser gives up on a request."""
        return open_for_review(self.folder, timeout_s=_BUSY_TIMEOUT_S)


def _summary(
    incident_id: str,
    camera: str,
    opened: float,
    closed: float | None,
    track: str,
    mark: Mark | None,
    picture: str | None,
) -> IncidentSummary:
    fields = json.loads(track)
    return IncidentSummary(
        id=incident_id,
        camera=camera,
        opened=iso(opened),
        last_seen=iso(fields["last_seen"]),
        closed=iso(closed) if closed else None,
        labels=fields["labels"],
        score=fields["score"],
        priority=fields["priority"],
        view=fields["view"],
        mark=mark,
        picture=picture,
    )


def _given_up(receiver: str, record: str, reason: str, given_up: float) -> GivenUpAlert:
    message = QueuedMessage.of(record)
    return GivenUpAlert(
        receiver=receiver,
        event=message.event,
        camera=message.camera,
        id=message.id,
        incident=message.incident,
        reason=reason,
        given_up=iso(given_up),
    )
