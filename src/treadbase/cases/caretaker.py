"""Backups and checks as the server's jobs, and a record of how the latest ones went."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from treadbase.cases.library import Library
from treadbase.errors import UsageError
from treadbase.library.backup import unfinished
from treadbase.system import files
from treadbase.system.database import now
from treadbase.system.jobs import Job, Jobs, Running
from treadbase.system.records import Record

FILE, MOST_REMEMBERED = "upkeep.json", 20


class Chore(Record):
    """A backup or a check that came to its end. `place` is where a backup was written."""

    kind: Literal["backup", "check"]
    at: str
    who: str
    problems: int
    rebuilt: int = 0
    place: str = ""


class BackupRequest(Record):
    """The copy is made in a new folder inside this one, on the server's machine."""

    folder: str


class CheckRequest(Record):
    pass


class Underway(Record):
    place: str


_CHORES = TypeAdapter(list[Chore])


class Caretaker:
    """`problems` are those of the latest chore. They name cases, so they are never stored."""

    def __init__(self, library: Path, jobs: Jobs) -> None:
        self.path, self._jobs = library.resolve(), jobs
        self.problems: list[str] = []
        jobs.register("backup", BackupRequest, self._back_up, lane="upkeep")
        jobs.register("check", CheckRequest, self._check, lane="upkeep")

    def chores(self) -> list[Chore]:
        """The latest first. Nothing rests on them, so a damaged record only forgets them."""
        try:
            return _CHORES.validate_json((self.path / FILE).read_bytes())
        except (FileNotFoundError, ValidationError):
            return []

    def usual_folder(self) -> Path:
        """That of the last backup, or else one beside the library."""
        earlier = (Path(chore.place).parent for chore in self.chores() if chore.place)
        return next(earlier, self.path.parent / f"{self.path.name} backups")

    def start_backup(self, folder: str, examiner: str) -> Job:
        """Windows' "Copy as path" puts quotes around a path, so those are dropped."""
        chosen = Path(folder.strip().strip('"'))
        if not chosen.is_absolute() or not str(chosen).isprintable():
            raise UsageError(f"give the folder's whole path, such as {self.usual_folder()}")
        if chosen.resolve().is_relative_to(self.path):
            raise UsageError("choose a folder outside the library")
        # A path with more missing may be that of a disk which is not there.
        if not (chosen.is_dir() or (chosen.parent.is_dir() and not chosen.exists())):
            raise UsageError(f"{chosen}: no such folder; is its disk connected?")
        request = BackupRequest(folder=str(chosen))
        return self._jobs.submit("backup", request, examiner=examiner, title="Backing up")

    def start_check(self, examiner: str) -> Job:
        return self._jobs.submit("check", CheckRequest(), examiner=examiner, title="Checking")

    def _back_up(self, request: BackupRequest, job: Running) -> Chore:
        if job.result:  # The server went down during an earlier attempt.
            files.delete_tree(unfinished(Path(Underway.model_validate(job.result).place)))
        target = Path(request.folder, f"{self.path.name} {datetime.now():%Y-%m-%d %H.%M.%S}")
        job.publish(Underway(place=str(target)))
        problems = Library(self.path, create=False).back_up(target, job.progress)
        # The copy holds this job too, and would take it up when it is served.
        Jobs(target).update(job.id, state="finished", ended=now())
        return self._record("backup", job, problems, place=str(target))

    def _check(self, request: CheckRequest, job: Running) -> Chore:
        rebuilt, problems = Library(self.path, create=False).check(job.progress)
        return self._record("check", job, problems, rebuilt=rebuilt)

    def _record(
        self,
        kind: Literal["backup", "check"],
        job: Running,
        problems: list[str],
        rebuilt: int = 0,
        place: str = "",
    ) -> Chore:
        """Only the lane's worker writes, so no lock is needed."""
        chore = Chore(
            kind=kind,
            at=now(),
            who=job.examiner,
            problems=len(problems),
            rebuilt=rebuilt,
            place=place,
        )
        self.problems = problems
        kept = [chore, *self.chores()][:MOST_REMEMBERED]
        files.write_atomically(self.path / FILE, _CHORES.dump_json(kept), private=True)
        return chore
