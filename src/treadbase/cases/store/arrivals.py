"""Uploaded files that wait. They lie in the vault, so filing one in a case copies nothing.

Nothing here is logged, since it is nobody's casework until it is filed.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence

from treadbase.cases.intake.records import UNFINISHED, Arrival, Destination, FileState, Plan
from treadbase.cases.link_records import WaitingFolder
from treadbase.cases.store import contents
from treadbase.errors import InputError, NotFoundError
from treadbase.system.database import now

_COLUMNS = "id, path, sha256, cover, px_per_cm, case_id, photo_id, state, note"
# An upload's id begins so if it is for the library. The others are intakes, of scene photos.
OF_REFERENCES = "references/"
_IS_INTAKE = f"id NOT GLOB '{OF_REFERENCES}*'"


def begin(db: sqlite3.Connection, id: str, examiner: str, expected: int) -> None:
    statement = "INSERT INTO intakes (id, examiner, created, expected) VALUES (?, ?, ?, ?)"
    db.execute(statement, (id, examiner, now(), expected))


def intake(db: sqlite3.Connection, id: str) -> sqlite3.Row:
    """It has started once `received` is set."""
    if found := db.execute("SELECT * FROM intakes WHERE id = ?", [id]).fetchone():
        return found
    raise NotFoundError("there is no such upload; drop the folder again")


def uploads(db: sqlite3.Connection) -> list[str]:
    return [id for [id] in db.execute("SELECT id FROM intakes ORDER BY rowid")]


def intakes(db: sqlite3.Connection, older_than_days: int = -1) -> list[str]:
    """Newest first."""
    query = f"SELECT id FROM intakes WHERE {_IS_INTAKE} AND julianday() - julianday(created) > ?"
    return [id for [id] in db.execute(f"{query} ORDER BY rowid DESC", [older_than_days])]


def put(db: sqlite3.Connection, id: str, path: str, content: bytes | None) -> None:
    """In place of any file with that path. One without `content` is only counted."""
    file = None if content is None else contents.vault(db).put(content)
    statement = "REPLACE INTO arrivals (intake_id, path, sha256, file) VALUES (?, ?, ?, ?)"
    db.execute(statement, (id, path, file or "", file))


def remove(db: sqlite3.Connection, id: str, paths: Iterable[str], why: str | None = None) -> None:
    """They are no longer expected either. `why` replaces the intake's notes."""
    statement = "DELETE FROM arrivals WHERE intake_id = ? AND path = ?"
    removed = db.executemany(statement, [(id, path) for path in paths]).rowcount
    if removed > 0:
        db.execute(
            "UPDATE intakes SET expected = max(expected - ?, 0), notes = ifnull(?, notes) "
            "WHERE id = ?",
            (removed, why and json.dumps([why]), id),
        )


def waiting_folders(db: sqlite3.Connection) -> list[WaitingFolder]:
    """Newest first, those that have not started, or have not finished."""
    query = f"""
        SELECT * FROM intakes WHERE {_IS_INTAKE} AND (received IS NULL OR EXISTS (
            SELECT 1 FROM arrivals WHERE intake_id = intakes.id
            AND state IN (SELECT value FROM json_each(?))
        )) ORDER BY rowid DESC
    """
    return [WaitingFolder(**row) for row in db.execute(query, [json.dumps(UNFINISHED)])]


def rows(db: sqlite3.Connection, id: str) -> list[sqlite3.Row]:
    """An intake's files, by path, without their contents."""
    query = f"SELECT {_COLUMNS} FROM arrivals WHERE intake_id = ? ORDER BY path"
    return db.execute(query, [id]).fetchall()


def row(db: sqlite3.Connection, arrival: int) -> sqlite3.Row:
    query = f"SELECT {_COLUMNS}, intake_id FROM arrivals WHERE id = ?"
    if found := db.execute(query, [arrival]).fetchone():
        return found
    raise NotFoundError("this file's case was purged, or its intake dropped")


def unfinished(db: sqlite3.Connection, id: str) -> list[Arrival]:
    query = """
        SELECT id, path, px_per_cm, photo_id, state FROM arrivals
        WHERE intake_id = ? AND state IN (SELECT value FROM json_each(?)) ORDER BY path
    """
    return [Arrival(*row) for row in db.execute(query, (id, json.dumps(UNFINISHED)))]


def content(db: sqlite3.Connection, arrival: int) -> bytes:
    if (stored := contents.load(db, row(db, arrival)["sha256"])) is None:
        raise InputError("it was damaged while it waited; drop it again")
    return stored


def keep_plan(db: sqlite3.Connection, id: str, plan: Plan, received: int) -> None:
    """Whatever has no destination has served its purpose, tables included."""
    db.execute(
        "UPDATE intakes SET received = ?, notes = ? WHERE id = ?",
        (received, json.dumps(plan.notes), id),
    )
    db.executemany(
        "UPDATE arrivals SET cover = ?, px_per_cm = ? WHERE intake_id = ? AND path = ?",
        [(*_stored(destination), id, path) for path, destination in plan.destinations.items()],
    )
    db.execute("DELETE FROM arrivals WHERE intake_id = ? AND cover IS NULL", [id])


def assign(db: sqlite3.Connection, id: str, cover: str, case: int) -> None:
    """From now on, purging the case erases these files too."""
    statement = "UPDATE arrivals SET case_id = ? WHERE intake_id = ? AND cover = ?"
    db.execute(statement, (case, id, cover))


def settle(
    db: sqlite3.Connection, arrival: int, state: FileState, note: str, photo: int | None = None
) -> None:
    """The note is added to any earlier one, unless the file turned out to be unsearchable."""
    statement = """
        UPDATE arrivals SET state = :state, file = NULL, photo_id = ifnull(:photo, photo_id),
            note = trim(iif(:state = 'unsearchable', '', note) || ' ' || :note)
        WHERE id = :id
    """
    db.execute(statement, {"state": state, "note": note, "photo": photo, "id": arrival})


def set_job(db: sqlite3.Connection, id: str, job: str) -> None:
    db.execute("UPDATE intakes SET job = ? WHERE id = ?", (job, id))


def rename(db: sqlite3.Connection, id: str, new_id: str) -> None:
    db.execute("PRAGMA defer_foreign_keys = ON")
    db.execute("UPDATE intakes SET id = ? WHERE id = ?", (new_id, id))
    db.execute("UPDATE arrivals SET intake_id = ? WHERE intake_id = ?", (new_id, id))


def drop(db: sqlite3.Connection, id: str) -> None:
    db.execute("DELETE FROM intakes WHERE id = ?", [id])


def cases_holding(
    db: sqlite3.Connection, hashes: Sequence[str], *, in_use: bool = False
) -> set[int]:
    """Those that have a photo with one of these hashes. `in_use` leaves out the withdrawn."""
    query = """
        SELECT case_id FROM photos WHERE sha256 IN (SELECT value FROM json_each(?))
        AND (withdrawn IS NULL OR NOT ?)
    """
    return {case for [case] in db.execute(query, (json.dumps(list(hashes)), in_use))}


def _stored(destination: Destination) -> tuple[str, float | None]:
    return destination.cover.model_dump_json(), destination.px_per_cm
