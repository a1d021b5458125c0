"""Opening cases, finding them again, and what is written on their covers."""

import sqlite3

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.book.ledger import Ledger, is_news, next_id, require_latest, write_note
from treadbase.cases.details import SHOE_NUMBER, CaseDetails
from treadbase.cases.names import tidy
from treadbase.cases.records import CaseCounts, CaseFilter, CaseSummary, Described, Heading, Notes
from treadbase.cases.store import contents, effects, listing, notes, queries
from treadbase.errors import UsageError

CASES_A_PAGE = 200


class Filing(Ledger):
    """A case's number, title, details and notes."""

    def cases(
        self, wanted: CaseFilter | str = "", offset: int = 0, limit: int = CASES_A_PAGE
    ) -> list[CaseSummary]:
        """Newest first, those that pass a filter, or hold every word of a text."""
        if isinstance(wanted, str):
            wanted = CaseFilter(text=wanted)
        with self.db.reading() as db:
            return listing.cases(db, wanted, offset, limit)

    def counts(self, wanted: CaseFilter) -> CaseCounts:
        """How many cases pass a filter, and how many would with each other value of a detail."""
        with self.db.reading() as db:
            return listing.counts(db, wanted)

    def open_case(
        self, number: str, title: str, examiner: str, details: CaseDetails | None = None
    ) -> int:
        with self.writing() as db:
            return open_case(db, number, title, examiner, details or CaseDetails())

    def correct(
        self, case: int, number: str, title: str, examiner: str, revision: int | None = None
    ) -> Heading:
        """Put a mistyped number or title right."""
        with self.changing(case) as db:
            require_a_case(db, case)
            current = Heading(**contents.row(db, "cases", case))
            number, title = _free_number(db, number, case), tidy(title)
            if (number, title) != (current.number, current.title):
                require_latest(db, case, "heading", current, examiner, revision)
                corrected = events.Named(action=Action.CORRECTED, number=number, title=title)
                effects.record(db, case, examiner, corrected)
            return Heading(**contents.row(db, "cases", case))

    def describe(
        self, case: int, changes: CaseDetails, examiner: str, revision: int | None = None
    ) -> Described:
        """Change the details that `changes` was given. The others stay."""
        with self.changing(case) as db:
            require_a_case(db, case)
            current = queries.described(db, case)
            given = {name: getattr(changes, name) for name in changes.model_fields_set}
            if (details := current.details.model_copy(update=given)) != current.details:
                require_latest(db, case, "details", current, examiner, revision)
                describe(db, case, details, examiner)
            return queries.described(db, case)

    def set_notes(self, case: int, text: str, examiner: str, revision: int | None = None) -> Notes:
        """Replace the examiner's own entry. The others' stay."""
        with self.changing(case) as db:
            if is_news((current := _notes(db, case)).entries, examiner, text):
                require_latest(db, case, "notes", current, examiner, revision)
                write_note(db, case, examiner, events.Noted(text=text))
            return _notes(db, case)


def _notes(db: sqlite3.Connection, case: int) -> Notes:
    row = contents.row(db, "cases", case, "notes AS note, notes_revision AS revision")
    return Notes(**row, entries=notes.entries(db, case, "notes"))


def open_case(
    db: sqlite3.Connection, number: str, title: str, examiner: str, details: CaseDetails
) -> int:
    """Within the caller's transaction."""
    number, case = _free_number(db, number), next_id(db, "cases")
    effects.begin_case(db, case)
    opened = events.Named(action=Action.OPENED, number=number, title=tidy(title))
    effects.record(db, case, examiner, opened)
    describe(db, case, details, examiner)
    return case


def require_a_case(db: sqlite3.Connection, case: int) -> None:
    """A known shoe is kept as a case is, but has details of its own, and no report."""
    if contents.row(db, "cases", case, "kind")[0] != "case":
        raise UsageError("that is a known shoe, not a case")


def describe(db: sqlite3.Connection, case: int, after: CaseDetails, examiner: str) -> None:
    """Within the caller's transaction."""
    if after == (before := queries.described(db, case).details):
        return
    reassigned = before.model_copy(update={"owner": after.owner, "status": after.status})
    action: events.DetailsAction = Action.ASSIGNED if after == reassigned else Action.DESCRIBED
    effects.record(db, case, examiner, events.CaseDescribed(action=action, details=after))


def _free_number(db: sqlite3.Connection, number: str, case: int | None = None) -> str:
    if not (number := tidy(number)):
        raise UsageError("a case needs a number")
    if SHOE_NUMBER.fullmatch(number):
        raise UsageError(f"{number} is how known shoes are numbered; give the case another number")
    if queries.case_numbered(db, number) not in (None, case):
        raise UsageError(f"case {number} exists already")
    return number
