"""The commands that time searching and adding."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli import console
from treadbase.cli.console import AsJson, say, show, working
from treadbase.cli.evaluate import Fid300
from treadbase.cli.library import opened
from treadbase.errors import UsageError

app = console.group("Time the product beside a baseline, in the same run.")


@app.command()
def search(
    folder: Fid300,
    size: Annotated[
        list[int] | None, typer.Option(help="Library sizes. [default: as it is, 5000, 50000]")
    ] = None,
    timed: Annotated[int, typer.Option(min=1, help="How many marks are timed.")] = 10,
    ranked: Annotated[
        int, typer.Option(min=0, help="How many are ranked, upright, at each size.")
    ] = 0,
    generated: Annotated[
        int, typer.Option(min=1, help="Generated treads to splice fillers from.")
    ] = 200,
    library: Annotated[
        Path | None, typer.Option(help="A library of just these references, to copy.")
    ] = None,
    exclude: console.Exclude = None,
    as_json: AsJson = False,
) -> None:
    """Time searches as the library grows. 50,000 references take 10 GB of temporary disk.

    Example: treadbase benchmark search FID-300
    """
    from treadbase.library.library import Library
    from treadbase.research.benchmarks import filler
    from treadbase.research.benchmarks import search as speed
    from treadbase.research.evaluation import fid300

    questions = fid300.read_questions(folder)
    marks = [question.mark for question in questions[:: max(1, len(questions) // timed)][:timed]]
    answers = {question.answer for question in questions}
    prints = {
        path.name
        for path in console.pictures_in([folder / "references"], exclude)
        if path not in answers
    }
    with tempfile.TemporaryDirectory() as scratch, working("Preparing") as progress:
        shelf = Library(shutil.copytree(library, Path(scratch, "copy")) if library else scratch)
        shelf.add(folder / "references", prints=True, progress=progress)
        real, costs = len(shelf), []
        sizes = sorted(size or [real, 5000, 50_000])
        if sizes[0] < real:
            raise UsageError(f"--size {sizes[0]}: there are already {real} references")
        treads = filler.source_treads(shelf.store, prints, generated) if sizes[-1] > real else []
        say(f"Fillers are spliced from {len(prints)} real and {generated} generated treads.")
        for count in sizes:
            filler.fill(shelf.store, count, treads, progress)
            costs.append(speed.search_costs(shelf.store.path, marks, questions[:ranked], real))
        baseline = speed.exhaustive_seconds(shelf, real, marks)
    say(f"The baseline, an exhaustive upright search of {real}, takes {baseline:.2f} s a mark.")
    show([cost.beside(baseline) for cost in costs], as_json)


@app.command()
def add(
    photos: Annotated[Path, typer.Argument(help="A folder of sole photos.")],
    as_json: AsJson = False,
) -> None:
    """Time `add` beside the decomposer's bare forward pass.

    Example: treadbase benchmark add photos
    """
    from treadbase.research.benchmarks.search import add_costs

    with working("Adding"):
        show(add_costs(console.pictures_in([photos])), as_json)


@app.command()
def interfaces(
    library: console.LibraryPath,
    marks: Annotated[Path, typer.Argument(help="A folder of scene photos.")],
    photos: Annotated[Path, typer.Argument(help="A folder of sole photos.")],
    count: Annotated[int, typer.Option(min=1, help="How many files make a large input.")] = 8,
    as_json: AsJson = False,
) -> None:
    """Time each task as a command and over HTTP, beside Python, on one file and on several.

    Example: treadbase benchmark interfaces lib scene-photos photos
    """
    from treadbase.research.benchmarks.interfaces import Files, timings

    listed = (console.pictures_in([folder]) for folder in (marks, photos))
    files = Files(*(paths[:: max(1, len(paths) // count)][:count] for paths in listed))
    with working("Timing") as progress:
        rows = [timing.row() for timing in timings(opened(library), files, progress)]
    show(rows, as_json)
