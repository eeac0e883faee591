"""The state folder: incidents, undelivered messages and cameras in SQLite, and evidence pictures as files."""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emberwatch.core.boxes import Shares
from emberwatch.core.errors import EmberwatchError
from emberwatch.media.files import OUTPUT_MARKER
from emberwatch.watch.events import Event

SCHEMA_VERSION = 1
DATABASE, PICTURES = "state.sqlite", "evidence"
MAX_ROWS = 100_000
"""Of closed incidents, of their events, and of undelivered messages."""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS cameras (name TEXT PRIMARY KEY, status TEXT NOT NULL, saved REAL NOT NULL);
CREATE TABLE IF NOT EXISTS previews (camera TEXT PRIMARY KEY, picture BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS views (
    camera TEXT, view INTEGER, looks INTEGER, outlines BLOB, picture BLOB, PRIMARY KEY (camera, view));
CREATE TABLE IF NOT EXISTS zones (camera TEXT, view INTEGER, boxes TEXT NOT NULL, PRIMARY KEY (camera, view));
CREATE TABLE IF NOT EXISTS incidents (
    id TEXT PRIMARY KEY, camera TEXT NOT NULL, opened REAL NOT NULL, closed REAL, track TEXT NOT NULL, mark TEXT);
CREATE TABLE IF NOT EXISTS events (
    id TEXT PRIMARY KEY, incident TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE,
    record TEXT NOT NULL, regions TEXT NOT NULL, bytes INTEGER NOT NULL, mark TEXT);
CREATE INDEX IF NOT EXISTS events_by_incident ON events (incident);
CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, record TEXT NOT NULL, heartbeat_of TEXT,
    UNIQUE (receiver, heartbeat_of));
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evidence:
    """An incident as it stands after an event, with the frame as a JPEG and the regions in it."""

    track: Mapping[str, Any]
    picture: bytes
    regions: Sequence[Mapping[str, Any]]


class Store:
    """One connection, for one thread at a time. Events that are recorded wait for each of `receivers`."""

    def __init__(self, folder: Path, receivers: Sequence[str] = (), max_evidence_mb: float = float("inf")) -> None:
        self.folder, self._receivers, self._max_bytes = folder, receivers, max_evidence_mb * 1e6
        (folder / PICTURES).mkdir(parents=True, exist_ok=True)
        try:
            self.db = sqlite3.connect(folder / DATABASE, timeout=30, isolation_level=None, check_same_thread=False)
            (version,) = self.db.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise EmberwatchError(
                    f"{folder} has state format {version}, and this Emberwatch reads {SCHEMA_VERSION}"
                )
            if not version:
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.executescript(_SCHEMA)
                (folder / PICTURES / OUTPUT_MARKER).touch()
            self.db.execute("PRAGMA foreign_keys = ON")
        except sqlite3.DatabaseError as error:
            raise EmberwatchError(f"cannot open {folder / DATABASE}: {error}") from error

    def close(self) -> None:
        """Close the connection."""
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written inside is kept, or none of it."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def picture_path(self, event_id: str) -> Path:
        """Where an event's evidence picture lies, unless it has been pruned."""
        return self.folder / PICTURES / f"{event_id}.jpg"

    def record(self, events: Sequence[Event], evidence: Mapping[str, Evidence] = {}) -> None:
        """Keep the events and queue them. A camera's heartbeat replaces its last one, if that still waits."""
        for event in events:
            record = json.dumps(event.to_record())
            if shown := evidence.get(event.id):
                self._record_incident(event, record, shown)
            self.db.executemany(
                "INSERT OR REPLACE INTO outbox (receiver, record, heartbeat_of) VALUES (?, ?, ?)",
                [(name, record, event.camera if event.event == "heartbeat" else None) for name in self._receivers],
            )

    def _record_incident(self, event: Event, record: str, shown: Evidence) -> None:
        size, incident = len(shown.picture), shown.track["id"]
        try:
            self.picture_path(event.id).write_bytes(shown.picture)
        except OSError as error:  # The alert matters more than its picture.
            size = 0
            _log.error("Cannot save an evidence picture: %s", error.strerror)
        self.db.execute(
            "INSERT INTO incidents VALUES (?, ?, ?, ?, ?, NULL) "
            "ON CONFLICT (id) DO UPDATE SET closed = excluded.closed, track = excluded.track",
            (
                incident,
                event.camera,
                event.time,
                event.time if event.event == "closed" else None,
                json.dumps(shown.track),
            ),
        )
        row = (event.id, incident, record, json.dumps(shown.regions), size)
        self.db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, NULL)", row)

    def prune(self) -> None:
        """Keep within the bounds. Pictures go first if closed and unmarked, last if they opened an incident."""
        with self.transaction():
            (excess,) = self.db.execute("SELECT TOTAL(bytes) - ? FROM events", (self._max_bytes,)).fetchone()
            for event_id, size in self.db.execute(
                "SELECT e.id, bytes FROM events e JOIN incidents i ON i.id = incident WHERE bytes AND ? "
                "ORDER BY e.mark IS NOT NULL, closed IS NULL, json_extract(record, '$.event') = 'opened', e.rowid",
                (excess > 0,),
            ).fetchall():
                if excess > 0:
                    self.db.execute("UPDATE events SET bytes = 0 WHERE id = ?", (event_id,))
                    excess -= size
            for table, spare in (("incidents", "closed IS NOT NULL"), ("events", "NOT bytes"), ("outbox", "1")):
                oldest = f"SELECT rowid FROM {table} WHERE {spare} ORDER BY rowid DESC LIMIT -1 OFFSET {MAX_ROWS}"
                if count := self.db.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest})").rowcount:
                    _log.warning("The %d oldest rows of %s were over the limit, and are deleted", count, table)
            kept = {event_id for (event_id,) in self.db.execute("SELECT id FROM events WHERE bytes")}
        for path in (self.folder / PICTURES).glob("[0-9a-f]" * 15 + ".jpg"):
            if path.stem not in kept:
                path.unlink(missing_ok=True)

    def waiting(self, receiver: str, after: int = 0) -> list[tuple[int, str]]:
        """The numbers and records of the next messages for a receiver, oldest first."""
        query = "SELECT number, record FROM outbox WHERE receiver = ? AND number > ? ORDER BY number LIMIT 100"
        return self.db.execute(query, (receiver, after)).fetchall()

    def delivered(self, number: int) -> None:
        """Take a message off the queue."""
        self.db.execute("DELETE FROM outbox WHERE number = ?", (number,))

    def open_tracks(self, camera: str) -> list[dict[str, Any]]:
        """A camera's open incidents."""
        rows = self.db.execute("SELECT track FROM incidents WHERE camera = ? AND closed IS NULL", (camera,))
        return [json.loads(track) for (track,) in rows]

    def camera_status(self, camera: str) -> dict[str, Any]:
        """What `save_camera` last stored."""
        row = self.db.execute("SELECT status FROM cameras WHERE name = ?", (camera,)).fetchone()
        return json.loads(row[0]) if row else {}

    def save_camera(self, camera: str, status: Mapping[str, Any]) -> None:
        """Store a camera's status, with the time, which tells the console that the watch is alive."""
        self.db.execute("INSERT OR REPLACE INTO cameras VALUES (?, ?, ?)", (camera, json.dumps(status), time.time()))

    def keep_only(self, cameras: Sequence[str]) -> None:
        """Stop listing the cameras that are no longer watched. Their incidents, views and zones stay."""
        self.db.execute(
            "DELETE FROM cameras WHERE name NOT IN (SELECT value FROM json_each(?))", (json.dumps(cameras),)
        )

    def save_preview(self, camera: str, picture: bytes) -> None:
        """Store a camera's latest picture."""
        self.db.execute("INSERT OR REPLACE INTO previews VALUES (?, ?)", (camera, picture))

    def outlines(self, camera: str) -> list[tuple[int, bytes, int]]:
        """Each stored view's number, outlines and count of looks."""
        return self.db.execute("SELECT view, outlines, looks FROM views WHERE camera = ?", (camera,)).fetchall()

    def save_view(
        self, camera: str, view: int, outlines: bytes, looks: int, picture: bytes, known: Sequence[int]
    ) -> None:
        """Store a view, and forget those that are no longer `known`."""
        self.db.execute("INSERT OR REPLACE INTO views VALUES (?, ?, ?, ?, ?)", (camera, view, looks, outlines, picture))
        forget = "DELETE FROM views WHERE camera = ? AND view NOT IN (SELECT value FROM json_each(?))"
        self.db.execute(forget, (camera, json.dumps(known)))

    def zones(self, camera: str) -> dict[int, list[Shares]]:
        """The ignore zones that were drawn in the console, by view."""
        rows = self.db.execute("SELECT view, boxes FROM zones WHERE camera = ? AND boxes != '[]'", (camera,))
        return {view: json.loads(boxes) for view, boxes in rows}
