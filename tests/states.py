"""State folders for tests: events to put in them, and real ways to break them."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import pytest

from emberwatch.watch.events import CameraStatus, HeartbeatEvent, IncidentEvent
from emberwatch.watch.incidents import Track
from emberwatch.watch.store import Evidence

ZONE = [0.5, 0.5, 0.6, 0.6]


def tell(store, stage, incident="fire", picture=b"jpeg"):
    """Record an incident's event, as a camera does."""
    track = Track(1, (0.1, 0.1, 0.3, 0.3), 100.0, 100.0, 0.9, ["smoke"], id=incident)
    shared = {name: getattr(track, name) for name in ("score", "priority", "first_seen", "view")}
    own = {"incident": incident, "labels": ("smoke",), "reason": "", "zones_suspended": False, "box": (1, 1, 3, 3)}
    event = IncidentEvent(event=stage, camera="north", time=100.0, **shared, **own)
    store.record([event], {event.id: Evidence(asdict(track), picture, [])})
    return event


def status(kind="seeing"):
    return CameraStatus(kind, None, None, 1, 0, False, 0.1, 0, 1, False)


def beat(store):
    store.record([HeartbeatEvent("north", 100.0, status())])


def save_camera(store, kind="seeing"):
    store.camera_status("north")
    store.save_camera(
        "north", asdict(status(kind)) | {"frame_time": None, "model": "m", "lacks": [], "fixed_zones": []}
    )


def released_state(folder):
    """Two incidents, a mark, a view, a zone, and three alerts that wait for each of `webhook 1` and `mqtt`."""
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "state.sqlite")) as db:
        db.executescript((Path(__file__).parent / "watch/schema_1.sql").read_text())
    return folder


@contextmanager
def locked(folder, mode="NORMAL"):
    """Hold the write lock. In the EXCLUSIVE mode, readers are kept out too."""
    with closing(sqlite3.connect(folder / "state.sqlite", isolation_level=None, timeout=60)) as db:
        db.execute(f"PRAGMA locking_mode = {mode}")
        db.execute("BEGIN EXCLUSIVE")
        yield


def damage(folder, table):
    """Overwrite a table's first page, or with None the file's header. Returns the file's bytes."""
    with closing(sqlite3.connect(folder / "state.sqlite")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone() or (1,)
    with (folder / "state.sqlite").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    return (folder / "state.sqlite").read_bytes()


@contextmanager
def small_disk(folder):
    """A real file system of 2 MB."""
    folder.mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=2m tmpfs "$0"', folder], capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Use all the room that is left, with the file that is returned."""
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(3_000_000))
    return disk / "filler"
