"""The commands that search a library with marks, and replay a mark's recipe."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from treadbase.cli import console
from treadbase.cli.console import say
from treadbase.cli.library import Pattern, opened
from treadbase.cli.validate import Paper
from treadbase.errors import InputError, UsageError
from treadbase.system.files import read_file, require_replaceable, shown_name, write_atomically
from treadbase.system.progress import Progress, silent

if TYPE_CHECKING:
    from treadbase.library.results import SearchResult
    from treadbase.library.searching.scope import Scope
    from treadbase.marks.mark import Mark

app = console.group()
LEAD_SIGNS = {"design": " *", "family": " ~", "none": ""}
RecipeFile = Annotated[Path | None, typer.Option(help="A recipe saved from the workbench.")]


@app.command()
def search(
    library: console.LibraryPath,
    marks: Annotated[list[Path], typer.Argument(help="Scene photos or marks, or folders.")],
    px_per_cm: console.PxPerCm = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Use only this rectangle.")
    ] = None,
    polygon: Annotated[
        str | None, typer.Option(metavar="X,Y,X,Y,...", help="Use only this polygon.")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="Use only where this picture is white.")] = None,
    recipe: RecipeFile = None,
    upright: console.Upright = False,
    tone: Annotated[
        Literal["unknown", "dark", "light"], typer.Option(help="The mark against its ground.")
    ] = "unknown",
    foot: Annotated[
        Literal["unknown", "left", "right"], typer.Option(help="Needs --recovery.")
    ] = "unknown",
    recovery: Annotated[
        Literal["unknown", "photo", "lift", "cast"],
        typer.Option(help="A gel lift or a cast mirrors a floor."),
    ] = "unknown",
    together: Annotated[
        bool, typer.Option("--together", help="The marks are of one shoe.")
    ] = False,
    sole: Annotated[
        bool, typer.Option("--sole", help="The pictures are photos of soles, and not marks.")
    ] = False,
    brand: console.Brand = None,
    where: console.Where = None,
    pattern: Pattern = None,
    top: Annotated[int, typer.Option(min=1, help="How many candidates.")] = 20,
    as_json: console.AsJson = False,
    report: Annotated[Path | None, typer.Option(help="Write a report, as a PDF.")] = None,
    true_size: Annotated[
        bool, typer.Option("--true-size", help="Add the mark at true size to the report.")
    ] = False,
    paper: Paper = "a4",
    scheduler: console.Scheduler = None,
) -> None:
    """Find the designs that could have left a mark. What is not stated is found in the picture.

    Example: treadbase search lib mark.jpg --report report.pdf
    """
    from treadbase.intelligence.linking.sole_search import predicted_print
    from treadbase.marks.mark import Mark
    from treadbase.marks.recipe import Recipe
    from treadbase.matching import tags
    from treadbase.matching.query import check_searchable
    from treadbase.system.parallel import run_jobs

    steps = (Recipe.read(recipe) if recipe else Recipe()).given(
        px_per_cm,
        _numbers("--region", region),
        _numbers("--polygon", polygon),
        upright=upright,
        tone=tone,
        foot=foot,
        recovery=recovery,
    )
    if report and report.suffix.lower() != ".pdf":
        raise UsageError(f"{report}: a report is a PDF, so its name must end in .pdf")
    if report:  # Casework and typesetting take a while to load.
        from treadbase.cases.snapshot import snapshot_of
        from treadbase.reports.search_report import search_report
    require_replaceable(report)
    shelf, paths = opened(library), console.pictures_in(marks)
    filters = console.filters(brand, where) | ({tags.FILTER: pattern} if pattern else {})
    if sole and (steps.steps or mask):
        raise UsageError("--sole finds the sole and its size itself; give nothing about a mark")

    def read(path: Path) -> Mark:
        if sole:
            return predicted_print(shelf, read_file(path), shown_name(path))
        check_searchable(mark := Mark.read(path, steps, mask))
        return mark

    refused, snapshots = False, []
    with (
        console.working("Working") as progress,
        shelf.searcher(filters, scheduler, progress) as searcher,
    ):
        work = partial(_searched, searcher, read, top)
        # One search takes every core, and each of many takes one.
        alone = together or len(paths) == 1
        found = [work(paths, progress)] if alone else run_jobs(work, ([path] for path in paths))
        for done, searched in enumerate(found, 1):
            for refusal in searched.refusals:
                say(refusal)
                refused = True
            if result := searched.result:
                show_result(result, searched.seconds, as_json, together=len(searched.marks) > 1)
                if report:
                    snapshots.append(snapshot_of(shelf.store, result))
            progress(done, 1 if alone else len(paths))
    if report and snapshots:
        write_atomically(report, search_report(snapshots, true_size=true_size, paper=paper))
        say(f"The report is in {report}")
    raise typer.Exit(int(refused))


@app.command()
def replay(
    mark: Annotated[Path, typer.Argument(help="The original picture.")],
    recipe: Annotated[Path, typer.Argument(help="A recipe saved from the workbench.")],
    out: Annotated[Path, typer.Option(help="The PNG to write.")],
) -> None:
    """Apply a recipe to a mark, and write the prepared picture.

    Example: treadbase replay mark.jpg recipe.json --out prepared.png
    """
    import numpy as np

    from treadbase.formats.images import write_image
    from treadbase.marks.mark import Mark
    from treadbase.marks.recipe import Recipe

    if out.suffix.lower() != ".png" or out.resolve() == mark.resolve():
        raise UsageError(f"{out}: name a PNG other than the original")
    try:
        prepared = Mark.read(mark, Recipe.read(recipe))
        view = prepared.window(max(prepared.shape), outlined=True)
        write_image(out, np.where(prepared.usable(*view), prepared.shown(*view), 1), bits=16)
    except InputError as error:
        raise InputError(f"{mark}: {error}") from None


@dataclass(frozen=True)
class _Searched:
    """What came of one shoe's files."""

    marks: list["Mark"]
    result: "SearchResult | None"
    refusals: list[str]
    seconds: float


def _searched(
    searcher: "Scope",
    read: Callable[[Path], "Mark"],
    top: int,
    paths: Sequence[Path],
    progress: Progress = silent,
) -> _Searched:
    """A file that is refused stops no other."""
    start, result = time.perf_counter(), None
    marks, refusals = [], []
    for path in paths:
        try:
            marks.append(read(path))
        except InputError as error:
            refusals.append(f"{path}: {error}")
    try:
        if marks:
            result = searcher.search(marks, top, progress)
    except InputError as error:
        refusals.append(f"{', '.join(mark.name for mark in marks)}: {error}")
    return _Searched(marks, result, refusals, time.perf_counter() - start)


def show_result(
    result: "SearchResult", seconds: float, as_json: bool = False, together: bool = False
) -> None:
    """The notes, then a table or a line of JSON for each file."""
    for note in result.notes:
        say(note)
    if as_json:
        for number in range(len(result.marks)) if together else [None]:
            console.show([_json_line(result, seconds, number)], as_json=True)
        return
    several = len(result.marks) > 1 and not together
    rows = [
        {
            "rank": c.rank,
            "score": f"{c.score:5.1f}{LEAD_SIGNS[c.lead]}",
            "names": "; ".join(name.label for name in c.names),
            "files": ", ".join(c.files[:2]) + (f" +{len(c.files) - 2}" if len(c.files) > 2 else ""),
            "pose": f"mark {c.mark + 1}, " * several
            + f"{round(c.pose.angle_degrees)} deg"
            + ", mirrored" * c.pose.mirrored
            + ", light" * c.pose.alignment.inverted,
        }
        for c in result.candidates
    ]
    console.show(rows, title=", ".join(dict.fromkeys(mark.name for mark in result.marks)))
    print(result.verdict)
    print("Scores are standard deviations above unrelated designs. * stands out; ~ same family.")


def _json_line(result: "SearchResult", seconds: float, number: int | None) -> dict[str, object]:
    """The line for the file of one of several marks searched together, or for the only file."""
    marks = result.marks if number is None else [result.marks[number]]
    candidates = [candidate.summary() for candidate in result.candidates]
    if number is not None:
        for summary, candidate in zip(candidates, result.candidates, strict=True):
            summary["pose"] = candidate.poses[number].summary()
    return {
        "mark": marks[0].name,
        "seconds": round(seconds, 3),
        "verdict": result.verdict,
        "notes": result.notes,
        "recipes": [mark.recipe.model_dump(mode="json") for mark in marks],
        "candidates": candidates,
    }


def _numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise UsageError(f"{option} {text}: expected numbers with commas between") from None
