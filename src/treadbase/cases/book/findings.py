"""A case as a whole: the examiner's conclusions, a colleague's review, and issued reports."""

import datetime
import sqlite3
from collections.abc import Sequence
from types import EllipsisType

from treadbase.cases import events, history, narration
from treadbase.cases.account import account, mark_account
from treadbase.cases.book.covers import require_a_case
from treadbase.cases.book.ledger import (
    is_news,
    next_id,
    require_in_use,
    require_latest,
    write_note,
)
from treadbase.cases.book.links import Links
from treadbase.cases.conclusions import NAMES_FOOTWEAR, Conclusion, Wording
from treadbase.cases.kept_search import sha256
from treadbase.cases.link_records import End
from treadbase.cases.names import same_person
from treadbase.cases.records import Case, MarkRecord, Review, library_searches
from treadbase.cases.shortlist import Design
from treadbase.cases.store import contents, effects, links, log, notes, picks, queries, verify
from treadbase.errors import ConflictError, UsageError


class Reviews(Links):
    """A review or a report is of one `state` of the case, and is refused if that has passed."""

    def case(self, id: int) -> Case:
        with self.db.reading() as db:
            return _case(db, id, self._news(db, id))

    def conclude(
        self,
        mark: int,
        wording: Wording | EllipsisType | None,
        note: str | None,
        examiner: str,
        revision: int | None = None,
        *,
        anew: bool = False,
    ) -> Conclusion:
        """Conclude on a mark, unless `wording` is `...`, and write the examiner's own reasons.

        The conclusion is whoever's chose its wording, and names what was shortlisted then. To keep
        the wording but take it over, on the mark and the shortlist as they now are, say `anew`.
        """
        with self.changing(self._case_of("marks", mark)) as db:
            record = queries.mark(db, mark)
            current, case = record.conclusion, record.case_id
            wording = current.wording if wording is ... else wording
            named = picks.shortlist(db, record).shortlisted if wording in NAMES_FOOTWEAR else []
            shortlist = [(pick.search, pick.rank) for pick in named]
            stands = current.examiner, current.basis, current.shortlist
            concludes = wording != current.wording or bool(
                anew and wording and stands != (examiner, record.basis, shortlist)
            )
            if not concludes and not is_news(current.entries, examiner, note):
                return current
            require_in_use(record.withdrawn, "mark")
            require_latest(db, case, f"conclusion {mark}", current, examiner, revision)
            if record.role != "mark":
                raise UsageError(f"a conclusion is about a mark, not a {record.role}")
            if concludes:
                _require_grounds(db, record, wording)
                concluded = events.Concluded(mark=mark, wording=wording, shortlist=shortlist)
                effects.record(db, case, examiner, concluded)
            if note is not None:
                write_note(db, case, examiner, events.Noted(text=note, mark=mark))
            return queries.mark(db, mark).conclusion

    def designs_tied(self) -> list[tuple[End, datetime.date | None, Design]]:
        """What conclusions name, with each offence's date, and what is shortlisted for known shoes,
        with the day that each was recorded."""
        tied = []
        with self.db.reading() as db:
            for mark in (queries.mark(db, id) for id in picks.marks_with_a_shortlist(db)):
                end = links.end(db, mark.id)
                date = end.details.date
                if end.kind == "known shoe":
                    [opened] = contents.row(db, "cases", end.case, "opened")
                    date = datetime.datetime.fromisoformat(opened).date()
                if end.kind == "known shoe" or mark.conclusion.wording:
                    tied += [
                        (end, date, pick.design) for pick in picks.shortlist(db, mark).suggested
                    ]
        return tied

    def review(self, case: int, note: str, examiner: str, state: str | None = None) -> Review:
        """Sign off the findings. `state` is that of the case as the reviewer saw it."""
        with self.changing(case) as db:
            current = _case(db, case)
            if any(same_person(examiner, worker) for worker in current.examiners):
                raise UsageError(
                    "a review must come from a colleague who has not worked on the case"
                )
            _require_state(state, current)
            if current.problems:
                raise UsageError(f"this case cannot be signed off: {current.problems[0]}")
            effects.record(db, case, examiner, events.Reviewed(note=note, state=current.state))
            review = history.last_review(log.lines(db, case))
            assert review
            return review

    def report(self, id: int) -> bytes:
        """As it was issued: a PDF or, from version 1, a page of HTML."""
        with self.db.reading() as db:
            return contents.report(db, id)

    def report_number(self, id: int) -> int:
        """Its place among its case's reports."""
        with self.db.reading() as db:
            return contents.number_of(db, "reports", id)

    def keep_report(
        self, case: int, content: bytes, examiner: str, state: str | None = None
    ) -> int:
        """`state` is that of the case that the report was made from."""
        with self.changing(case) as db:
            require_a_case(db, case)
            _require_state(state, _case(db, case))
            report = next_id(db, "reports")
            reported = events.Reported(report=report, sha256=sha256(content))
            effects.record(db, case, examiner, reported)
            contents.keep_report(db, report, content)
        return report

    def log_export(self, case: int, bundle_sha256: str, examiner: str) -> None:
        with self.changing(case) as db:
            effects.record(db, case, examiner, events.Exported(sha256=bundle_sha256))


def _case(db: sqlite3.Connection, id: int, alerts: Sequence[tuple[int, str]] = ()) -> Case:
    row, lines, marks = contents.row(db, "cases", id), log.lines(db, id), queries.marks(db, id)
    searches, unreadable = queries.searches(db, id)
    state, review = history.state(lines), history.last_review(lines)
    accounted = [mark_account(picks.shortlist(db, mark), searches) for mark in marks]
    comparisons, ends = history.comparisons(lines), links.ends_in(db, id)
    holds = review is not None and review.state == state
    return Case(
        **row,
        details=queries.details(row),
        note_entries=notes.entries(db, id, "notes"),
        state=state,
        examiners=history.examiners(lines),
        photos=queries.photos(db, id),
        marks=accounted,
        searches=searches,
        comparisons=comparisons,
        links=ends,
        account=account(accounted, searches, comparisons, ends, alerts),
        reports=queries.reports(db, id),
        review=review if holds else None,
        lapsed_review=None if holds else review,
        log=narration.entries(lines, {mark.id: mark.label for mark in marks}),
        log_intact=verify.is_log_intact(db, id, lines),
        problems=verify.disagreements(db, id, lines) + unreadable,
    )


def _require_grounds(db: sqlite3.Connection, mark: MarkRecord, wording: Wording | None) -> None:
    """A wording that speaks of a search or of footwear needs one behind it."""
    searches, _ = queries.searches(db, mark.case_id)
    if wording in NAMES_FOOTWEAR and not picks.shortlist(db, mark).shortlisted:
        raise UsageError("that wording names footwear, so first shortlist a candidate of this mark")
    if wording == "none found" and not library_searches(searches, mark.id):
        raise UsageError("that wording speaks of a search, so first search the library")


def _require_state(given: str | None, case: Case) -> None:
    if given not in (None, case.state):
        raise ConflictError("the case has changed since you last saw it; look again first", case)
