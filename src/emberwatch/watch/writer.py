"""Writing to the state from a thread of its own, so that no trouble with a disk can hold up an alert."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from emberwatch.watch.database import DATABASE, lock_for_watch, open_database, write_transaction
from emberwatch.watch.trouble import STATE_ERRORS, StateTrouble, flag_trouble, trouble_of

MAX_HELD_BYTES = 64_000_000
RETRY_S = 3.0
PATIENCE_S = 1.0
"""The longest that an alert waits to be stored."""
_ROW_BYTES = 2000
_BUSY_TIMEOUT_S = 3.0
_STALLED_AFTER_S = 15.0
_CLOSE_WITHIN_S = 8.0
_log = logging.getLogger(__name__)


class WriteRank(IntEnum):
    """When too much is held in memory, the lowest rank goes first."""

    PICTURE = 0
    OPENING_PICTURE = 1
    RECORD = 2
    SETTING = 3


@dataclass(frozen=True, eq=False)
class StateWrite:
    """One change to the state. It may run more than once, and it replaces a waiting one with the same `key`."""

    key: Hashable
    apply: Callable[[sqlite3.Connection], object]
    rank: WriteRank = WriteRank.RECORD
    picture_bytes: int = 0

    @classmethod
    def of(cls, key: Hashable, statement: str, *values: object, rank: WriteRank = WriteRank.RECORD) -> "StateWrite":
        """A write of one SQL statement."""
        return cls(key, lambda db: db.execute(statement, values), rank)

    @property
    def size(self) -> int:
        """About how many bytes it takes in memory."""
        return _ROW_BYTES + self.picture_bytes


class StateWriter:
    """Stores writes in order. While the state cannot be used it holds them, says why, and tries again.

    `restore` is called from the writer's thread when the database is another file than it was.
    """

    def __init__(self, folder: Path, restore: Callable[[], None]) -> None:
        self.trouble: StateTrouble | None = None
        self._folder = folder
        self._restore = restore
        self._db: sqlite3.Connection | None = None
        self._lock: sqlite3.Connection | None = None
        self._inode = 0
        self._changed = threading.Condition()
        self._held: dict[Hashable, StateWrite] = {}
        self._held_bytes = 0
        self._held_since = 0.0
        self._has_dropped = False
        self._is_suspect = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="state writer", daemon=True)
        try:
            self._inode = _inode_of(folder / DATABASE)
            self._open()
            flag_trouble(folder, None)
        except STATE_ERRORS as error:
            if trouble_of(error) in (StateTrouble.TAKEN, StateTrouble.NEWER):
                self._let_go()
                raise
            self._fail(error)
        self._thread.start()

    def submit(self, writes: Sequence[StateWrite]) -> None:
        """Have the writes stored together. It never waits for the disk."""
        with self._changed:
            if not self._held:
                self._held_since = time.monotonic()
            elif not self.trouble and time.monotonic() - self._held_since > _STALLED_AFTER_S:
                self._report(StateTrouble.STALLED)
            for write in writes:
                self._forget(write.key)
                self._held[write.key] = write
                self._held_bytes += write.size
            while self._held_bytes > MAX_HELD_BYTES:
                self._drop_least_needed()
            self._changed.notify_all()

    def wait(self) -> None:
        """Return once all is stored, or at once if the state is known to be behind."""
        with self._changed:
            left_s = self._held_since + PATIENCE_S - time.monotonic()
            self._changed.wait_for(lambda: self.trouble or not self._held, left_s)

    def suspect(self) -> None:
        """Have the file checked for damage before the next write."""
        self._is_suspect = True

    def close(self) -> None:
        """Try once more to store what is held."""
        with self._changed:
            self._closing.set()
            self._changed.notify_all()
        self._thread.join(_CLOSE_WITHIN_S)
        if self._held:
            self.trouble = self.trouble or StateTrouble.STALLED
            _log.error("The watch ends, and what it held in memory is not stored: %s", self.trouble.value)

    def _forget(self, key: Hashable) -> None:
        if key in self._held:
            self._held_bytes -= self._held.pop(key).size

    def _drop_least_needed(self) -> None:
        if not self._has_dropped:
            _log.error("Over %d MB wait to be stored. The oldest are dropped, pictures first", MAX_HELD_BYTES / 1e6)
        self._has_dropped = True
        self._forget(min(self._held.values(), key=lambda write: write.rank).key)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            if self.trouble:
                self._closing.wait(RETRY_S)
            with self._changed:
                self._changed.wait_for(lambda: self._held or self.trouble or self._closing.is_set())
            is_last = self._closing.is_set()
            try:
                self._store_held()
            except STATE_ERRORS as error:
                self._fail(error)
        if self._lock:
            flag_trouble(self._folder, None)
        self._let_go()

    def _store_held(self) -> None:
        db = self._usable_database()
        with write_transaction(db):
            with self._changed:  # Only now: what is dropped during the wait for a lock must leave memory.
                batch = list(self._held.values())
            for write in batch:
                _apply(write, db)
        if self.trouble:
            flag_trouble(self._folder, None)
        with self._changed:
            for write in batch:
                if self._held.get(write.key) is write:
                    self._forget(write.key)
            self._held_since = time.monotonic()
            self._has_dropped = False
            self._report(None)

    def _usable_database(self) -> sqlite3.Connection:
        inode = _inode_of(self._folder / DATABASE)
        if inode != self._inode:  # SQLite would go on writing to a file that has been deleted.
            self._let_go()  # The lock may have gone with it.
            self._inode = inode
            with self._changed:
                self._report(self.trouble or StateTrouble.GONE)
            self._restore()
        if self._db and not self._is_suspect:
            return self._db
        return self._open()

    def _open(self) -> sqlite3.Connection:
        self._disconnect()
        self._is_suspect = False
        self._lock = self._lock or lock_for_watch(self._folder)
        self._db = open_database(self._folder, timeout_s=_BUSY_TIMEOUT_S, verify=True)
        self._inode = _inode_of(self._folder / DATABASE)
        return self._db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _let_go(self) -> None:
        self._disconnect()
        if self._lock:
            self._lock.close()
        self._lock = None

    def _fail(self, error: Exception) -> None:
        trouble = trouble_of(error)
        # An open connection keeps the index of the write-ahead log, for which a full disk has no room again.
        if trouble not in (StateTrouble.FULL, StateTrouble.LOCKED):
            self._disconnect()
        if self._lock:
            flag_trouble(self._folder, trouble)
        with self._changed:
            self._report(trouble)

    def _report(self, trouble: StateTrouble | None) -> None:
        if trouble and trouble is not self.trouble:
            _log.error(
                "The state in %r cannot be stored: %s. Alerts go on, and the rest is held in memory",
                str(self._folder),
                trouble.value,
            )
        elif self.trouble and not trouble:
            _log.info("The state works again, and what was held in memory is stored")
        self.trouble = trouble
        self._changed.notify_all()


def _apply(write: StateWrite, db: sqlite3.Connection) -> None:
    """A write that is itself at fault is left out, since it would hold back all the others for ever."""
    try:
        write.apply(db)
    except Exception as error:
        is_own_fault = isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError | sqlite3.DataError)
        if isinstance(error, STATE_ERRORS) and not is_own_fault:
            raise
        _log.error("One change to the state is left out, %r: %s", write.key, error)


def _inode_of(path: Path) -> int:
    """0 if there is no such file."""
    return path.stat().st_ino if path.exists() else 0
