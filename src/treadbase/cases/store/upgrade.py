"""Bring older casework up to date, without vouching for anything that its log contradicts.

A value is only rewritten in its new form, so one that had been altered still fails `check`.
"""

import json
import re
import sqlite3
import unicodedata
from contextlib import closing, suppress
from datetime import datetime

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.events import SOFTWARE
from treadbase.cases.kept_search import pictures_sha256, sha256
from treadbase.cases.names import folded
from treadbase.cases.store import contents, effects, log, series
from treadbase.cases.store.log import Line
from treadbase.marks.recipe import Recipe

# Version 1 read the clock once for a row and again for its entry, with the row's writing between.
CLOCK_SLACK_SECONDS = 10


# What version 3 added to the rows that a log vouches for, and how a row of each table is found.
_ADDED = {
    "marks": ("basis", "id"),
    "searches": ("marks", "id"),
    "conclusions": ("basis, shortlist", "mark_id"),
    "alerts": ("basis", "id"),
    "link_ends": ("basis, decided_basis, proposer", "link_id, case_id"),
}


def move_contents_to_the_vault(db: sqlite3.Connection) -> None:
    """Each column that held a file's content now holds its name. One file is read at a time."""
    vault = contents.vault(db)
    for table in contents.WITH_FILES:
        for [row] in db.execute(f"SELECT rowid FROM {table} WHERE file NOTNULL").fetchall():
            query = f"SELECT CAST(file AS BLOB) FROM {table} WHERE rowid = ?"
            name = vault.put(db.execute(query, [row]).fetchone()[0] or b"")
            db.execute(f"UPDATE {table} SET file = ? WHERE rowid = ?", (name, row))
    for [search] in db.execute("SELECT id FROM searches").fetchall():
        contents.keep_record(db, search, contents.record_text(db, search))
    # Version 2 gave no row to a file that its case had already.
    db.execute(
        """
        INSERT OR IGNORE INTO originals SELECT wanted.id, file
        FROM photos AS wanted JOIN photos AS same USING (case_id, sha256)
        JOIN originals ON photo_id = same.id
        """
    )


def fill_in_version_3(db: sqlite3.Connection) -> None:
    """The logs say what each thing rested on and who wrote what, so they are replayed."""
    tables = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    with closing(sqlite3.connect(":memory:")) as replay:
        replay.row_factory = sqlite3.Row
        for [statement] in db.execute(tables):
            replay.execute(statement)
        for case, number in db.execute("SELECT id, folded FROM cases").fetchall():
            composed = unicodedata.normalize("NFC", str(number))
            db.execute("UPDATE cases SET folded = ? WHERE id = ?", (composed, case))
            effects.begin_case(replay, case)
            for line in (lines := log.lines(db, case)):
                with suppress(sqlite3.IntegrityError):  # `check` names a log that was altered.
                    effects.apply(replay, case, line)
            _copy_what_was_added(replay, db)
            _credit_conclusions(replay, db, lines)
            replay.rollback()
    db.execute(
        """
        UPDATE profiles SET (compared, basis) = (
            SELECT iif(revision = compared, 1, NULL), iif(revision = compared, marks.basis, '')
            FROM marks WHERE id = mark_id
        ) WHERE mark_id IN (SELECT id FROM marks)
        """
    )
    series.number(db, {})


def _copy_what_was_added(replay: sqlite3.Connection, db: sqlite3.Connection) -> None:
    db.executemany("INSERT INTO notes VALUES (?, ?, ?)", replay.execute("SELECT * FROM notes"))
    for table, (added, key) in _ADDED.items():
        values, row = (re.sub(r"\w+", "?", columns) for columns in (added, key))
        db.executemany(
            f"UPDATE {table} SET ({added}) = ({values}) WHERE ({key}) = ({row})",
            replay.execute(f"SELECT {added}, {key} FROM {table}"),
        )


def _credit_conclusions(
    replay: sqlite3.Connection, db: sqlite3.Connection, lines: list[Line]
) -> None:
    """Version 2 credited whoever last touched the reasons."""
    last = {line.event.mark: line for line in lines if isinstance(line.event, events.Concluded)}
    for examiner, at, mark in replay.execute("SELECT examiner, at, mark_id FROM conclusions"):
        db.execute(
            "UPDATE conclusions SET examiner = ?, at = ? WHERE (mark_id, examiner, at) = (?, ?, ?)",
            (examiner, at, mark, last[mark].examiner, last[mark].at),
        )


def seal_version_1(db: sqlite3.Connection) -> None:
    """End each case's log with an entry for what it did not cover."""
    _rewrite_json(db)
    for case, number, purged in db.execute("SELECT id, number, purged FROM cases").fetchall():
        lines = log.lines(db, case)
        db.execute(
            "UPDATE cases SET folded = ?, head = ? WHERE id = ?",
            (folded(str(number)), lines[-1].hash if lines else "", case),
        )
        _align_times(db, case, lines)
        searches = _search_hashes(db, case, lines)
        seal = events.Sealed(number=str(number) if purged else None, searches=searches)
        effects.record(db, case, SOFTWARE, seal)
    # A search that ran during a purge could keep its copies.
    contents.redact_purged(db, SOFTWARE)


def _rewrite_json(db: sqlite3.Connection) -> None:
    for mark, text in db.execute("SELECT id, recipe FROM marks").fetchall():
        with suppress(ValueError):
            recipe = effects.recipe_text(Recipe.model_validate_json(text))
            db.execute("UPDATE marks SET recipe = ? WHERE id = ?", (recipe, mark))
    for row, text in db.execute("SELECT rowid, nudge FROM decisions").fetchall():
        with suppress(ValueError, TypeError):
            nudges = effects.nudges_text([json.loads(text)])
            db.execute("UPDATE decisions SET nudge = ? WHERE rowid = ?", (nudges, row))


def _align_times(db: sqlite3.Connection, case: int, lines: list[Line]) -> None:
    def align(table: str, column: str, id: int, logged: str) -> None:
        found = db.execute(f"SELECT {column} FROM {table} WHERE id = ?", [id]).fetchone()
        with suppress(ValueError, TypeError):
            lag = datetime.fromisoformat(logged) - datetime.fromisoformat(found[0])
            if 0 < lag.total_seconds() <= CLOCK_SLACK_SECONDS:
                db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", (logged, id))

    for line in lines:
        if line.action is Action.OPENED:
            align("cases", "opened", case, line.at)
        elif line.action is Action.PURGED:
            align("cases", "purged", case, line.at)
        elif isinstance(line.event, events.Reported):
            align("reports", "issued", line.event.report, line.at)


def _search_hashes(
    db: sqlite3.Connection, case: int, lines: list[Line]
) -> dict[int, events.SearchHashes]:
    """The logged hash of each record, unless a purge has since rewritten it."""
    logged: dict[int, str] = {}
    for line in lines:
        if isinstance(line.event, events.Searched):
            logged[line.event.search] = line.event.sha256
        elif isinstance(line.event, events.Redacted):
            logged.pop(line.event.search, None)
    query = "SELECT id FROM searches WHERE case_id = ?"
    return {
        search: events.SearchHashes(
            sha256=logged.get(search) or sha256(contents.record_text(db, search)),
            pictures_sha256=pictures_sha256(contents.stored_pictures(db, search).items()),
        )
        for [search] in db.execute(query, [case]).fetchall()
    }
