"""How memory, time and the disk grow with dropped folders and repeated searches."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil

from treadbase.cases.casebook import Casebook
from treadbase.cases.store import arrivals
from treadbase.intelligence.casework import Casework, NewSearch
from treadbase.library.library import Library
from treadbase.marks.recipe import Recipe
from treadbase.shipped import SAMPLES
from treadbase.system import files

PHOTO_MB, PHOTOS_A_CASE = 10, 4
GROWTH = 10  # The large folder is this many times the small one.
SAMPLING_SECONDS = 0.01
REPEATS = 3


@dataclass(frozen=True)
class Growth:
    """One quantity, for a small piece of work and for a large one."""

    what: str
    small: float
    large: float


def filing_memory(folder: Path, large_mb: int) -> Growth:
    """Receive, start and file a folder. Finding marks, a photo at a time, is left out."""
    counts = [max(1, mb // PHOTO_MB) for mb in (large_mb // GROWTH, large_mb)]
    peaks = [_peak_mb(folder / f"filing {size}", count) for size, count in enumerate(counts)]
    sizes = " and ".join(f"{count * PHOTO_MB:,}" for count in counts)
    return Growth(f"peak MB, filing {sizes} MB", *peaks)


def preview_time(folder: Path, large: int) -> Growth:
    """Every case's folder has the same file names, which a table gives."""
    counts = max(1, large // GROWTH), large
    seconds = [_preview_seconds(folder / f"preview {size}", n) for size, n in enumerate(counts)]
    return Growth(f"processor seconds, previewing {counts[0]:,} and {large:,} files", *seconds)


def search_room(folder: Path) -> Growth:
    """Of the sample mark, among the sample soles."""
    library = Library(folder / "searches")
    library.add(SAMPLES / "soles")
    casework = Casework(library)
    case = casework.book.open_case("1", "", "Benchmark")
    recipe = Recipe.read(SAMPLES / "recipe.json").given(upright=True)
    content = (SAMPLES / "mark.jpg").read_bytes()
    photo = casework.book.add_photo(case, "mark.jpg", content, "mark", "Benchmark", [recipe])

    def added_kb(searches: int) -> float:
        before = _casework_bytes(casework.book)
        for _ in range(searches):
            job = casework.start_search(case, NewSearch(marks=photo.marks), "Benchmark")
            casework.jobs.wait(job.id)
        return round((_casework_bytes(casework.book) - before) / searches / 1000, 1)

    with casework.jobs.working():
        first, repeated = added_kb(1), added_kb(REPEATS)
    return Growth("KB added by a repeated search, and by its first", repeated, first)


def _peak_mb(library: Path, photos: int) -> float:
    def file_all() -> None:
        book = Casebook(Library(library).store.path)
        id = book.begin_intake("Benchmark")
        for number in range(photos):
            content = number.to_bytes(4) * (PHOTO_MB * 250_000)
            book.receive(id, _path(number), content)
        book.start_intake(id, None, "job")
        for arrival in book.unfinished_arrivals(id):
            book.arrival_content(arrival)
            book.file_arrival(arrival, [], "", "Benchmark")

    process, peak_bytes = psutil.Process(), 0
    with ThreadPoolExecutor(1) as pool:
        filing = pool.submit(file_all)
        while wait([filing], timeout=SAMPLING_SECONDS).not_done:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        filing.result()
    files.delete_tree(library)
    return round(peak_bytes / 1e6)


def _preview_seconds(library: Path, photos: int) -> float:
    book = Casebook(Library(library).store.path)
    id = book.begin_intake("Benchmark")
    rows = (",".join(_path(number).split("/")[1:]) for number in range(photos))
    book.receive(id, "week/cases.csv", "\n".join(["case,file", *rows]).encode())
    with book.db.writing() as db:
        for number in range(photos):
            arrivals.put(db, id, _path(number), b"a photo")

    def timed() -> float:
        start = time.process_time()
        book.intake(id)
        return time.process_time() - start

    return round(min(timed() for _ in range(REPEATS)), 3)


def _path(photo: int) -> str:
    case, number = divmod(photo, PHOTOS_A_CASE)
    return f"week/2030-{case}/IMG_{number}.jpg"


def _casework_bytes(book: Casebook) -> int:
    return sum(path.stat().st_size for path in [book.db.path, *book.vault.paths()])
