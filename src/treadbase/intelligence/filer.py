"""The job that files an intake's photos, one at a time. It takes up where it was cut short."""

import uuid
from contextlib import suppress

from treadbase.cases import names
from treadbase.cases.intake.records import UNFINISHED, Arrival, DateOrder, Intake
from treadbase.cases.marks import large_picture
from treadbase.errors import InputError, NotFoundError, UsageError
from treadbase.intelligence.arriving import doubt_on_arrival, proposed
from treadbase.intelligence.intelligence import LANE, Intelligence
from treadbase.system.jobs import Job, Running, holding_at
from treadbase.system.progress import Progress
from treadbase.system.records import Record

DAYS_KEPT = 7


class FileIntake(Record):
    """A job outlives a purge, so this and its title name no file and no case."""

    intake: str


class Filer:
    """Photos are filed while `jobs.working()` runs."""

    def __init__(self, intelligence: Intelligence) -> None:
        self.intelligence = intelligence
        self.book, self.jobs = intelligence.book, intelligence.jobs
        self.jobs.register("intake", FileIntake, self._file_all, lane=LANE)

    def intake(self, id: str, order: DateOrder | None = None) -> Intake:
        """It is "filing" until every photo is settled, even if its job has been stopped."""
        # The job is read first, so that an intake is never finished with files out of date.
        job, intake = self._job(id), self.book.intake(id, order)
        unfinished = (file.state in UNFINISHED for case in intake.cases for file in case.files)
        was_stopped = intake.state == "finished" and any(unfinished)
        state = "filing" if was_stopped or (job and not job.has_ended) else intake.state
        return intake.model_copy(update={"job": job, "state": state})

    def recent(self) -> list[Intake]:
        """Newest first."""
        found = []
        for id in self.book.intakes():
            with suppress(NotFoundError):
                found.append(self.intake(id))
        return found

    def start(self, id: str, order: DateOrder | None, examiner: str) -> Intake:
        """Start it, or resume it after its job was cancelled or failed."""
        examiner, earlier, job = names.required(examiner), self._job(id), uuid.uuid4().hex
        if not earlier or earlier.state in ("failed", "cancelled"):
            self.book.start_intake(id, order, job)
            count = len(self.book.unfinished_arrivals(id))
            title = f"Filing {count:,} photo{'s' * (count != 1)}"
            self.jobs.submit(
                "intake", FileIntake(intake=id), examiner=examiner, title=title, id=job
            )
        return self.intake(id)

    def drop(self, id: str) -> None:
        """Stop it, and erase what has not been filed."""
        if job := self._job(id):
            self.jobs.cancel(job.id)
        self.book.drop_upload(id)

    def drop_old(self) -> None:
        """Only the list of what became of a filed folder's photos is ever erased unasked."""
        self.book.drop_filed_intakes(DAYS_KEPT)

    def _job(self, id: str) -> Job | None:
        if job := self.book.intake_job(id):
            with suppress(NotFoundError):
                return self.jobs.get(job)
        return None

    def _file_all(self, request: FileIntake, job: Running) -> None:
        arrivals = self.book.unfinished_arrivals(request.intake)
        self.intelligence.standing.compare_references()
        for done, arrival in enumerate(arrivals):
            job.progress(done, len(arrivals))
            self.intelligence.standing.compare_shoes()
            try:
                photo = arrival.photo_id or self._file(arrival, job.examiner)
                self._search(
                    arrival, photo, job.examiner, holding_at(job.progress, done, len(arrivals))
                )
            except (InputError, UsageError) as error:
                self.book.settle_arrival(arrival, "refused", str(error))
        self.book.sweep()
        job.progress(len(arrivals), len(arrivals))

    def _file(self, arrival: Arrival, examiner: str) -> int:
        content, library = self.book.arrival_content(arrival), self.intelligence.library
        with large_picture():
            doubt = doubt_on_arrival(content)
            recipes, notes = proposed(library, content, arrival.name, arrival.px_per_cm)
        return self.book.file_arrival(arrival, recipes, " ".join([doubt, *notes]), examiner, doubt)

    def _search(self, arrival: Arrival, photo: int, examiner: str, progress: Progress) -> None:
        record, problems = self.book.photo(photo), []
        for item in self.book.watched(record.case_id):
            if item.mark in record.marks:
                problems.append(self.intelligence.standing.compare(item, progress, examiner))
        searches = self.book.case(record.case_id).searches
        if all(problems) and not any(set(record.marks) & {*s.mark_ids} for s in searches):
            # What was noted on filing it spoke of the search to come.
            notes = [record.doubt, *(f"Not searched: {problem}." for problem in problems)]
            self.book.settle_arrival(arrival, "unsearchable", " ".join(dict.fromkeys(notes)))
            return
        notes = [f"Not compared with other cases: {problem}." for problem in problems if problem]
        if not len(self.intelligence.library):
            notes.append("The library is empty, so no design was looked for.")
        self.book.settle_arrival(arrival, "searched", " ".join(dict.fromkeys(notes)))
