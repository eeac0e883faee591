"""What can be wrong with a state folder, and how a watch that cannot write there still tells the server."""

import errno
import sqlite3
import time
from contextlib import suppress
from enum import Enum
from pathlib import Path

from emberwatch.core.errors import EmberwatchError

STALE_AFTER_S = 20.0
"""A running watch renews all that it reports well within this time."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_UNREADABLE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class StateTrouble(Enum):
    """Why a state cannot be used. The words name no path, since `/health` shows them to anyone."""

    FULL = "the disk is full"
    LOCKED = "another program has locked state.sqlite"
    DAMAGED = "state.sqlite is damaged; move it out of the state folder, and the watch starts a new one"
    GONE = "state.sqlite was moved or deleted"
    INACCESSIBLE = "the state folder cannot be written; check its permissions and its disk"
    STALLED = "the disk does not answer"
    TAKEN = "another watch is using the state folder"
    NEWER = "state.sqlite is from a newer Emberwatch"


class StateError(EmberwatchError):
    """A state folder that cannot be used."""

    def __init__(self, trouble: StateTrouble, message: str = "") -> None:
        super().__init__(message or trouble.value)
        self.trouble = trouble


STATE_ERRORS = (StateError, sqlite3.DatabaseError, OSError)


def trouble_of(error: Exception) -> StateTrouble:
    """The trouble behind an error that came from using a state."""
    if isinstance(error, StateError):
        return error.trouble
    if isinstance(error, OSError):
        return StateTrouble.FULL if error.errno in _NO_ROOM else StateTrouble.INACCESSIBLE
    # An error without a code is Python's own, over a row that it cannot decode or parse.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
        return StateTrouble.FULL
    primary_code = code & 0xFF
    if primary_code in _BUSY:
        return StateTrouble.LOCKED
    if primary_code in _UNREADABLE:
        return StateTrouble.DAMAGED
    return StateTrouble.INACCESSIBLE


def _flag(folder: Path, trouble: StateTrouble) -> Path:
    return folder / f"trouble-{trouble.name.lower()}"


def flag_trouble(folder: Path, trouble: StateTrouble | None) -> None:
    """Leave or renew a file that is named for the trouble. It is empty, so a full disk still takes it."""
    with suppress(OSError):
        if trouble:
            _flag(folder, trouble).touch()
        for other in StateTrouble:
            if other is not trouble:
                _flag(folder, other).unlink(missing_ok=True)


def flagged_trouble(folder: Path) -> StateTrouble | None:
    """The trouble that a running watch has with this folder."""
    for trouble in StateTrouble:
        with suppress(OSError):
            if is_fresh(_flag(folder, trouble).stat().st_mtime):
                return trouble
    return None


def is_fresh(reported_at: float) -> bool:
    """Whether a report of this time shows that its watch still runs."""
    return abs(time.time() - reported_at) <= STALE_AFTER_S
