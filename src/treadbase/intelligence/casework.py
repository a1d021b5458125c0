"""Casework that needs more than the casebook: pixels, the library or a job.

Whatever runs a model is imported when it is first needed, so that the server starts without torch.
"""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import Field

from treadbase.cases import names
from treadbase.cases.book.photos import begins
from treadbase.cases.casebook import Casebook
from treadbase.cases.events import SOFTWARE, PhotoRole
from treadbase.cases.kept_search import Snapshot
from treadbase.cases.marks import MarkLoader, large_picture
from treadbase.cases.records import MarkRecord, Photo
from treadbase.errors import InputError, StorageError, UsageError
from treadbase.formats.decoding import decode
from treadbase.intelligence.arriving import doubt_on_arrival, proposed, proposed_for_impression
from treadbase.intelligence.filer import Filer
from treadbase.intelligence.intelligence import Intelligence
from treadbase.library.library import Library
from treadbase.marks.recipe import Recipe
from treadbase.system.jobs import Job, Jobs, Running
from treadbase.system.records import Record
from treadbase.system.reserve import Reserve
from treadbase.system.rounds import attend_to, periodically

Line = Annotated[str, Field(max_length=300)]
STRETCHES = "test impressions are compared at true size: begin a comparison"


class NewSearch(Record):
    """Marks of one shoe, and what to search. `where` filters the library by its fields."""

    marks: Annotated[list[int], Field(min_length=1, max_length=12)]
    scope: Literal["library", "cases", "impressions"] = "library"
    where: dict[Line, Line] = Field(default_factory=dict)
    top: Annotated[int, Field(ge=1, le=100)] = 20


class SearchRequest(NewSearch):
    """The recipes are those of the moment of asking, whatever is edited while it waits."""

    case: int
    recipes: list[Recipe]
    alert: int | None = None


class SearchKept(Record):
    search: int


class Casework:
    """A library's cases and jobs. Jobs run inside `working`."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.book, self.jobs = Casebook(library.store.path, library.store), Jobs(library.store.path)
        self.marks, self.reserve = MarkLoader(self.book), Reserve(self.book.db.path)
        self.jobs.register("search", SearchRequest, self._search, lane="search")
        self.intelligence = Intelligence(library, self.book, self.jobs)
        self.filer = Filer(self.intelligence)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Run jobs, standing searches and the purging of expired shoes, until the block ends."""
        rounds = self.purge_expired, self.filer.drop_old, self.intelligence.refresh_when_quiet
        with self.jobs.working(), periodically(*rounds, self.reserve.hold):
            yield

    def finish_purges(self) -> None:
        """A crash may have cut one short, and a retention date may have passed meanwhile."""
        if self.book.db.read_only:
            raise StorageError(
                f"{self.book.db.path}: it is read-only; work on a copy of the library"
            )
        attend_to(self.book.sweep, self.jobs.db.scrub, self.purge_expired, self.reserve.hold)

    def purge_expired(self, today: datetime.date | None = None) -> None:
        """Purge the known shoes whose retention date has passed."""
        for shoe in self.book.expired_shoes(today or datetime.date.today()):
            self.purge(shoe, "Its retention date had passed", SOFTWARE)

    def add_photo(
        self, case: int, name: str, content: bytes, role: PhotoRole, examiner: str, *, propose: bool
    ) -> Photo:
        """A broken file is refused. With `propose`, a picture's ruler and marks are found."""
        names.required(examiner)
        self.book.require_unpurged(case)
        with large_picture():
            doubt, proposals = doubt_on_arrival(content), list[Recipe]()
            if propose and role == "mark":
                proposals, _ = proposed(self.library, content, name)
            elif propose and role == "test impression":
                proposals = [proposed_for_impression(self.library, content, name)]
            else:
                decode(content)
        return self.book.add_photo(case, name, content, role, examiner, proposals, doubt)

    def add_mark(self, photo: int, recipe: Recipe, examiner: str) -> MarkRecord:
        self.marks.load(self.book.mark(self.book.photo(photo).marks[0]), recipe).check()
        return self.book.add_mark(photo, recipe, examiner)

    def require_sound(self, mark: int, recipe: Recipe) -> None:
        """Refuse a recipe that makes no sense on the mark's picture."""
        stored = self.book.mark(mark)
        try:
            self.marks.load(stored, recipe).check()
        except InputError:
            # Earlier versions stored what is now refused, and undoing must get past it.
            if not (begins(recipe, stored.recipe) and self._is_refused(stored)):
                raise

    def start_search(
        self, case: int, new: NewSearch, examiner: str, alert: int | None = None
    ) -> Job:
        """Queue a search, whose result is a `SearchKept`. An `alert` is closed once it is kept."""
        if new.scope == "impressions":
            raise UsageError(STRETCHES)
        self.book.require_unpurged(case)
        marks = [self.book.mark(mark) for mark in dict.fromkeys(new.marks)]
        if any(mark.case_id != case for mark in marks):
            raise UsageError("that mark belongs to another case")
        if withdrawn := [mark.label for mark in marks if mark.withdrawn]:
            raise UsageError(f"{withdrawn[0]} was withdrawn; restore it first")
        request = SearchRequest(
            **new.model_dump(exclude={"marks"}),
            marks=[mark.id for mark in marks],
            case=case,
            recipes=[mark.recipe for mark in marks],
            alert=alert,
        )
        # Everybody sees a job's title, and a known shoe's file may be named after the person.
        searched = self.book.shoe_number(case) or " + ".join(mark.label for mark in marks)
        job = self.jobs.submit(
            "search",
            request,
            examiner=names.required(examiner),
            title=f"Search of {searched}",
            case=case,
            subjects=request.marks,
        )
        try:
            self.book.require_unpurged(case)
        except UsageError:  # A purge slipped in, and would miss this job.
            self.jobs.forget_case(case)
            raise
        return job

    def follow_alert(self, alert: int, examiner: str) -> Job:
        """Search the alert's mark again, which shows the new design among its rivals."""
        mark = self.book.alert(alert).mark
        return self.start_search(mark.case, NewSearch(marks=[mark.mark]), examiner, alert)

    def purge(self, case: int, reason: str, examiner: str) -> None:
        """Erase a case or a known shoe from the disk and from memory, even if the disk is full."""
        names.required(examiner)
        with self.reserve.released():
            # Jobs go first too, so that a crash in between leaves none that names the case's files.
            self.jobs.forget_case(case)
            self.book.purge(case, reason, examiner)
            self.jobs.forget_case(case)
            self.marks.forget()
            self.intelligence.forget_purged()

    def _is_refused(self, mark: MarkRecord) -> bool:
        try:
            self.marks.load(mark).check()
        except InputError:
            return True
        return False

    def _search(self, request: SearchRequest, job: Running) -> SearchKept:
        search = self.book.search_made_by(request.case, job.id)
        if search is None:
            job.progress(0, 0)
            snapshot = self._snapshot(request, job)
            job.progress(1, 1)
            search = self.book.keep_search(
                request.case, request.marks, snapshot, job.examiner, job.id, request.alert
            )
        return SearchKept(search=search)

    def _snapshot(self, request: SearchRequest, job: Running) -> Snapshot:
        if request.scope == "impressions":  # An earlier release queued it.
            raise UsageError(STRETCHES)
        import torch

        from treadbase.cases.snapshot import snapshot_of
        from treadbase.intelligence.other_marks import compare
        from treadbase.intelligence.searchable import searchable
        from treadbase.system.parallel import CORES

        # Searches take turns on all cores, so that each gives exactly what it would alone.
        torch.set_num_threads(CORES)
        records = [
            self.book.mark(mark).model_copy(update={"recipe": recipe})
            for mark, recipe in zip(request.marks, request.recipes, strict=True)
        ]
        marks, top = [searchable(self.library, self.marks, r) for r in records], request.top
        if request.scope == "library":
            result = self.library.search(marks, top=top, where=request.where, progress=job.progress)
            return snapshot_of(self.library.store, result)
        return compare(self.book, self.library, request.case, marks, top, job.progress)
