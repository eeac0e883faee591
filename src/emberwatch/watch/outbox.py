"""The messages that wait for each receiver. They are sent from memory; the state has a copy, for a restart."""

import json
import logging
import math
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from emberwatch.core.text import counted
from emberwatch.watch.database import MAX_ROWS, schema_of
from emberwatch.watch.retention import KEPT_FOR_REMOVED_DAYS
from emberwatch.watch.writer import StateWrite, WriteRank

Submit = Callable[[Sequence[StateWrite]], None]
_log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class QueuedMessage:
    """An event's JSON record, and how it has fared with one receiver."""

    record: str
    event: str
    camera: str
    id: str
    incident: str | None
    number: float = math.inf
    """Its row in the state, if an earlier run left it there."""
    failures: int = 0
    refusals: int = 0
    first_failed_at: float = math.inf
    retry_at: float = -math.inf

    @classmethod
    def of(cls, record: str, number: float = math.inf) -> "QueuedMessage":
        """A message that has not been tried."""
        fields = json.loads(record)
        return cls(record, fields["event"], fields["camera"], fields["id"], fields.get("incident"), number)

    @property
    def is_heartbeat(self) -> bool:
        """Whether the camera's next heartbeat makes it worthless."""
        return self.event == "heartbeat"

    @property
    def slot(self) -> str:
        """A queue has one message in each slot, so a camera's heartbeat replaces its last."""
        return f"heartbeat {self.camera}" if self.is_heartbeat else self.id

    @property
    def subject(self) -> str:
        """Messages about one subject never pass each other. It is an incident, or whether a camera sees."""
        if self.is_heartbeat:
            return self.slot
        return self.incident or f"sight {self.camera}"


class MessageQueue:
    """One receiver's messages, oldest first. Any thread may use it."""

    def __init__(self, name: str, key: str, submit: Submit) -> None:
        self.name = name
        self.key = key
        self._submit = submit
        self._lock = threading.Lock()
        self._messages: OrderedDict[str, QueuedMessage] = OrderedDict()
        self._has_overflowed = False

    def __len__(self) -> int:
        return len(self._messages)

    def insertion(self, message: QueuedMessage) -> StateWrite:
        """The write that stores a message."""
        statement = "INSERT OR REPLACE INTO outbox (receiver, record, heartbeat_of) VALUES (?, ?, ?)"
        heartbeat_of = message.camera if message.is_heartbeat else None
        return StateWrite.of((self.key, message.slot), statement, self.key, message.record, heartbeat_of)

    def put(self, message: QueuedMessage) -> None:
        """Add a message at the end."""
        with self._lock:
            self._messages[message.slot] = message
            self._messages.move_to_end(message.slot)
            if len(self._messages) > MAX_ROWS:
                if not self._has_overflowed:
                    _log.error("Over %d messages wait for %s, so the oldest are dropped", MAX_ROWS, self.name)
                self._has_overflowed = True
                self._remove(next(iter(self._messages.values())))

    def put_earlier(self, messages: Sequence[QueuedMessage]) -> None:
        """Add the messages of an earlier run, before those of this one."""
        with self._lock:
            in_order = sorted([*messages, *self._messages.values()], key=lambda message: message.number)
            self._messages = OrderedDict((message.slot, message) for message in in_order)

    def next_due(self, now: float) -> QueuedMessage | None:
        """The message to send now. One that has failed holds back only those of its own subject."""
        held_back: set[str] = set()
        retry = None
        with self._lock:
            for message in self._messages.values():
                if message.subject in held_back:
                    continue
                if not message.failures:
                    return message
                held_back.add(message.subject)
                if not retry and message.retry_at <= now:
                    retry = message
        return retry

    def remove(self, message: QueuedMessage) -> None:
        """Take a message off the queue."""
        with self._lock:
            self._remove(message)

    def give_up(self, message: QueuedMessage, reason: str) -> None:
        """Take a message off the queue, and keep it with the reason why it was never delivered."""
        statement = "INSERT INTO given_up (receiver, record, reason, time) VALUES (?, ?, ?, ?)"
        row = (self.key, message.record, reason, time.time())
        self._submit([StateWrite.of(("given up", self.key, message.id), statement, *row)])
        self.remove(message)

    def restore(self) -> None:
        """Store every message again."""
        with self._lock:
            self._submit([self.insertion(message) for message in self._messages.values()])

    def _remove(self, message: QueuedMessage) -> None:
        if self._messages.get(message.slot) is not message:  # A newer heartbeat has replaced it.
            return
        del self._messages[message.slot]
        statement = "DELETE FROM outbox WHERE receiver = ? AND record = ?"
        self._submit([StateWrite.of((self.key, message.slot), statement, self.key, message.record)])


class Outbox:
    """A queue for each of `receivers`, which has their keys by their names. A queue belongs to its key."""

    def __init__(self, receivers: Mapping[str, str], submit: Submit) -> None:
        self.queues = {name: MessageQueue(name, key, submit) for name, key in receivers.items()}
        self._receivers = receivers
        self._submit = submit
        self._loaded_up_to = 0
        self._noted: set[str] = set()

    def insertions(self, record: str) -> list[StateWrite]:
        """The writes that store a record for every receiver."""
        message = QueuedMessage.of(record)
        return [queue.insertion(message) for queue in self.queues.values()]

    def release(self, records: Sequence[str]) -> None:
        """Hand records to every receiver's queue."""
        for queue in self.queues.values():
            for record in records:
                queue.put(QueuedMessage.of(record))

    def load(self, db: sqlite3.Connection) -> None:
        """Queue the messages that earlier runs have left, and that are not queued yet."""
        heirs = corrected_keys(self._earlier_receivers(db), self._receivers)
        query = "SELECT number, receiver, record FROM outbox WHERE number > ? ORDER BY number"
        rows = db.execute(query, (self._loaded_up_to,)).fetchall()
        waiting: dict[str, list[QueuedMessage]] = {}
        for number, key, record in rows:
            try:
                waiting.setdefault(heirs.get(key, key), []).append(QueuedMessage.of(record, number))
            except (ValueError, KeyError, TypeError):
                self._note(f"The waiting message number {number} is damaged, and cannot be sent")
            self._loaded_up_to = number
        for queue in self.queues.values():
            queue.put_earlier(waiting.get(queue.key, []))

    def register(self) -> None:
        """Note in the state who the receivers are now. This must be written before any new message is."""
        self._submit([StateWrite("receivers", self._take_over, WriteRank.SETTING)])

    def restore(self) -> None:
        """Store the receivers and their messages again, in a database that has replaced the old one."""
        self.register()
        for queue in self.queues.values():
            queue.restore()

    def _earlier_receivers(self, db: sqlite3.Connection) -> dict[str, str]:
        """The last run's keys by name. Schema 1 knew a receiver only by its place, so there its name is its key."""
        if schema_of(db) > 1:
            known = db.execute("SELECT name, key, removed FROM receivers").fetchall()
            if known:
                return {name: key for name, key, removed in known if not removed}
        places = db.execute("SELECT DISTINCT receiver FROM outbox WHERE heartbeat_of IS NULL")
        return {**self._receivers, **{name: name for (name,) in places}}

    def _take_over(self, db: sqlite3.Connection) -> None:
        self.load(db)  # The state may have been unreadable at the start.
        for old_key, new_key in corrected_keys(self._earlier_receivers(db), self._receivers).items():
            for table in ("outbox", "given_up"):
                db.execute(f"UPDATE OR REPLACE {table} SET receiver = ? WHERE receiver = ?", (new_key, old_key))
            db.execute("DELETE FROM receivers WHERE key = ?", (old_key,))
        db.execute("INSERT OR IGNORE INTO receivers (key, name) SELECT DISTINCT receiver, receiver FROM outbox")
        db.execute("UPDATE receivers SET removed = ? WHERE removed IS NULL", (time.time(),))
        db.executemany("INSERT OR REPLACE INTO receivers (name, key) VALUES (?, ?)", self._receivers.items())
        db.execute(
            "DELETE FROM outbox WHERE heartbeat_of IS NOT NULL "
            "AND receiver IN (SELECT key FROM receivers WHERE removed)"
        )
        orphans = db.execute(
            "SELECT name, COUNT(*) FROM outbox JOIN receivers ON key = receiver WHERE removed GROUP BY key"
        )
        for name, count in orphans.fetchall():
            self._note(
                f"The former {name} is no longer in the settings, and has not had {counted(count, 'alert')}. "
                f"No other receiver gets its messages. They are kept for {KEPT_FOR_REMOVED_DAYS} days, "
                "in case its address comes back"
            )

    def _note(self, warning: str) -> None:
        """A write runs again after each failure, and need not warn again."""
        if warning not in self._noted:
            self._noted.add(warning)
            _log.warning("%s", warning)


def corrected_keys(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """The new key of each receiver whose address has been corrected, by its old key.

    Both arguments have keys by names, such as `webhook 2`. A change counts as a correction only if no receiver of
    that kind was added, removed or moved with it, for then nothing tells which was which.
    """
    corrected: dict[str, str] = {}
    for kind in {name.split()[0] for name in now}:
        old = {name: key for name, key in before.items() if name.split()[0] == kind}
        new = {name: key for name, key in now.items() if name.split()[0] == kind}
        if old.keys() != new.keys():
            continue
        changed = {old[name]: new[name] for name in old if old[name] != new[name]}
        has_moved = any(key in new.values() for key in changed)
        if not has_moved:
            corrected |= changed
    return corrected
