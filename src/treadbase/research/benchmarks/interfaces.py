"""The same work through each way in that users have: Python, the command line and HTTP.

Python and the server are timed warm, as they are met. A command pays for its own start. Each
makes new libraries and folders in a scratch folder, so that none finds its work already done.
"""

import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from treadbase.intelligence.linking.batch import link
from treadbase.library.library import Library
from treadbase.marks.completion import complete
from treadbase.marks.mark import Mark
from treadbase.research.benchmarks.processes import Server, serving
from treadbase.research.benchmarks.timing import seconds_of
from treadbase.shipped import SAMPLES
from treadbase.soles.batches import Batch
from treadbase.soles.predictor import Predictor
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent

WATCH_SECONDS = 0.1
TASKS = ("find", "search", "link", "add", "predict")
Paths = Sequence[Path]


@dataclass(frozen=True)
class Files:
    """The large inputs. A small one is their first file."""

    marks: Paths
    photos: Paths

    def inputs(self, task: str) -> list[Paths]:
        """The small and the large, as far as there are enough files."""
        paths = self.photos if task in ("add", "predict") else self.marks
        fewest = 2 if task == "link" else 1
        return [paths[:count] for count in sorted({fewest, len(paths)}) if fewest <= len(paths)]


@dataclass(frozen=True)
class Timing:
    """The seconds that a task took, for all its files."""

    task: str
    files: int
    python: float
    command: float
    http: float | None  # The server has no such call.

    def row(self) -> dict[str, object]:
        return {
            "task": self.task,
            "files": self.files,
            "python_seconds_each": round(self.python / self.files, 2),
            "command_ratio": round(self.command / self.python, 2),
            "http_ratio": self.http and round(self.http / self.python, 2),
        }


def timings(library: Library, files: Files, progress: Progress = silent) -> Iterator[Timing]:
    """The library is copied, and so left as it is."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        library.back_up(scratch / "copy")
        python = _Python(Library(scratch / "copy"), scratch)
        commands, http = _Commands(scratch / "copy", scratch), _Http(scratch / "copy", scratch)
        python.search(files.marks[:1])  # to warm up
        python.add(files.photos[:1])
        for done, task in enumerate(TASKS, 1):
            for paths in files.inputs(task):
                in_python, as_command = (
                    seconds_of(getattr(way, task), paths) for way in (python, commands)
                )
                yield Timing(task, len(paths), in_python, as_command, http.seconds(task, paths))
            progress(done, len(TASKS))


@dataclass(frozen=True)
class _Python:
    library: Library
    scratch: Path

    def find(self, paths: Paths) -> None:
        finder = self.library.matcher.finder
        list(run_jobs(lambda path: complete(Mark.read(path), finder), paths))

    def search(self, paths: Paths) -> None:
        with self.library.searcher() as searcher:
            list(run_jobs(lambda path: searcher.search([Mark.read(path)]), paths))

    def link(self, paths: Paths) -> None:
        link(self.library, paths)

    def add(self, paths: Paths) -> None:
        Library(_new_folder(self.scratch)).add(paths)

    def predict(self, paths: Paths) -> None:
        list(Batch(_new_folder(self.scratch), Predictor(), False).one_by_one(paths))


@dataclass(frozen=True)
class _Commands:
    library: Path
    scratch: Path

    def find(self, paths: Paths) -> None:
        _command("find", *paths, "--json")

    def search(self, paths: Paths) -> None:
        _command("search", self.library, *paths, "--json")

    def link(self, paths: Paths) -> None:
        _command("link", self.library, *paths, "--json")

    def add(self, paths: Paths) -> None:
        _command("add", _new_folder(self.scratch), *paths)

    def predict(self, paths: Paths) -> None:
        _command("predict", *paths, "--out", _new_folder(self.scratch))


@dataclass(frozen=True)
class _Http:
    library: Path
    scratch: Path

    def seconds(self, task: str, paths: Paths) -> float | None:
        """On a server of its own, so that no other task's background work slows it."""
        if task not in REQUESTS:
            return None
        library = Library(_new_folder(self.scratch)).store.path if task == "add" else self.library
        with serving(library) as server:
            server.wait_until_ready()
            work = partial(REQUESTS[task], server)
            work([SAMPLES / ("soles/sole_01.jpg" if task == "add" else "mark.jpg")])  # to warm up
            return seconds_of(work, paths)


def _upload(server: Server, paths: Paths) -> tuple[int, list[list[int]]]:
    """A new case, and each photo's marks in it."""
    case = server.call("POST", "cases", json={"number": uuid.uuid4().hex}).json()["id"]
    photos = (
        server.call("POST", f"cases/{case}/photos", params={"name": p.name}, data=p.read_bytes())
        for p in paths
    )
    return case, [photo.json()["marks"] for photo in photos]


def _upload_and_search(server: Server, paths: Paths) -> None:
    case, photos = _upload(server, paths)
    for mark in chain(*photos):
        server.call("POST", f"cases/{case}/searches", json={"marks": [mark]})


def _import(server: Server, paths: Paths) -> None:
    upload = f"imports/{server.call('POST', 'imports').json()['id']}"
    for path in paths:
        server.call("PUT", f"{upload}/files", params={"path": path.name}, data=path.read_bytes())
    server.call("POST", f"{upload}/start")
    while server.call("GET", upload).json()["state"] != "finished":
        time.sleep(WATCH_SECONDS)


REQUESTS: dict[str, Callable[[Server, Paths], object]] = {
    "find": _upload,
    "search": _upload_and_search,
    "add": _import,
}


def _command(*arguments: object) -> None:
    line = [sys.executable, "-m", "treadbase", *map(str, arguments)]
    subprocess.run(line, capture_output=True, check=True)


def _new_folder(scratch: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=scratch))
