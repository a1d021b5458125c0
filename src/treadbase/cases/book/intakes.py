"""Filing an uploaded folder's photos in their cases. A file is filed once, or not at all."""

import itertools
import json
import sqlite3
import uuid
from collections.abc import Sequence

from treadbase.cases import events, names
from treadbase.cases.book.covers import describe, open_case
from treadbase.cases.book.photos import add_photo
from treadbase.cases.book.uploads import LITTER, Uploads, suffix
from treadbase.cases.details import LONGEST_LIST, CaseDetails
from treadbase.cases.intake.plan import plan
from treadbase.cases.intake.records import (
    Arrival,
    Cover,
    DateOrder,
    FileState,
    Intake,
    IntakeCase,
    IntakeFile,
    Plan,
)
from treadbase.cases.intake.table import read_rows
from treadbase.cases.store import arrivals, contents, log, queries
from treadbase.errors import InputError, UsageError
from treadbase.marks.recipe import Recipe
from treadbase.system.database import plain
from treadbase.system.files import PICTURE_SUFFIXES

PURGED_FROM_A_FOLDER = (
    "A case was purged, and its files were taken out of this folder, with any table that named it"
)


class Intakes(Uploads):
    """An intake is an upload of scene photos. Once it starts, its plan is fixed."""

    def begin_intake(self, examiner: str, expected: int = 0) -> str:
        self.begin_upload(id := uuid.uuid4().hex, names.required(examiner), expected)
        return id

    def intake(self, id: str, order: DateOrder | None = None) -> Intake:
        """Without its job, and so "finished" as soon as it has started."""
        with self.db.reading() as db:
            row, files = arrivals.intake(db, id), arrivals.rows(db, id)
            if started := row["received"] is not None:
                planned = Plan(notes=json.loads(row["notes"]))
                covers = {file["path"]: Cover.model_validate_json(file["cover"]) for file in files}
            else:
                planned = _plan(db, id, order)
                covers = {path: place.cover for path, place in planned.destinations.items()}
            cases = _grouped(files, covers)
            scales = {file["path"]: file["px_per_cm"] for file in files}
            scales |= {path: place.px_per_cm for path, place in planned.destinations.items()}
            return Intake(
                id=id,
                examiner=row["examiner"],
                created=row["created"],
                expected=row["expected"],
                received=row["received"] if started else len(files),
                notes=planned.notes,
                state="finished" if started else "uploading",
                cases=[_intake_case(db, *case, scales, row["created"]) for case in cases.items()],
                tables=[file["path"] for file in files if _is_table(file)],
                problem=planned.problem,
                ambiguous_dates=planned.ambiguous_dates,
            )

    def intakes(self) -> list[str]:
        """Newest first."""
        with self.db.reading() as db:
            return arrivals.intakes(db)

    def intake_job(self, id: str) -> str | None:
        with self.db.reading() as db:
            return arrivals.intake(db, id)["job"]

    def start_intake(self, id: str, order: DateOrder | None, job: str) -> None:
        """Fix its plan, unless that is done, and note the job that will carry it out."""
        with self.db.writing() as db:
            if arrivals.intake(db, id)["received"] is None:
                planned, files = _plan(db, id, order), arrivals.rows(db, id)
                if planned.problem:
                    raise UsageError(planned.problem)
                arrivals.keep_plan(db, id, planned, len(files))
                covers = {path: place.cover for path, place in planned.destinations.items()}
                for cover, own in _grouped(files, covers).items():
                    if case := _destined(db, cover, own)[1]:
                        arrivals.assign(db, id, cover.model_dump_json(), case)
            arrivals.set_job(db, id, job)

    def drop_filed_intakes(self, older_than_days: int) -> None:
        """Forget what became of their files. One with photos still to file is kept."""
        with self.db.reading() as db:
            waiting = {folder.id for folder in arrivals.waiting_folders(db)}
            filed = [id for id in arrivals.intakes(db, older_than_days) if id not in waiting]
        for id in filed:
            self.drop_upload(id)

    def unfinished_arrivals(self, id: str) -> list[Arrival]:
        with self.db.reading() as db:
            return arrivals.unfinished(db, id)

    def arrival_content(self, arrival: Arrival) -> bytes:
        """Refused if this very file has been filed, as when a folder is dropped again."""
        with self.db.reading() as db:
            row = arrivals.row(db, arrival.id)
            cover = Cover.model_validate_json(row["cover"])
            if repeat := _as_a_repeat(db, row, cover, row["case_id"]):
                raise InputError(repeat)
            return arrivals.content(db, arrival.id)

    def file_arrival(
        self,
        arrival: Arrival,
        proposals: Sequence[Recipe],
        note: str,
        examiner: str,
        doubt: str = "",
    ) -> int:
        """Make it a photo of its case, which is opened if need be. Returns the photo's id."""
        with self.writing() as db:
            row = arrivals.row(db, arrival.id)
            cover = Cover.model_validate_json(row["cover"])
            number, case = _destined(db, cover, [row])
            case = case or open_case(db, number, cover.title, examiner, cover.details)
            arrivals.assign(db, row["intake_id"], row["cover"], case)
            describe(db, case, _merged(queries.described(db, case).details, cover), examiner)
            content = arrivals.content(db, arrival.id)
            photo = add_photo(db, case, arrival.name, content, "mark", examiner, proposals, doubt)
            arrivals.settle(db, arrival.id, "filed", note, photo.id)
        return photo.id

    def settle_arrival(self, arrival: Arrival, state: FileState, note: str = "") -> None:
        with self.db.writing() as db:
            arrivals.settle(db, arrival.id, state, note)


def forget_case(db: sqlite3.Connection, case: int) -> None:
    """For a purge: take the case out of every dropped folder, before it loses its photos and log.

    A table that names it goes whole, since it cannot be rewritten.
    """
    own, numbers = {photo.sha256 for photo in queries.photos(db, case)}, _numbers_of(db, case)
    for id in arrivals.uploads(db):
        files = arrivals.rows(db, id)
        # A table can give one photo to two cases.
        gone = {f["path"] for f in files if f["sha256"] in own and f["case_id"] in (None, case)}
        # A case's folder may also have been dropped on the library by mistake.
        may_be_of_cases = gone or not id.startswith(arrivals.OF_REFERENCES)
        if may_be_of_cases and arrivals.intake(db, id)["received"] is None:
            covers = {path: place.cover for path, place in _plan(db, id, None).destinations.items()}
            for cover, its in _grouped(files, covers).items():
                if _destined(db, cover, its)[1] == case:
                    gone |= {file["path"] for file in its}
            tables = [file for file in files if _is_table(file)]
            gone |= {t["path"] for t in tables if gone or numbers & _numbers_in(db, t)}
        arrivals.remove(db, id, gone, PURGED_FROM_A_FOLDER)
        if gone and len(gone) == len(files):
            arrivals.drop(db, id)


def _numbers_of(db: sqlite3.Connection, case: int) -> set[str]:
    """Every number that a case has had, folded."""
    named = (line.event for line in log.lines(db, case))
    return {names.folded(event.number) for event in named if isinstance(event, events.Named)}


def _numbers_in(db: sqlite3.Connection, table: sqlite3.Row) -> set[str]:
    try:
        rows, _ = read_rows(table["path"], arrivals.content(db, table["id"]))
    except InputError:
        return set()
    return {names.folded(row.cells["case"]) for row in rows if "case" in row.cells}


def _is_table(file: sqlite3.Row) -> bool:
    return bool(file["sha256"]) and suffix(file["path"]) not in PICTURE_SUFFIXES


def _plan(db: sqlite3.Connection, id: str, order: DateOrder | None) -> Plan:
    files = arrivals.rows(db, id)
    kept = {file["path"] for file in files if file["sha256"]}
    photos = [path for path in kept if suffix(path) in PICTURE_SUFFIXES]
    tables = {f["path"]: contents.load(db, f["sha256"]) or b"" for f in files if _is_table(f)}
    planned = plan(photos, tables, order)
    planned.notes.extend(json.loads(arrivals.intake(db, id)["notes"] or "[]"))
    paths = (file["path"] for file in files)
    if others := [path for path in paths if path not in kept and not LITTER.search(path)]:
        planned.notes.append(f"Neither picture nor table, and left out: {', '.join(others[:20])}")
    return planned


def _grouped(
    files: Sequence[sqlite3.Row], covers: dict[str, Cover]
) -> dict[Cover, list[sqlite3.Row]]:
    cases: dict[Cover, list[sqlite3.Row]] = {}
    for file in files:
        if cover := covers.get(file["path"]):
            cases.setdefault(cover, []).append(file)
    return cases


def _destined(
    db: sqlite3.Connection, cover: Cover, files: Sequence[sqlite3.Row]
) -> tuple[str, int | None]:
    """The number that some files will be filed under, and its case if that exists."""
    if case := files[0]["case_id"]:
        return contents.row(db, "cases", case, "number")[0], case
    holders = arrivals.cases_holding(db, [file["sha256"] for file in files])
    if not queries.case_numbered(db, cover.number):
        for case in sorted(holders):
            if names.folded(cover.number) in _numbers_of(db, case):  # It has been renumbered.
                return contents.row(db, "cases", case, "number")[0], case
    for copy in itertools.count(1):
        number = f"{cover.number} ({copy})" if copy > 1 else cover.number
        if not (case := queries.case_numbered(db, number)):
            break
        purged, kind = contents.row(db, "cases", case, "purged, kind")
        if kind == "case" and not purged and (cover.stated or case in holders):
            break
    return number, case


def _intake_case(
    db: sqlite3.Connection,
    cover: Cover,
    files: Sequence[sqlite3.Row],
    scales: dict[str, float | None],
    created: str,
) -> IntakeCase:
    number, case = _destined(db, cover, files)
    details = _merged(queries.described(db, case).details, cover) if case else cover.details
    nothing_filed = all(file["photo_id"] is None for file in files)

    def shown(file: sqlite3.Row) -> IntakeFile:
        repeat = file["state"] == "waiting" and _as_a_repeat(db, file, cover, case)
        note = f"{repeat}, so it will not be added" if repeat else file["note"]
        about = {"px_per_cm": scales[file["path"]], "note": note, "photo": file["photo_id"]}
        return IntakeFile(**{**file, **about})

    return IntakeCase(
        number=number,
        id=case,
        existing=case is not None
        and (nothing_filed or contents.row(db, "cases", case, "opened")[0] < created),
        details=details,
        warnings=[
            f"the table's {name} is {given}, but the case has {kept}, which stays"
            for name in ("offence", "date", "place", "owner")
            if (given := getattr(cover.details, name))
            and plain(given) != plain(kept := getattr(details, name))
        ],
        files=[*map(shown, files)],
    )


def _as_a_repeat(db: sqlite3.Connection, file: sqlite3.Row, cover: Cover, case: int | None) -> str:
    """Why a file has been filed already, if it has. Only a table can put one in two cases."""
    if case and case in arrivals.cases_holding(db, [file["sha256"]]):
        return "its case has this photo already"
    if not cover.stated and arrivals.cases_holding(db, [file["sha256"]], in_use=True):
        return "another case has this photo already"
    return ""


def _merged(stored: CaseDetails, cover: Cover) -> CaseDetails:
    """A table fills a case's blanks and adds to its exhibits. New photos put it in the queue."""
    given = cover.details
    filled = {name: value or getattr(given, name) for name, value in stored}
    listed = [exhibit for details in (stored, given) for exhibit in details.exhibits.split(", ")]
    exhibits = ", ".join(filter(None, dict.fromkeys(listed)))[:LONGEST_LIST]
    return CaseDetails.model_validate(filled | {"exhibits": exhibits, "status": "new"})
