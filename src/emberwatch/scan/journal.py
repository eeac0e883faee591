"""The records of the files that a scan has finished, so that it can go on after any stop."""

import hashlib
import json
import os
import sqlite3
from pathlib import Path

from emberwatch.core.errors import EmberwatchError
from emberwatch.core.results import Failure, Result, from_record
from emberwatch.models.detail import Detail
from emberwatch.models.model import Model

_APPLICATION_ID = 0x454D4257


class Journal:
    """A file is scanned again if it has changed, if it could not be read, or if the model or settings differ."""

    def __init__(self, path: Path, model: Model, detail: Detail, fps: float) -> None:
        settings = repr((model.spec.model_dump_json(exclude={"name", "made"}), detail, float(fps)))
        self._settings = hashlib.sha256(settings.encode()).hexdigest()[:16]
        try:
            self._db = sqlite3.connect(path, isolation_level=None, timeout=0)
            if path.stat().st_size and self._db.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise sqlite3.DatabaseError("it is another program's file")
            self._db.executescript(f"""
                PRAGMA application_id = {_APPLICATION_ID};
                PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                CREATE TABLE IF NOT EXISTS files (
                    path BLOB, settings TEXT, stamp TEXT, records TEXT, PRIMARY KEY (path, settings));
            """)
        except sqlite3.DatabaseError as error:
            raise EmberwatchError(f"{path} cannot be used to resume a scan: {error}") from error

    def close(self) -> None:
        """Close the file."""
        self._db.close()

    def has(self, file: str) -> bool:
        """Whether a file is finished and unchanged. If it is not, what was kept of it is dropped."""
        row = self._db.execute("SELECT stamp FROM files WHERE path = ? AND settings = ?", self._key(file)).fetchone()
        if row and row[0] != _stamp(file):
            self._db.execute("DELETE FROM files WHERE path = ? AND settings = ?", self._key(file))
            return False
        return bool(row)

    def add(self, file: str, records: str) -> None:
        """Keep a file's records."""
        stamp = "failed" if "error" in json.loads(records)[-1] else _stamp(file)
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", (*self._key(file), stamp, records))

    def results(self, file: str, name: str) -> list[Result | Failure] | None:
        """A finished file's results, with `name` as their source."""
        row = self._db.execute("SELECT records FROM files WHERE path = ? AND settings = ?", self._key(file)).fetchone()
        return [from_record(record | {"source": name}) for record in json.loads(row[0])] if row else None

    def _key(self, file: str) -> tuple[bytes, str]:
        return os.fsencode(file), self._settings


def _stamp(file: str) -> str:
    try:
        status = os.stat(file)
    except OSError:
        return "gone"
    return f"{status.st_size} {status.st_mtime_ns}"
