"""Rows as typed records."""

import json
import sqlite3
from contextlib import suppress

from treadbase.cases.basis import gave
from treadbase.cases.details import CaseDetails
from treadbase.cases.events import STILL
from treadbase.cases.kept_search import FrozenSearch, SearchFacts
from treadbase.cases.names import folded
from treadbase.cases.records import (
    IMPRESSION_VERDICT,
    Described,
    JudgedCandidate,
    Judgement,
    KeptSearch,
    MarkRecord,
    Photo,
    Report,
)
from treadbase.cases.store import contents, notes
from treadbase.errors import NotFoundError, StorageError

# A search falls with any of its marks.
SEARCH_IN_USE = """searches.withdrawn IS NULL AND NOT EXISTS (
    SELECT 1 FROM json_each(iif(json_valid(searches.marks), searches.marks, '[]')) AS searched
    JOIN marks AS its ON its.id = searched.value JOIN photos ON photos.id = its.photo_id
    WHERE ifnull(its.withdrawn, photos.withdrawn) IS NOT NULL
)"""
_MARKS = """
    SELECT marks.id, marks.case_id, photo_id, name, role, sha256, recipe, marks.revision,
        marks.basis, wording, note, examiner, at, shortlist, conclusions.basis AS concluded_on,
        conclusions.revision AS concluded,
        ifnull(photos.withdrawn, marks.withdrawn) AS withdrawn,
        (SELECT count(*) FROM marks AS m WHERE m.photo_id = photos.id) AS in_photo,
        (SELECT count(*) FROM marks AS m WHERE m.photo_id = photos.id AND m.id <= marks.id) AS place
    FROM marks JOIN photos ON photos.id = photo_id LEFT JOIN conclusions ON mark_id = marks.id
"""


def details(row: sqlite3.Row) -> CaseDetails:
    """Of a row of the cases. Blank if they cannot be read, which the case's problems then say."""
    try:
        return CaseDetails(**row)
    except ValueError:
        return CaseDetails()


def described(db: sqlite3.Connection, case: int) -> Described:
    row = contents.row(db, "cases", case)
    return Described(details=details(row), revision=row["details_revision"])


def case_numbers(db: sqlite3.Connection) -> dict[int, str]:
    return dict(map(tuple, db.execute("SELECT id, number FROM cases ORDER BY id")))


def case_numbered(db: sqlite3.Connection, number: str) -> int | None:
    found = db.execute("SELECT id FROM cases WHERE folded = ?", [folded(number)]).fetchone()
    return found and found[0]


def photo(db: sqlite3.Connection, id: int) -> Photo:
    marks = db.execute("SELECT id FROM marks WHERE photo_id = ? ORDER BY id", [id])
    return Photo(**contents.row(db, "photos", id), marks=[mark for [mark] in marks])


def photos(db: sqlite3.Connection, case: int) -> list[Photo]:
    return [photo(db, id) for id in _ids(db, "photos", case)]


def mark(db: sqlite3.Connection, id: int) -> MarkRecord:
    if row := db.execute(f"{_MARKS} WHERE marks.id = ?", [id]).fetchone():
        return _mark(db, row)
    raise NotFoundError(f"there is no number {id} among the marks")


def marks(db: sqlite3.Connection, case: int) -> list[MarkRecord]:
    return _readable_marks(db, _ids(db, "marks", case))


def _readable_marks(db: sqlite3.Connection, ids: list[int]) -> list[MarkRecord]:
    """The case's problems name any other."""
    found = []
    for id in ids:
        with suppress(StorageError, NotFoundError):
            found.append(mark(db, id))
    return found


def marks_of_other_cases(db: sqlite3.Connection, case: int) -> list[MarkRecord]:
    query = f"{_MARKS} WHERE role = 'mark' AND marks.case_id != ? ORDER BY marks.id"
    return [_mark(db, row) for row in db.execute(query, [case])]


def search(db: sqlite3.Connection, id: int) -> KeptSearch:
    case, examiner, withdrawn = contents.row(db, "searches", id, "case_id, examiner, withdrawn")
    frozen = contents.frozen_search(db, id)
    if frozen.scope == "impressions":
        frozen = _without_endorsement(frozen)
    judged = {row["rank"]: row for row in db.execute(_DECISIONS, [id])}
    searched = _readable_marks(db, frozen.mark_ids)
    linkable = _linkable(db, searched, frozen) if frozen.scope == "cases" else set()
    candidates = [
        JudgedCandidate(
            **dict(c),
            **dict(_judgement(db, judged.get(c.rank), len(frozen.marks))),
            linkable=c.mark_id in linkable,
        )
        for c in frozen.candidates
    ]
    facts = {name: getattr(frozen, name) for name in SearchFacts.model_fields}
    return KeptSearch(
        **facts,
        candidates=candidates,
        id=id,
        case_id=case,
        number=contents.number_of(db, "searches", id),
        examiner=examiner,
        withdrawn=withdrawn or next((own.withdrawn for own in searched if own.withdrawn), None),
        outdated=not all(_was_searched_as_it_stands(own, frozen) for own in searched),
        candidate_count=len(candidates),
    )


_DECISIONS = """
    SELECT decisions.*, case_id FROM decisions JOIN searches ON id = search_id WHERE search_id = ?
"""


def searches(db: sqlite3.Connection, case: int) -> tuple[list[KeptSearch], list[str]]:
    """Those that can be read, and what is wrong with the rest."""
    found, problems = [], []
    for id in _ids(db, "searches", case):
        try:
            found.append(search(db, id))
        except StorageError as error:
            problems.append(str(error))
    return found, problems


def search_made_by(db: sqlite3.Connection, case: int, job: str) -> int | None:
    query = "SELECT id FROM searches WHERE case_id = ? AND job = ?"
    found = db.execute(query, (case, job)).fetchone()
    return found and found[0]


def reports(db: sqlite3.Connection, case: int) -> list[Report]:
    query = "SELECT id, examiner, issued, sha256 FROM reports WHERE case_id = ? ORDER BY id"
    return [Report(**row, number=n) for n, row in enumerate(db.execute(query, [case]), 1)]


def _ids(db: sqlite3.Connection, table: str, case: int) -> list[int]:
    query = f"SELECT id FROM {table} WHERE case_id = ? ORDER BY id"
    return [id for [id] in db.execute(query, [case])]


def _mark(db: sqlite3.Connection, row: sqlite3.Row) -> MarkRecord:
    label = f"{row['name']}, mark {row['place']}" if row["in_photo"] > 1 else row["name"]
    try:
        conclusion = row["concluded"] and {
            **row,
            "revision": row["concluded"],
            "basis": row["concluded_on"],
            "shortlist": json.loads(row["shortlist"]),
            "entries": notes.entries(db, row["case_id"], f"conclusion {row['id']}"),
        }
        return MarkRecord.model_validate(
            {
                **row,
                "label": label,
                "recipe": json.loads(row["recipe"]),
                "conclusion": conclusion or {},
            }
        )
    except ValueError:
        raise StorageError(f"the record of {label} has been altered; {contents.CURE}") from None


def _judgement(db: sqlite3.Connection, row: sqlite3.Row | None, marks: int) -> Judgement:
    if row is None:
        return Judgement(nudges=[STILL] * marks)
    try:
        nudges = json.loads(row["nudge"])
        nudges += [STILL] * (marks - len(nudges))
        entries = notes.entries(db, row["case_id"], f"candidate {row['search_id']} {row['rank']}")
        return Judgement(**row, entries=entries, nudges=nudges, judged_by=row["examiner"])
    except (ValueError, TypeError):
        raise StorageError(f"a decision has been altered; {contents.CURE}") from None


def _linkable(db: sqlite3.Connection, searched: list[MarkRecord], search: FrozenSearch) -> set[int]:
    """The marks found that are still in use. A case's own test impression links to none."""
    for own in searched:
        if own.role != "mark" and contents.row(db, "cases", own.case_id, "kind")[0] == "case":
            return set()
    found = [candidate.mark_id for candidate in search.candidates if candidate.mark_id]
    return {mark.id for mark in _readable_marks(db, found) if not mark.withdrawn}


def _was_searched_as_it_stands(mark: MarkRecord, search: FrozenSearch) -> bool:
    """A photo of a sole takes no steps, and is searched by its predicted print."""
    recipes = (frozen.recipe for frozen in search.marks if frozen.sha256 == mark.sha256)
    return mark.role == "sole photo" or any(gave(mark.recipe, recipe) for recipe in recipes)


def _without_endorsement(search: FrozenSearch) -> FrozenSearch:
    """Done on reading, so that it holds for the searches that earlier versions kept."""
    neutral = {"stands_out": False, "lead": "none"}
    candidates = [candidate.model_copy(update=neutral) for candidate in search.candidates]
    return search.model_copy(update={"verdict": IMPRESSION_VERDICT, "candidates": candidates})
