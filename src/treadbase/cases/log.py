"""Who did what and when. Each entry's hash covers the one before, so none can change unseen."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Sequence
from typing import Any

from treadbase.database import now
from treadbase.errors import UsageError

Entry = dict[str, Any]


def append(
    db: sqlite3.Connection, case: int, examiner: str, action: str, **details: object
) -> None:
    if not examiner.strip():
        raise UsageError("give the examiner's name first")
    last = db.execute("SELECT hash FROM log WHERE case_id = ? ORDER BY id DESC", [case]).fetchone()
    # The chain covers a salted digest of the details, so that a purge can erase them and keep it.
    text = json.dumps(details | {"salt": secrets.token_hex(8)}, ensure_ascii=False)
    entry = {"at": now(), "examiner": examiner.strip(), "action": action, "digest": _sha256(text)}
    db.execute(
        "INSERT INTO log VALUES (NULL, :case, :at, :examiner, :action, :details, :digest, :hash)",
        entry | {"case": case, "details": text, "hash": _link(last[0] if last else "", entry)},
    )


def entries(db: sqlite3.Connection, case: int) -> list[Entry]:
    query = (
        "SELECT at, examiner, action, details, digest, hash FROM log WHERE case_id = ? ORDER BY id"
    )
    return [dict(row) for row in db.execute(query, [case])]


def intact(log: Sequence[Entry]) -> bool:
    purged, previous = bool(log) and log[-1]["action"] == "purged the case", ""
    for entry in log:
        erased = purged and entry["details"] is None
        if not erased and _sha256(entry["details"] or "") != entry["digest"]:
            return False
        if (previous := _link(previous, entry)) != entry["hash"]:
            return False
    return bool(log)


def _link(previous: str, entry: Entry) -> str:
    return _sha256(
        "\n".join([previous, *(entry[key] for key in ("at", "examiner", "action", "digest"))])
    )


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
