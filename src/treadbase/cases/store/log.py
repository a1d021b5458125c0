"""Who did what and when. Each entry's hash covers the one before, so none can change unseen."""

import json
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from treadbase.cases import names
from treadbase.cases.actions import Action
from treadbase.cases.events import Event
from treadbase.cases.kept_search import sha256
from treadbase.system.database import now

_events: TypeAdapter[Event] = TypeAdapter(Event)


@dataclass(frozen=True)
class Line:
    """An entry exactly as it is stored."""

    at: str
    examiner: str
    words: str
    details: str | None
    digest: str
    hash: str

    @property
    def action(self) -> Action:
        return Action(self.words)

    @cached_property
    def event(self) -> Event | None:
        """None if a purge erased the details, or they cannot be read."""
        try:
            return _events.validate_python(json.loads(self.details or "") | {"action": self.action})
        except (ValueError, TypeError):
            return None


def append(db: sqlite3.Connection, case: int, examiner: str, event: Event) -> Line:
    """Chained to the case's recorded head, so that a lost entry stays missed."""
    [head] = db.execute("SELECT head FROM cases WHERE id = ?", [case]).fetchone()
    # The chain covers a salted digest of the details, so that a purge can erase them and keep it.
    fields = event.model_dump(mode="json", exclude={"action"}) | {"salt": secrets.token_hex(8)}
    details = json.dumps(fields, ensure_ascii=False)
    at, name, words, digest = now(), names.required(examiner), event.action.value, sha256(details)
    line = Line(at, name, words, details, digest, _link(head, at, name, words, digest))
    db.execute(
        "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (case, at, name, words, details, digest, line.hash),
    )
    return line


def lines(db: sqlite3.Connection, case: int) -> list[Line]:
    columns = "at, examiner, action, details, digest, hash"
    rows = db.execute(f"SELECT {columns} FROM log WHERE case_id = ? ORDER BY id", [case])
    return [Line(*row) for row in rows]


def is_chained(log: Sequence[Line]) -> bool:
    """Whether every hash holds. Entries before a purge must have no details, and only those."""
    erased = max((n for n, line in enumerate(log) if line.action is Action.PURGED), default=0)
    previous = ""
    for number, line in enumerate(log):
        if number < erased:
            sound = line.details is None
        else:
            sound = line.event is not None and sha256(line.details or "") == line.digest
        previous = _link(previous, line.at, line.examiner, line.words, line.digest)
        if not sound or previous != line.hash:
            return False
    return bool(log)


def _link(*parts: str) -> str:
    return sha256("\n".join(map(str, parts)))
