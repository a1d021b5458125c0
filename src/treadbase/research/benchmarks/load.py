"""The server with many cases, and with many uploads at once."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import psutil

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.casebook import Casebook
from treadbase.cases.details import CaseDetails
from treadbase.cases.events import STILL
from treadbase.cases.kept_search import Snapshot, sha256
from treadbase.cases.snapshot import snapshot_of
from treadbase.cases.store import contents, effects
from treadbase.formats.decoding import decode
from treadbase.library.library import Library
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.research.benchmarks.processes import Server, serving
from treadbase.shipped import SAMPLES
from treadbase.system.progress import Progress

TIMED_ROUNDS = 20
SAMPLING_SECONDS = 0.01  # between looks at the server's memory
PHOTO_SIZE = (4000, 6000)  # width and height: 24 megapixels


@dataclass(frozen=True)
class Timing:
    """Median milliseconds for one page, in the small library and in the large."""

    page: str
    small_ms: float
    large_ms: float


def time_cases(folder: Path, small: int, large: int, progress: Progress) -> list[Timing]:
    """Two servers are asked in turn, so that both meet the same noise."""
    libraries = {count: folder / str(count) for count in (small, large)}
    snapshot = _sample_search(folder / "references")
    for count, library in libraries.items():
        Library(library)
        _fill(Casebook(library), count, snapshot, progress)

    pages = {
        "case list": "cases",
        "a case": "cases/{middle}",
        "filtered list": "cases?text=hall+{middle}",
    }
    with ExitStack() as stack:
        servers = {n: stack.enter_context(serving(library)) for n, library in libraries.items()}
        for server in servers.values():
            server.wait_until_ready()
        timings = []
        for page, path in pages.items():
            rounds = [
                [_ms(server, path.format(middle=n // 2 + 1)) for n, server in servers.items()]
                for _ in range(TIMED_ROUNDS)
            ]
            timings.append(Timing(page, *map(statistics.median, zip(*rounds, strict=True))))
    return timings


def upload_peak_gb(library: Path, count: int, suffix: str) -> float:
    """The server's peak memory when this many people each drop a photo and see it open."""
    photos = [*_scene_photos(count, suffix)]
    with serving(library, fresh=True) as server, ThreadPoolExecutor(count) as pool:
        server.wait_until_ready()
        case = server.call("POST", "cases", json={"number": "1"}).json()["id"]

        def drop(content: bytes) -> None:
            photo = server.call("POST", f"cases/{case}/photos?name=scene{suffix}", data=content)
            mark = photo.json()["marks"][0]
            server.call("GET", f"marks/{mark}")
            server.call("GET", f"marks/{mark}/view?width=700&height=1000&scale=0.16")

        drops = [pool.submit(drop, photo) for photo in photos]
        process, peak_bytes = psutil.Process(server.process.pid), 0
        while wait(drops, timeout=SAMPLING_SECONDS).not_done:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        for done in drops:
            done.result()
        return round(peak_bytes / 1e9, 2)


def _sample_search(folder: Path) -> Snapshot:
    """A real search's record. Its pictures are cut short, since no timed page reads them."""
    library = Library(folder)
    library.add(sorted(SAMPLES.glob("decoys/*.png"))[:5], prints=True)
    mark = Mark.read(SAMPLES / "mark.jpg", Recipe.read(SAMPLES / "recipe.json"))
    whole = snapshot_of(library.store, library.search(mark))
    return Snapshot(whole.record, {name: content[:100] for name, content in whole.pictures.items()})


def _fill(book: Casebook, count: int, snapshot: Snapshot, progress: Progress) -> None:
    """Each case gets details, notes, a prepared mark, a search and a decision."""
    photo, hashes = bytes(100), dict(contents.hashes_of(snapshot))
    recipe = snapshot.record.marks[0].recipe
    # Closed, or the server would be comparing their marks while it is timed.
    details = CaseDetails(offence="Burglary", place="Elm Road", status="closed")
    with book.db.writing() as db:
        for id in range(1, count + 1):
            effects.begin_case(db, id)
            for event in (
                events.Named(action=Action.OPENED, number=f"2030/{id}", title=f"Burglary {id}"),
                events.CaseDescribed(action=Action.DESCRIBED, details=details),
                events.Noted(text="Lifted from the hall floor. " * 10),
                events.PhotoAdded(
                    action=Action.ADDED_PHOTO, mark=id, name=f"IMG_{id}.jpg", sha256=sha256(photo)
                ),
                events.RecipeSet(action=Action.PREPARED, mark=id, recipe=recipe),
                events.Searched(search=id, marks=[id], **hashes),
                events.Judged(search=id, rank=1, decision="shortlisted", nudge=STILL),
            ):
                effects.record(db, id, "Ann", event)
            contents.keep_original(db, id, photo)
            contents.keep_snapshot(db, id, snapshot)
            progress(id, count)


def _ms(server: Server, path: str) -> float:
    start = time.perf_counter()
    server.call("GET", path)
    return 1000 * (time.perf_counter() - start)


def _scene_photos(count: int, suffix: str) -> Iterator[bytes]:
    """The sample mark in colour, enlarged and given a camera's grain. Each file differs."""
    grey = cv2.resize(decode((SAMPLES / "mark.jpg").read_bytes()), PHOTO_SIZE)
    grain = np.random.default_rng(0).integers(0, 12, (*PHOTO_SIZE[::-1], 3), np.uint8)
    photo = np.atleast_3d(grey) // 8 * 7 + grain
    for number in range(count):
        photo[:16, :16] = number
        yield cv2.imencode(suffix, photo)[1].tobytes()
