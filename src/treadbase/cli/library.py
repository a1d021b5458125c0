from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treadbase.cli import console
from treadbase.cli.console import LibraryPath, say, working

if TYPE_CHECKING:
    from treadbase.library.ingest import Outcome
    from treadbase.library.library import AddResult, Library

app = console.group()
Names = Annotated[list[str], typer.Argument(help="References, by file name, id or SHA-256.")]
MOST_NOTES = 40


def opened(path: Path) -> "Library":
    from treadbase.library.library import Library

    return Library(path, create=False)


@app.command()
def add(
    library: LibraryPath,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Pictures, or folders of them.")
    ] = None,
    prints: Annotated[bool, typer.Option("--prints", help="The files are lab prints.")] = False,
    catalog: Annotated[
        Path | None, typer.Option(help="A table or shop feed with brand and model.")
    ] = None,
    download: Annotated[
        bool, typer.Option("--download", help="Fetch the catalogue's picture URLs.")
    ] = False,
    any_view: console.AnyView = False,
    augment: console.Augment = False,
    weights: console.Weights = None,
    scheduler: console.Scheduler = None,
) -> None:
    """Add photos or lab prints to a library, making it if need be.

    Example: treadbase add lib photos --catalog photos/catalog.csv
    """
    from treadbase.library.library import Library

    with working("Adding") as progress:
        result = Library(library).add(
            paths or [],
            prints=prints,
            catalog=catalog,
            download=download,
            any_view=any_view,
            augment=augment,
            weights=weights,
            scheduler=scheduler,
            progress=progress,
            report=_tell,
        )
    _conclude(result)


@app.command("list")
def list_references(
    library: LibraryPath,
    brand: console.Brand = None,
    where: console.Where = None,
    as_json: console.AsJson = False,
) -> None:
    """List the references.

    Example: treadbase list lib --brand Alder
    """
    rows = [
        reference.summary()
        for reference in opened(library).references(console.filters(brand, where))
    ]
    columns = ("id", "file", "kind", "brand", "model", "design")
    console.show(
        rows if as_json else [{name: row[name] for name in columns} for row in rows], as_json
    )
    say(f"{len(rows)} references in {len({row['design'] for row in rows})} designs")


@app.command()
def remove(library: LibraryPath, references: Names) -> None:
    """Remove references. Cases that cite them keep their own copies.

    Example: treadbase remove lib sole_07.jpg
    """
    opened(library).remove(*references)
    say(f"Removed {len(references)}")


@app.command()
def group(
    library: LibraryPath,
    references: Names,
    split: Annotated[
        bool, typer.Option("--split", help="Take them out into a design of their own.")
    ] = False,
) -> None:
    """Merge references' designs, or split references off.

    Example: treadbase group lib sole_01.jpg sole_02.jpg
    """
    (opened(library).ungroup if split else opened(library).group)(*references)


@app.command()
def check(library: LibraryPath) -> None:
    """Verify every hash, and rebuild derived data that is damaged or out of date.

    Example: treadbase check lib
    """
    from treadbase.cases import custody
    from treadbase.cases.casebook import Casebook

    with working("Checking") as progress:
        rebuilt, problems = opened(library).check(progress)
    if (library / Casebook.FILE).exists():
        problems += custody.problems(Casebook(library))
    for problem in problems:
        say(problem)
    say(f"{rebuilt} rebuilt, {len(problems) or 'no'} problems left")
    raise typer.Exit(int(bool(problems)))


@app.command()
def export(
    library: LibraryPath,
    folder: Annotated[Path | None, typer.Argument(help="A new folder.")] = None,
    out: Annotated[Path | None, typer.Option(help="The same, as an option.")] = None,
) -> None:
    """Write the prints, the depth maps and a table.

    Example: treadbase export lib --out exported
    """
    if not (target := out or folder):
        raise typer.BadParameter("name the folder to write to with --out")
    with working("Exporting") as progress:
        say(f"Exported {opened(library).export(target, progress)} references to {target}")


@app.command()
def merge(
    library: LibraryPath, other: Annotated[Path, typer.Argument(help="Another library.")]
) -> None:
    """Take in another library's references, but none of its cases.

    Example: treadbase merge lib other-lib
    """
    from treadbase.library.library import Library

    opened(other)
    with working("Merging") as progress:
        result = Library(library).merge(other, progress)
    for outcome in result.outcomes:
        _tell(outcome)
    _conclude(result)


@app.command()
def backup(
    library: LibraryPath, target: Annotated[Path, typer.Argument(help="A new folder.")]
) -> None:
    """Copy a library and its cases, safely even while it is in use.

    Example: treadbase backup lib lib-monday
    """
    opened(library).back_up(target)
    say(f"Copied to {target}, which opens as a library")


def _tell(outcome: "Outcome") -> None:
    if outcome.status == "refused":
        say(f"{outcome.where}: {outcome.reason}")
    elif outcome.reason:
        say(f"{outcome.where}: {outcome.status}, {outcome.reason}")


def _conclude(result: "AddResult") -> None:
    for note in result.notes[:MOST_NOTES]:
        say(note)
    if len(result.notes) > MOST_NOTES:
        say(f"... and {len(result.notes) - MOST_NOTES} more such notes")
    counts = Counter(outcome.status for outcome in result.outcomes)
    cure = "; --any-view takes the skipped too" if counts["skipped"] else ""
    say(", ".join(f"{count} {status}" for status, count in counts.items()) + cure)
    raise typer.Exit(int(counts["refused"] > 0))
