"""Routes that add a dropped folder or a shop, as jobs that survive a restart, and show runs."""

import pathlib
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, Field, StringConstraints

from treadbase.cases.accounts import Role
from treadbase.cases.book import uploads
from treadbase.cases.store.arrivals import OF_REFERENCES
from treadbase.errors import NotFoundError, TreadbaseError, UsageError
from treadbase.formats.tables import write_table
from treadbase.library.adding import second_chance
from treadbase.library.adding.runs import Run, running
from treadbase.library.adding.sources import FETCHING_ADVICE, ONLY_ADDRESSES, top_folder
from treadbase.library.library import Library, Report
from treadbase.library.records import Account, Outcome, Status
from treadbase.system.jobs import Job, Running
from treadbase.system.rounds import attend_to
from treadbase.web.dependencies import Bench, TheBench, Upload, Who
from treadbase.web.references import PAGE, Offset
from treadbase.web.reviews import without_options

router = APIRouter()
MOST_NOTES, MOST_SHOPS, MOST_TAKEN = 200, 20, 1000
Number = Annotated[int, Field(ge=1, lt=1 << 62)]
RunNumber = Annotated[int, Path(ge=1, lt=1 << 62)]
Address = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class FolderRequest(BaseModel):
    """How to add the upload that has the job's id."""

    prints: bool
    restore: bool
    download: bool = False


class ShopRequest(BaseModel):
    """Shops, or their feeds or sitemaps."""

    addresses: Annotated[list[Address], Field(min_length=1, max_length=MOST_SHOPS)]


class Entries(BaseModel):
    """Some of a run's entries, by number."""

    entries: Annotated[list[Number], Field(min_length=1, max_length=MOST_TAKEN)]


class TakingRequest(Entries):
    """Entries to take after all."""

    run: int


class Tally(BaseModel):
    """How many things ended in each way, and what the user should know."""

    counts: dict[Status, int] = {}
    notes: list[str] = []
    complete: bool = False
    run: int | None = Field(default=None, description="The run whose account lists each of them.")


class Import(Tally):
    """One that is "finished" but not `complete` failed or was cancelled, as its notes say."""

    id: str
    state: Literal["uploading", "adding", "finished"]
    done: int  # files that have arrived while it is uploading, and then pictures dealt with
    total: int


class RunSummary(BaseModel):
    """The totals of one run."""

    id: int
    title: str
    who: str
    began: str
    ending: str
    complete: bool
    counts: dict[str, int]
    products_in_words: str
    notes: list[str]

    @staticmethod
    def of(account: Account) -> "RunSummary":
        """The summary of a stored account."""
        return RunSummary.model_validate(account, from_attributes=True)


class RunEntry(BaseModel):
    """What became of one thing in a run."""

    entry: int
    status: Status
    where: str
    reason: str
    product: str
    needs_a_look: bool
    picture: str = Field(description="The hash of its original, if the library has that.")
    can_be_taken: bool


@router.post("/imports")
def begin_import(bench: TheBench, who: Who, files: Annotated[int, Query(ge=0)] = 0) -> Import:
    """`files` is how many will be sent, by which an upload that is cut short can say so."""
    bench.book.begin_upload(OF_REFERENCES + (id := uuid.uuid4().hex), who.name, files)
    return _import(bench, id)


@router.get("/imports")
def list_waiting(bench: TheBench) -> list[Import]:
    """Uploads that are still arriving, or whose sending or adding was cut short."""
    waiting = [_import(bench, id) for id in _waiting(bench)]
    return [upload for upload in waiting if upload.state != "adding"]


@router.put("/imports/{id}/files")
def upload_file(
    id: str, path: Annotated[str, Query(max_length=2000)], content: Upload, bench: TheBench
) -> None:
    """The body is the file. Its path within the dropped folder lets a catalogue name it."""
    if _job(bench, id):
        raise UsageError("this import has already started")
    bench.book.receive(OF_REFERENCES + id, path, content)


@router.post("/imports/{id}/start")
def start_import(
    id: str,
    bench: TheBench,
    who: Who,
    prints: bool = False,
    restore: bool = False,
    download: bool = False,
) -> Import:
    """From now on it is also the job with this id. `download` fetches its catalogue's addresses."""
    if download:
        who.require(Role.ADMINISTRATOR, "have pictures fetched")
    if not _job(bench, id):
        names = _title(bench.book.upload(OF_REFERENCES + id))
        request = FolderRequest(prints=prints, restore=restore, download=download)
        bench.jobs.submit("import", request, examiner=who.name, title=f"Adding {names}", id=id)
    return _import(bench, id)


@router.post("/imports/{id}/again")
def renew_import(id: str, bench: TheBench) -> Import:
    """Give the files of one that failed or was cancelled a new id, to be started again."""
    _require_idle(bench, id)
    bench.book.rename_upload(OF_REFERENCES + id, OF_REFERENCES + (new_id := uuid.uuid4().hex))
    return _import(bench, new_id)


@router.get("/imports/{id}")
def watch_import(id: str, bench: TheBench) -> Import:
    return _import(bench, id)


@router.delete("/imports/{id}")
def drop_import(id: str, bench: TheBench) -> None:
    """Delete an upload that is not being added."""
    _require_idle(bench, id)
    with bench.casework.reserve.released():
        bench.book.drop_upload(OF_REFERENCES + id)


@router.post("/shops")
def collect_shops(request: ShopRequest, bench: TheBench, who: Who) -> Job:
    """Collect from shops, as `treadbase collect` does."""
    # The server fetches whatever is named, from inside the lab's network.
    who.require(Role.ADMINISTRATOR, "add a shop")
    title = f"Collecting from {', '.join(request.addresses)}"
    return bench.jobs.submit("shop", request, examiner=who.name, title=title)


@router.get("/runs")
def list_runs(bench: TheBench, offset: Offset = 0) -> list[RunSummary]:
    """A page of the runs of every import, command and program, the latest first."""
    return [RunSummary.of(account) for account in bench.store.runs.accounts(offset, PAGE)]


@router.get("/runs/{run}")
def read_run(run: RunNumber, bench: TheBench) -> RunSummary:
    return RunSummary.of(bench.store.runs.account(run))


@router.get("/runs/{run}/entries")
def list_entries(
    run: RunNumber, bench: TheBench, status: Status | None = None, offset: Offset = 0
) -> list[RunEntry]:
    """A page of what became of each thing, with what needs attention first."""
    store = bench.store
    found = store.runs.entries(store.runs.account(run).id, [status] if status else [], offset, PAGE)
    return [
        RunEntry(
            entry=number,
            status=outcome.status,
            where=outcome.where,
            reason=_advised(outcome.reason),
            product=outcome.product,
            needs_a_look=outcome.needs_a_look,
            picture=outcome.sha256 if store.holds(outcome.sha256) else "",
            can_be_taken=second_chance.can_be_taken(store, outcome),
        )
        for number, outcome in found.items()
    ]


@router.get("/runs/{run}/entries.csv")
def export_entries(run: RunNumber, bench: TheBench) -> Response:
    """All of them, as a table that is safe to open."""
    rows = ([n, *outcome.summary().values()] for n, outcome in bench.library.entries(run))
    headers = {"Content-Disposition": f'attachment; filename="run-{run}.csv"'}
    with tempfile.TemporaryDirectory() as scratch:
        write_table(table := pathlib.Path(scratch, "run.csv"), ["entry", *Outcome.COLUMNS], rows)
        return Response(table.read_bytes(), media_type="text/csv", headers=headers)


@router.post("/runs/{run}/take")
def take_entries(run: RunNumber, chosen: Entries, bench: TheBench, who: Who) -> Job:
    """Take in after all what was left out, skipped or not fetched."""
    if any(map(second_chance.is_remote, second_chance.chosen(bench.store, run, chosen.entries))):
        who.require(Role.ADMINISTRATOR, "have pictures fetched")
    request = TakingRequest(run=run, entries=chosen.entries)
    return bench.jobs.submit("take", request, examiner=who.name, title=f"Taking from run {run}")


def register_jobs(bench: Bench) -> None:
    """Say how imports are done, and delete the uploads that have been added."""
    library = bench.library
    bench.jobs.register("import", FolderRequest, partial(_add_folder, bench), lane="library")
    bench.jobs.register("take", TakingRequest, partial(_take, library), lane="library")
    # A shop may take hours, which a dropped folder should not wait for.
    bench.jobs.register("shop", ShopRequest, partial(_add_shops, library), lane="shops")
    attend_to(bench.book.take_over_earlier_uploads, partial(_drop_added, bench))


def _drop_added(bench: Bench) -> None:
    for id in _waiting(bench):
        if (job := _job(bench, id)) and job.state == "finished":
            bench.book.drop_upload(OF_REFERENCES + id)


def _waiting(bench: Bench) -> list[str]:
    return [id.removeprefix(OF_REFERENCES) for id in bench.book.uploads_of_references()]


def _title(upload: uploads.Upload) -> str:
    names = upload.files if upload.parcel else map(top_folder, upload.files)
    return ", ".join(sorted(set(names))[:3]) or "no files"


def _job(bench: Bench, id: str) -> Job | None:
    with suppress(NotFoundError):
        if (job := bench.jobs.get(id)).kind == "import":
            return job
    return None


def _require_idle(bench: Bench, id: str) -> None:
    if (job := _job(bench, id)) and not job.has_ended:
        raise UsageError("this import is being added; cancel it first")
    bench.book.upload(OF_REFERENCES + id)


def _import(bench: Bench, id: str) -> Import:
    if not (job := _job(bench, id)):
        upload = bench.book.upload(OF_REFERENCES + id)
        return Import(id=id, state="uploading", done=len(upload.files), total=upload.expected)
    tally = Tally.model_validate(job.result or {})
    if job.state in ("failed", "cancelled") and job.error not in tally.notes:
        tally.notes.append(job.error or "it was cancelled")
    state: Literal["adding", "finished"] = "finished" if job.has_ended else "adding"
    return Import(id=id, state=state, done=job.done, total=job.total, **tally.model_dump())


def _advised(message: str) -> str:
    """With advice that the workbench can follow, in place of a command's options."""
    message = message.replace(FETCHING_ADVICE, "an administrator can have it fetched")
    message = message.replace(ONLY_ADDRESSES, "an administrator can have the catalogue's fetched")
    return without_options(message)


@contextmanager
def _accounting(
    library: Library, job: Running, title: str, shown: Callable[[str], str] = str
) -> Iterator[tuple[Library, Run, Report]]:
    """A job's run, and a report by which its tally shows as it goes, and however it ends."""
    library, run = library.acting_as(job.examiner), None

    def report(outcome: Outcome) -> None:
        if run and (outcome.status == "added" or outcome.needs_a_look):
            job.publish(Tally(counts=run.counts, run=run.id))

    try:
        with running(library.store, title, job.id, lambda text: _advised(shown(text))) as run:
            yield library, run, report
    except TreadbaseError as error:
        raise type(error)(_advised(shown(str(error)))) from error
    finally:
        if run:
            job.publish(_tally(library, run.account()))


def _tally(library: Library, account: Account) -> Tally:
    """Its notes begin with what went wrong."""
    urgent = library.store.runs.entries(account.id, size=MOST_NOTES).values()
    notes = [
        f"{outcome.where}: {outcome.status}, {outcome.reason}"
        for outcome in urgent
        if outcome.needs_a_look or outcome.status == "left out"
    ]
    notes += account.notes[-MOST_NOTES:]
    return Tally(counts=account.counts, notes=notes, complete=account.complete, run=account.id)


def _add_folder(bench: Bench, request: FolderRequest, job: Running) -> None:
    """The upload is kept unless this comes to its end, so that it can be tried again."""
    title = _title(upload := bench.book.upload(OF_REFERENCES + job.id))

    def as_sent(message: str) -> str:
        return message.replace(str(upload.parcel), title) if upload.parcel else message

    with _accounting(bench.library, job, title, as_sent) as (
        library,
        run,
        report,
    ):
        if (missing := upload.expected - len(upload.files)) > 0:
            run.stop_short(f"{missing} of its {upload.expected} files never arrived")
        if upload.parcel:
            library.merge(upload.parcel, job.progress, report=report, run=run)
        else:
            library.add(
                uploaded=upload.files,
                prints=request.prints,
                download=request.download,
                restore=request.restore,
                progress=job.progress,
                report=report,
                run=run,
            )
    bench.book.drop_upload(OF_REFERENCES + job.id)


def _take(library: Library, request: TakingRequest, job: Running) -> None:
    title = second_chance.title(request.run)
    with _accounting(library, job, title) as (library, run, report):
        library.take(request.run, request.entries, progress=job.progress, report=report, into=run)


def _add_shops(library: Library, request: ShopRequest, job: Running) -> None:
    from treadbase.collecting.collect import collect

    with _accounting(library, job, ", ".join(request.addresses)) as (library, run, report):
        collect(library, request.addresses, progress=job.progress, report=report, run=run)
