"""Reading the state as an operator sees it, and writing the operator's marks and zones."""

import json
import time
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from emberwatch.core.boxes import Shares
from emberwatch.core.errors import MediaError
from emberwatch.core.labels import AT_RISK, FIRE
from emberwatch.core.spreadsheet import csv_line
from emberwatch.data.manifest import CORNERS
from emberwatch.media.pictures import opened
from emberwatch.watch.events import iso
from emberwatch.watch.store import Store

Mark = Literal["fire", "other_smoke", "false_alarm"]
CORRECTIONS = "corrections.csv"
STALE_AFTER_S = 20.0
_INCIDENTS = """
SELECT id, camera, opened, closed, track, mark,
    (SELECT id FROM events WHERE incident = incidents.id AND bytes AND regions != '[]' ORDER BY rowid DESC LIMIT 1)
FROM incidents
"""


class Review(Store):
    """A store, as the console uses it."""

    def cameras(self) -> list[dict[str, Any]]:
        """Each camera's status. One that no running watch has stored lately is `unwatched`, whatever it last saw."""
        found = []
        for name, status, saved in self.db.execute("SELECT * FROM cameras ORDER BY name").fetchall():
            camera, zones = json.loads(status), self.zones(name)
            fixed, seen = camera.pop("fixed_zones"), camera.pop("frame_time")
            if abs(time.time() - saved) > STALE_AFTER_S:
                camera |= {"status": "unwatched", "reason": "no running watch reports on this camera"}
            views = [
                {
                    "view": view,
                    "zones": zones.get(view, []),
                    "fixed_zones": [z["box"] for z in fixed if z["view"] == view],
                }
                for (view,) in self.db.execute("SELECT view FROM views WHERE camera = ? ORDER BY view", (name,))
            ]
            found.append({"name": name, **camera, "last_frame": iso(seen) if seen else None, "views": views})
        return found

    def camera_picture(self, camera: str, view: int | None = None) -> bytes | None:
        """The JPEG of a camera's latest frame, or of one of its views."""
        table = "previews WHERE ? IS NULL" if view is None else "views WHERE view = ?"
        row = self.db.execute(f"SELECT picture FROM {table} AND camera = ?", (view, camera)).fetchone()
        return row[0] if row else None

    def set_zones(self, camera: str, view: int, boxes: Sequence[Shares]) -> None:
        """Replace a view's drawn zones. A running watch uses them from its next frame."""
        self.db.execute("INSERT OR REPLACE INTO zones VALUES (?, ?, ?)", (camera, view, json.dumps(boxes)))

    def incidents(self, limit: int = 100, offset: int = 0) -> list[dict[str, Any]]:
        """The open ones, and then the closed, newest first."""
        query = f"{_INCIDENTS} ORDER BY closed IS NOT NULL, opened DESC LIMIT ? OFFSET ?"
        return [_summary(*row) for row in self.db.execute(query, (limit, offset))]

    def incident(self, incident_id: str) -> dict[str, Any] | None:
        """One incident, with its events and the regions in their pictures."""
        row = self.db.execute(f"{_INCIDENTS} WHERE id = ?", (incident_id,)).fetchone()
        rows = self.db.execute(
            "SELECT record, regions, bytes FROM events WHERE incident = ? ORDER BY rowid", (incident_id,)
        )
        events = [
            json.loads(record) | {"regions": json.loads(boxes), "has_picture": bool(size)}
            for record, boxes, size in rows
        ]
        return _summary(*row) | {"events": events} if row else None

    def mark(self, incident_id: str, mark: Mark | None) -> None:
        """Mark an incident's pictures so far; those still to come may show something else."""
        with self.transaction():
            self.db.execute("UPDATE incidents SET mark = ? WHERE id = ?", (mark, incident_id))
            self.db.execute("UPDATE events SET mark = ? WHERE incident = ?", (mark, incident_id))
            self.write_corrections()

    def write_corrections(self) -> None:
        """Write the marks for `adapt --labels`. Only a false alarm is a negative: other smoke is still smoke."""
        lines = [csv_line(("path", FIRE, *CORNERS))]
        for event_id, regions, mark in self.db.execute(
            "SELECT id, regions, mark FROM events WHERE mark > '' AND bytes"
        ):
            try:
                with opened(path := self.picture_path(event_id)) as image:
                    size = np.tile(image.size, 2)
            except MediaError:
                continue
            cells = (path.relative_to(self.folder).as_posix(), int(mark != "false_alarm"))
            boxes = [region["box"] for region in json.loads(regions) if region["label"] not in AT_RISK]
            lines += [csv_line((*cells, *np.rint(box * size).astype(int).tolist())) for box in boxes]
        (draft := self.folder / f".{CORRECTIONS}").write_text("".join(lines), encoding="utf-8")
        draft.replace(self.folder / CORRECTIONS)

    def undelivered(self) -> dict[str, int]:
        """How many alerts wait for each receiver."""
        return dict(self.db.execute("SELECT receiver, COUNT(*) FROM outbox WHERE heartbeat_of IS NULL GROUP BY 1"))

    def prune(self) -> None:
        """As for any store, and the corrections then name no picture that is gone."""
        super().prune()
        if (self.folder / CORRECTIONS).exists():
            with self.transaction():
                self.write_corrections()


def _summary(
    incident_id: str,
    camera: str,
    opened_at: float,
    closed: float | None,
    track: str,
    mark: str | None,
    picture: str | None,
) -> dict[str, Any]:
    fields = json.loads(track)
    times = {"opened": iso(opened_at), "last_seen": iso(fields["last_seen"]), "closed": iso(closed) if closed else None}
    found = {name: fields[name] for name in ("labels", "score", "priority", "view")}
    return {"id": incident_id, "camera": camera, **times, **found, "mark": mark, "picture": picture}
