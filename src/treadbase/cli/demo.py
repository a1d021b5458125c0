"""The command that shows Treadbase at work on its own samples."""

import time
from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli.console import Out, group, say, working
from treadbase.cli.search import show_result
from treadbase.cli.serve import Port, run_workbench
from treadbase.system.files import write_atomically

app = group()
SYNTHETIC = "The soles, their brands and the mark are all synthetic."


@app.command()
def demo(
    out: Out = Path("treadbase-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Then open the workbench on the samples.")
    ] = False,
    port: Port = 8765,
) -> None:
    """Run the whole job on bundled synthetic samples.

    Example: treadbase demo --serve
    """
    from treadbase.cases.casebook import Casebook
    from treadbase.cases.snapshot import snapshot_of
    from treadbase.intelligence.demo import open_case
    from treadbase.library.library import Library
    from treadbase.marks.mark import Mark
    from treadbase.marks.recipe import Recipe
    from treadbase.reports.search_report import search_report
    from treadbase.shipped import SAMPLES

    say(SYNTHETIC)
    for sample in (*SAMPLES.glob("soles/*"), SAMPLES / "mark.jpg", SAMPLES / "recipe.json"):
        if not (copy := out / sample.relative_to(SAMPLES)).exists():
            write_atomically(copy, sample.read_bytes())
    library = Library(out / "library")
    with working("Adding") as progress:
        library.add(SAMPLES / "soles", catalog=SAMPLES / "soles/catalog.csv", progress=progress)

    start, recipe = time.perf_counter(), Recipe.read(SAMPLES / "recipe.json")
    result = library.search(Mark.read(SAMPLES / "mark.jpg", recipe), top=5)
    show_result(result, time.perf_counter() - start)
    report = out / "report.pdf"
    write_atomically(report, search_report([snapshot_of(library.store, result)], banner=SYNTHETIC))
    print(f"The report is in {report.resolve()}")

    if serve:
        open_case(Casebook(out / "library"), "Demo")
        run_workbench(out / "library", "127.0.0.1", port, browse=True)
