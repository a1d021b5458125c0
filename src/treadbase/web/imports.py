"""Routes that add a dropped folder in the background: upload its files, start, then watch."""

import re
import shutil
import threading
import time
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query

from treadbase.errors import NotFoundError, TreadbaseError, UsageError
from treadbase.files import write_atomically
from treadbase.library.ingest import Outcome
from treadbase.library.library import Library
from treadbase.web.bench import TheBench, Upload

router = APIRouter()
ABANDONED_SECONDS = 7 * 24 * 3600
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".jsonl"}


@dataclass
class Import:
    id: str
    state: str = "uploading"  # then "adding", then "finished"
    done: int = 0
    total: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


_imports: dict[str, Import] = {}


@router.post("/imports")
def begin_import() -> Import:
    job = Import(uuid.uuid4().hex)
    return _imports.setdefault(job.id, job)


@router.put("/imports/{id}/files")
def upload_file(
    id: str, path: Annotated[str, Query(max_length=1000)], content: Upload, bench: TheBench
) -> None:
    """The body is the file. Its path within the dropped folder lets a catalogue name it."""
    parts = [
        re.sub(r'[<>:"|?*\x00-\x1f]', "_", part)
        for part in re.split(r"[/\\]", path)
        if part.strip(". ")
    ]
    if _job(id).state != "uploading" or not parts:
        raise UsageError("a file needs a name, and an import that has not started")
    write_atomically(_folder(bench.library, id).joinpath(*parts), content)


@router.post("/imports/{id}/start")
def start_import(id: str, bench: TheBench, prints: bool = False) -> Import:
    if (job := _job(id)).state == "uploading":
        job.state = "adding"
        threading.Thread(target=_run, args=(job, bench.library, prints), daemon=True).start()
    return job


@router.get("/imports/{id}")
def watch_import(id: str) -> dict[str, object]:
    return asdict(_job(id))


def clear_abandoned(library: Library) -> None:
    """Delete uploads that a closed page or a stopped server left. Another server's are newer."""
    for folder in _folder(library, "").glob("*"):
        if time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _job(id: str) -> Import:
    if id not in _imports:
        raise NotFoundError("there is no such import; drop the folder again to resume it")
    return _imports[id]


def _folder(library: Library, id: str) -> Path:
    return library.store.path / "incoming" / id


def _run(job: Import, library: Library, prints: bool) -> None:
    folder = _folder(library, job.id)

    def report(outcome: Outcome) -> None:
        job.counts = job.counts | {outcome.status: job.counts.get(outcome.status, 0) + 1}
        if outcome.status == "refused":
            job.notes.append(f"{Path(outcome.where).name}: {outcome.reason}")

    def progress(done: int, total: int) -> None:
        job.done, job.total = done, total

    try:
        tables = [path for path in folder.rglob("[!.]*") if path.suffix.lower() in TABLE_SUFFIXES]
        if len(tables) > 1:
            raise UsageError("the folder holds more than one table; leave only its catalogue")
        job.notes += library.add(
            folder,
            prints=prints,
            catalog=next(iter(tables), None),
            progress=progress,
            report=report,
        ).notes
    except (TreadbaseError, OSError) as error:
        job.notes.append(str(error).replace(str(folder), "").lstrip("/\\"))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        job.state = "finished"
