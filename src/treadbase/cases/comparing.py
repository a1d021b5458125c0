"""The rules for changing a case's comparisons of marks with shoes."""

import datetime
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath
from typing import Literal

from treadbase.cases import comparisons, events, grounds, history, names
from treadbase.cases.actions import Action
from treadbase.cases.book.ledger import require_in_use, require_revision
from treadbase.cases.casebook import Casebook
from treadbase.cases.comparisons import Change, Feature, Length, Level, Marker
from treadbase.cases.details import shoe_number
from treadbase.cases.grounds import Grounds
from treadbase.cases.marks import MarkLoader
from treadbase.cases.records import MarkRecord
from treadbase.cases.store import contents, effects, log, queries
from treadbase.cases.workings import Frame, Workings, workings
from treadbase.errors import ConflictError, NotFoundError, UsageError
from treadbase.marks.finder import Finder
from treadbase.marks.recipe import Point, Recipe
from treadbase.matching.true_size.aligning import align, align_by_hand
from treadbase.system.files import PICTURE_SUFFIXES

MOST_IMPRESSIONS = 4  # More would not fit side by side.
FRAMES_KEPT = 64


@dataclass(frozen=True)
class Which:
    """One comparison, and who is changing it."""

    case: int
    number: int
    examiner: str


class Comparer:
    """Aligning takes seconds, so it is done before a transaction, and names what it was done on."""

    def __init__(
        self, book: Casebook, loader: MarkLoader, finder: Callable[[], Finder] = Finder
    ) -> None:
        """`finder` is asked each time, since a library's weights can change."""
        self.book, self.loader, self._finder = book, loader, finder
        self._frames = lru_cache(FRAMES_KEPT)(self._frame)

    def workings(self, case: int, number: int) -> Workings:
        with self.book.db.reading() as db:
            found = _grounds(db, case, number)
        return workings(found, lambda record: self._frames(record.id, record.recipe))

    def begin(self, mark: int, shoe: str, impressions: Sequence[int], examiner: str) -> Which:
        """Compare a mark with one shoe, whose impressions are the case's or a known shoe's."""
        record = self.book.mark(mark)
        require_in_use(record.withdrawn, "mark")
        if record.role != "mark":
            raise UsageError(f"a shoe is compared with a mark, not with a {record.role}")
        named = comparisons.Named(mark=mark, shoe=_required(shoe))
        _require_room(len(impressions))
        added = self._adding(record, impressions, examiner)
        with self.book.changing(record.case_id) as db:
            begun = history.comparisons(log.lines(db, record.case_id))
            which = Which(record.case_id, len(begun) + 1, examiner)
            _record(db, which, named, *added)
        return which

    def add_impressions(self, which: Which, impressions: Sequence[int]) -> None:
        """One that the comparison has already stays as it is."""
        with self._changing(which) as (_, before):
            _require_room(len(before.impressions) + len(impressions))
        added = self._adding(before.mark, impressions, which.examiner)
        with self._changing(which) as (db, now):
            _record(db, which, *(it for it in added if it.picture not in now.comparison.pictures))

    def describe(
        self, which: Which, shoe: str, dates: Mapping[int, datetime.date | None], revision: int
    ) -> None:
        """Name the shoe, and date its impressions, which `dates` gives by id."""
        with self._changing(which) as (db, now):
            current = now.comparison
            require_revision(revision, current.revision, current, "this comparison")
            if (shoe := _required(shoe)) != current.shoe:
                _record(db, which, comparisons.Named(mark=current.mark, shoe=shoe))
            for one in current.impressions:
                if (date := dates.get(one.picture, one.date)) != one.date:
                    _record(db, which, comparisons.ImpressionDated(picture=one.picture, date=date))

    def align(self, which: Which, picture: int, pairs: Sequence[tuple[Point, Point]]) -> None:
        """On the examiner's pairs of points or, with none, automatically."""
        with self._changing(which) as (_, before):
            _require_impression(before, picture)
        aligned = self._aligned(before.mark, before.pictures[picture], pairs)
        with self._changing(which) as (db, now):
            _require_impression(now, picture)
            [current] = (one for one in now.impressions if one.picture == picture)
            if (aligned.fit, aligned.basis) != (current.fit, current.basis):
                _record(db, which, aligned)

    def add_marker(self, which: Which, on: int, point: Point, feature: Feature, note: str) -> None:
        with self._changing(which) as (db, now):
            _require_picture(now, on)
            number = max((marker.number for marker in now.comparison.markers), default=0) + 1
            marker = Marker(number=number, on=on, point=point, feature=feature, note=note)
            _record(db, which, comparisons.MarkerSet(marker=marker))

    def change_marker(self, which: Which, marker: Marker) -> None:
        """Its `revision` is the one that the change was made on."""
        with self._changing(which) as (db, now):
            _require_picture(now, marker.on)
            current = {one.number: one for one in now.comparison.markers}.get(marker.number)
            if current is None:
                raise NotFoundError(f"marker {marker.number} has been removed")
            require_revision(marker.revision, current.revision, current, "this marker")
            if marker != current:
                changed = marker.model_copy(update={"revision": current.revision + 1})
                _record(db, which, comparisons.MarkerSet(marker=changed))

    def measure(self, which: Which, on: int, points: tuple[Point, Point]) -> None:
        with self._changing(which) as (db, now):
            _require_picture(now, on)
            number = max((length.number for length in now.comparison.lengths), default=0) + 1
            length = Length(number=number, on=on, points=points)
            _record(db, which, comparisons.Measured(length=length))

    def remove(
        self, which: Which, part: Literal["marker", "length", "impression"], id: int
    ) -> None:
        """An impression takes its markers and lengths with it, and stays in the case."""
        with self._changing(which) as (db, now):
            removed, current = comparisons.Removed(part=part, id=id), now.comparison
            if current.model_copy(update=removed.made(current, which.examiner, "")) != current:
                _record(db, which, removed)

    def conclude(
        self, which: Which, level: Level | None, note: str, basis: str, revision: int
    ) -> None:
        """`basis` is that of the workings which the examiner saw. No level takes it back."""
        with self._changing(which) as (db, now):
            current = now.comparison.conclusion
            require_revision(revision, current.revision, current, "this conclusion")
            if level:
                _require_grounds(now, level, note, basis)
            concluded = comparisons.Concluded(level=level, note=note if level else "", basis=basis)
            if (level, concluded.note) != (
                current.level,
                current.note,
            ) or now.conclusion_is_outdated:
                _record(db, which, concluded)

    def withdraw(self, which: Which, reason: str) -> None:
        """Keep it out of reports. It stays in the log, and can be restored."""
        if not (reason := reason.strip()):
            raise UsageError("give a reason for withdrawing the comparison")
        with self._changing(which) as (db, _):
            _record(db, which, comparisons.Withdrawn(reason=reason))

    def restore(self, which: Which) -> None:
        with self.book.changing(which.case) as db:
            now = _grounds(db, which.case, which.number)
            require_in_use(now.mark.withdrawn, "comparison's mark")
            if now.withdrawn:
                _record(db, which, comparisons.Withdrawn(reason=None))

    @contextmanager
    def _changing(self, which: Which) -> Iterator[tuple[sqlite3.Connection, Grounds]]:
        with self.book.changing(which.case) as db:
            now = _grounds(db, which.case, which.number)
            require_in_use(now.withdrawn, "comparison")
            yield db, now

    def _adding(
        self, mark: MarkRecord, impressions: Sequence[int], examiner: str
    ) -> list[comparisons.ImpressionDated | comparisons.Aligned]:
        """The changes that add these impressions, each aligned."""
        names.required(examiner)
        records = [self._usable(mark.case_id, id) for id in dict.fromkeys(impressions)]
        changes: list[comparisons.ImpressionDated | comparisons.Aligned] = []
        for record in records:
            own = self._prepared(self._in_case(mark.case_id, record, examiner), examiner)
            changes += comparisons.ImpressionDated(picture=own.id), self._aligned(mark, own, ())
        return changes

    def _usable(self, case: int, id: int) -> MarkRecord:
        record = self.book.mark(id)
        require_in_use(record.withdrawn, record.role)
        if record.role != "test impression":
            raise UsageError(f"only a test impression shows a shoe's size, and not a {record.role}")
        with self.book.db.reading() as db:
            [kind] = contents.row(db, "cases", record.case_id, "kind")
        if record.case_id != case and kind != "known shoe":
            raise UsageError("that test impression belongs to another case")
        return record

    def _in_case(self, case: int, record: MarkRecord, examiner: str) -> MarkRecord:
        """A known shoe expires, so a case keeps its own copy of what a conclusion rests on.

        The copy is named by number, since a file's name may be a person's.
        """
        if record.case_id == case:
            return record
        name = f"{shoe_number(record.case_id)}, impression {record.id}"
        with self.book.db.reading() as db:
            held = [one for one in queries.marks(db, case) if not one.withdrawn]
        for one in held:
            if (PurePath(one.name).stem, one.sha256) == (name, record.sha256):
                return one
        content = self.book.original(record.photo_id)
        name += _picture_suffix(record.name)
        [copy] = self.book.add_photo(case, name, content, "test impression", examiner).marks
        return self.book.set_recipe(copy, record.recipe, examiner)

    def _prepared(self, record: MarkRecord, examiner: str) -> MarkRecord:
        """With its ruler read and its print outlined, as automatic steps."""
        from treadbase.matching.true_size.comparison import prepared_impression

        if not (record.recipe.leaves_open("scale") or record.recipe.leaves_open("outline")):
            return record
        recipe = prepared_impression(self.loader.load(record), self._finder()).recipe
        return self.book.set_recipe(record.id, recipe, examiner, record.revision, Action.PROPOSED)

    def _aligned(
        self, mark: MarkRecord, impression: MarkRecord, pairs: Sequence[tuple[Point, Point]]
    ) -> comparisons.Aligned:
        both = self.loader.load(mark), self.loader.load(impression)
        return comparisons.Aligned(
            picture=impression.id,
            fit=align_by_hand(*both, pairs) if pairs else align(*both),
            basis=grounds.fit_basis(mark, impression),
        )

    def _frame(self, mark: int, recipe: Recipe) -> Frame:
        return Frame.of(self.loader.load(self.book.mark(mark), recipe))


def _grounds(db: sqlite3.Connection, case: int, number: int) -> Grounds:
    for one in grounds.of_case(history.comparisons(log.lines(db, case)), queries.marks(db, case)):
        if one.comparison.number == number:
            return one
    raise NotFoundError(f"this case has no comparison {number}")


def _record(db: sqlite3.Connection, which: Which, *changes: Change) -> None:
    for change in changes:
        concluding = isinstance(change, comparisons.Concluded)
        event = events.Compared(
            action=Action.CONCLUDED_ON_SHOE if concluding else Action.COMPARED,
            comparison=which.number,
            change=change,
        )
        effects.record(db, which.case, which.examiner, event)


def _picture_suffix(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    return suffix if suffix in PICTURE_SUFFIXES else ""


def _required(shoe: str) -> str:
    if not (shoe := names.tidy(shoe)):
        raise UsageError("give the shoe a name, such as its exhibit number")
    return shoe


def _require_room(impressions: int) -> None:
    if impressions > MOST_IMPRESSIONS:
        raise UsageError(f"a comparison holds at most {MOST_IMPRESSIONS} test impressions")


def _require_picture(now: Grounds, id: int) -> None:
    if id not in (picture.id for picture in now.in_use):
        raise NotFoundError("that picture is not in this comparison")


def _require_impression(now: Grounds, id: int) -> None:
    if id not in (impression.picture for impression in now.impressions):
        raise NotFoundError("that test impression is not in this comparison")


def _require_grounds(now: Grounds, level: Level, note: str, basis: str) -> None:
    if now.unready:
        raise UsageError(f"first {now.unready[0]}")
    if basis != now.basis:
        raise ConflictError(
            "the comparison has changed since you last saw it; look again first", now.comparison
        )
    if lacking := now.lacking_for(level):
        raise UsageError(f"that conclusion cannot be given yet: {lacking}")
    if not note.strip():
        raise UsageError("give the reasons for the conclusion")
