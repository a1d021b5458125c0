"""What each log entry does to the tables."""

import json
import sqlite3
from collections.abc import Sequence

from treadbase.cases import events, signed
from treadbase.cases.actions import Action
from treadbase.cases.basis import basis
from treadbase.cases.details import CaseDetails, shoe_number
from treadbase.cases.events import Event, Nudge, SearchHashes
from treadbase.cases.names import folded
from treadbase.cases.store import log, notes
from treadbase.cases.store.log import Line
from treadbase.marks.recipe import Recipe

TABLES = {"photo": "photos", "mark": "marks", "search": "searches"}
_UNPREPARED = {"recipe": '{"steps":[],"version":1}', "basis": basis(Recipe())}
_BASIS_OF = "(SELECT ifnull(max(basis), '') FROM marks WHERE id = {})"

_THIS_END = "WHERE link_id = :link AND case_id = :case"
# Someone who only adds a note does not become the one who decided.
_STANDS = "decision = :decision AND NOT :anew"
_AT_A_LINKS_END: dict[type, str] = {
    events.LinkProposed: f"""
        INSERT INTO link_ends
        (link_id, case_id, mark_id, other, score, commonness, proposed, sha256, proposer, basis)
        VALUES (:link, :case, :mark, :other, :score, :commonness, :at, :sha256, :examiner,
            {_BASIS_OF.format(":mark")})
    """,
    events.LinkJudged: f"""
        UPDATE link_ends SET decision = :decision, sha256 = :sha256, revision = revision + 1,
            examiner = iif({_STANDS}, examiner, :examiner), at = iif({_STANDS}, at, :at),
            decided_basis = iif({_STANDS}, decided_basis, {_BASIS_OF.format("mark_id")})
        {_THIS_END}
    """,
    events.LinkAligned: f"""
        UPDATE link_ends SET score = :score, sha256 = :sha256, revision = revision + 1,
            basis = {_BASIS_OF.format("mark_id")}
        {_THIS_END}
    """,
    events.SeriesNumbered: f"""
        UPDATE link_ends SET series_numbers = json_insert(series_numbers, '$[#]', :series)
        {_THIS_END}
    """,
    events.LinkRemoved: f"DELETE FROM link_ends {_THIS_END}",
}


def record(db: sqlite3.Connection, case: int, examiner: str, event: Event) -> None:
    """Log an event and carry it out. Casework changes in no other way."""
    apply(db, case, log.append(db, case, examiner, event))


def begin_case(db: sqlite3.Connection, case: int) -> None:
    """The blank row that a case's entries then fill in."""
    columns = "id, number, title, notes, opened"
    db.execute(f"INSERT INTO cases ({columns}) VALUES (?, '', '', '', '')", [case])


def apply(db: sqlite3.Connection, case: int, line: Line) -> None:
    """Bring a case's rows up to date with one more entry."""
    _update(db, "cases", case, head=line.hash)
    # These two need no details, which a purge erases.
    if line.action is Action.OPENED:
        _update(db, "cases", case, opened=line.at)
    elif line.action is Action.RECORDED_SHOE:
        _update(db, "cases", case, opened=line.at, kind="known shoe")
        _number(db, case, shoe_number(case))

    match event := line.event:
        case events.Named():
            _number(db, case, event.number)
            _update(db, "cases", case, "revision", title=event.title.strip())
        case events.CaseDescribed():
            _update(db, "cases", case, "details_revision", **event.details.model_dump(mode="json"))
        case events.ShoeDescribed():
            _update(db, "cases", case, "details_revision")
            db.execute(
                "REPLACE INTO shoes "
                "VALUES (:id, :person, :reference, :brand, :model, :retain_until)",
                event.details.model_dump(mode="json") | {"id": case},
            )
        case events.NotesWritten():
            _overwrite(db, case, line, event.notes)
            _update(db, "cases", case, "notes_revision", notes=event.notes)
        case events.Noted():
            _note(db, case, event, line)
        case events.PhotoAdded():
            photo, about = event.photo_id, event.model_dump(include={"name", "sha256", "doubt"})
            _insert(db, "photos", photo, case, role=event.role, **about)
            _insert(db, "marks", event.mark, case, photo_id=photo, **_UNPREPARED)
        case events.MarkAdded():
            _insert(db, "marks", event.mark, case, photo_id=event.photo, **_UNPREPARED)
        case events.RecipeSet():
            prepared = {"recipe": recipe_text(event.recipe), "basis": basis(event.recipe)}
            _update(db, "marks", event.mark, "revision", **prepared)
        case events.Searched():
            _insert(db, "searches", event.search, case, examiner=line.examiner, record="")
            _update(db, "searches", event.search, marks=json.dumps(event.marks))
            hashes = SearchHashes(sha256=event.sha256, pictures_sha256=event.pictures_sha256)
            _update(db, "searches", event.search, job=event.job, **dict(hashes))
        case events.Judged():
            _judge(db, case, event, line)
        case events.Concluded():
            _conclude(db, case, event, line)
        case _ if event and (statement := _AT_A_LINKS_END.get(type(event))):
            who = {"case": case, "examiner": line.examiner, "at": line.at}
            db.execute(statement, dict(event) | who)
        case events.AlertRaised():
            raised = event.model_dump(include={"reference", "design", "score"})
            _insert(db, "alerts", event.alert, case, mark_id=event.mark, raised=line.at, **raised)
            statement = f"UPDATE alerts SET basis = {_BASIS_OF.format('mark_id')} WHERE id = ?"
            db.execute(statement, [event.alert])
        case events.AlertClosed():
            _update(db, "alerts", event.alert, outcome=event.outcome)
        case events.Withdrawal():
            _update(db, TABLES[event.what], event.id, withdrawn=event.reason)
        case events.Reported():
            issue = {"examiner": line.examiner, "issued": line.at, "sha256": event.sha256}
            _insert(db, "reports", event.report, case, file="", **issue)
        case events.Redacted() if event.hashes:
            _update(db, "searches", event.search, **dict(event.hashes))
        case events.Purged():
            _purge(db, case, line.at)
            _number(db, case, event.number)
        case events.Sealed():
            _seal(db, case, event)


def recipe_text(recipe: Recipe) -> str:
    """Only the fields that were logged, so that steps can gain fields and the text not change."""
    logged = recipe.model_dump(mode="json", exclude_unset=True)
    return json.dumps(logged, sort_keys=True, separators=(",", ":"))


def nudges_text(nudges: Sequence[Nudge]) -> str:
    return json.dumps([[float(amount) for amount in nudge] for nudge in nudges])


def _number(db: sqlite3.Connection, case: int, number: str | None) -> None:
    if number is not None:
        _update(db, "cases", case, number=number, folded=folded(number))


def _note(db: sqlite3.Connection, case: int, event: events.Noted, line: Line) -> None:
    """The subject's own row has all of the entries as one text, and counts the change."""
    subject = events.subject(event)
    entries = signed.written(notes.entries(db, case, subject), line.examiner, event.text, line.at)
    notes.keep(db, case, subject, entries)
    text = signed.joined(entries)
    if event.candidate:
        _change_decision(db, event.candidate, note=text, examiner=line.examiner)
    elif event.mark:
        _change_conclusion(db, event.mark, note=text)
    else:
        _update(db, "cases", case, "notes_revision", notes=text)


def _overwrite(db: sqlite3.Connection, case: int, line: Line, text: str | None) -> dict[str, str]:
    """Sign the one text that formats 1 and 2 had. Returns it as its row's change, if it is one."""
    if text is None:
        return {}
    subject = events.subject(line.event)
    entries = signed.overwritten(notes.entries(db, case, subject), line.examiner, text, line.at)
    notes.keep(db, case, subject, entries)
    return {"note": text}


def _judge(db: sqlite3.Connection, case: int, event: events.Judged, line: Line) -> None:
    _change_decision(
        db,
        (event.search, event.rank),
        decision=event.decision,
        nudge=nudges_text([event.nudge, *event.other_nudges]),
        examiner=line.examiner,
        **_overwrite(db, case, line, event.note),
    )


def _conclude(db: sqlite3.Connection, case: int, event: events.Concluded, line: Line) -> None:
    changes: dict[str, object] = {**_overwrite(db, case, line, event.note)}
    query = "SELECT wording FROM conclusions WHERE mark_id = ?"
    [before] = db.execute(query, [event.mark]).fetchone() or [None]
    if event.note is None or event.wording != before:
        shortlist = _shortlisted(db, case) if event.shortlist is None else event.shortlist
        changes |= {
            "wording": event.wording,
            "examiner": line.examiner,
            "at": line.at,
            "basis": db.execute(f"SELECT {_BASIS_OF.format('?')}", [event.mark]).fetchone()[0],
            "shortlist": json.dumps(shortlist),
        }
    _change_conclusion(db, event.mark, **changes)


def _shortlisted(db: sqlite3.Connection, case: int) -> list[events.Ranked]:
    query = """
        SELECT search_id, rank FROM decisions JOIN searches ON id = search_id
        WHERE case_id = ? AND decision = 'shortlisted' AND withdrawn IS NULL ORDER BY 1, 2
    """
    return [(search, rank) for search, rank in db.execute(query, [case])]


def _change_decision(db: sqlite3.Connection, candidate: events.Ranked, **values: object) -> None:
    db.execute("INSERT OR IGNORE INTO decisions VALUES (?, ?, 'open', '', '[]', '', 0)", candidate)
    query = "SELECT rowid FROM decisions WHERE search_id = ? AND rank = ?"
    _update(db, "decisions", db.execute(query, candidate).fetchone()[0], "revision", **values)


def _change_conclusion(db: sqlite3.Connection, mark: int, **values: object) -> None:
    columns = "mark_id, note, examiner, at, revision"
    db.execute(f"INSERT OR IGNORE INTO conclusions ({columns}) VALUES (?, '', '', '', 0)", [mark])
    _update(db, "conclusions", mark, "revision", **values)


def _purge(db: sqlite3.Connection, case: int, at: str) -> None:
    db.execute("DELETE FROM shoes WHERE id = ?", [case])
    its_intakes = "SELECT intake_id FROM arrivals WHERE case_id = ?"  # Their notes may name it.
    db.execute(f"UPDATE intakes SET notes = '[]' WHERE id IN ({its_intakes})", [case])
    blank = CaseDetails(status="closed").model_dump(mode="json")
    _update(db, "cases", case, details_revision=0, **blank)
    for table in ("searches", "marks", "photos", "reports", "arrivals", "notes"):
        db.execute(f"DELETE FROM {table} WHERE case_id = ?", [case])
    _update(db, "cases", case, title="", notes="", revision=0, notes_revision=0, purged=at)
    db.execute(
        "UPDATE log SET details = NULL WHERE case_id = ? AND id < (SELECT max(id) FROM log)", [case]
    )


def _seal(db: sqlite3.Connection, case: int, event: events.Sealed) -> None:
    """Version 1 had no revisions, so they count from here."""
    _number(db, case, event.number)
    for search, hashes in event.searches.items():
        _update(db, "searches", search, **dict(hashes))
        db.execute("UPDATE decisions SET revision = 0 WHERE search_id = ?", [search])
    db.execute("UPDATE marks SET revision = 0 WHERE case_id = ?", [case])
    _update(db, "cases", case, revision=0, notes_revision=0)


def _insert(db: sqlite3.Connection, table: str, id: int, case: int, **values: object) -> None:
    columns, places = ", ".join(values), ", ?" * len(values)
    db.execute(
        f"INSERT INTO {table} (id, case_id, {columns}) VALUES (?, ?{places})",
        (id, case, *values.values()),
    )


def _update(
    db: sqlite3.Connection, table: str, id: int, counter: str | None = None, /, **values: object
) -> None:
    """Set a row's values, and count the change in the column `counter`."""
    changes = [f"{column} = ?" for column in values]
    if counter:
        changes.append(f"{counter} = {counter} + 1")
    db.execute(f"UPDATE {table} SET {', '.join(changes)} WHERE rowid = ?", (*values.values(), id))
