"""The commands that fill, tend and copy a library."""

from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from treadbase.cli import console, runs
from treadbase.cli.console import LibraryPath, say, working
from treadbase.errors import StorageError, UsageError
from treadbase.matching import tags

if TYPE_CHECKING:
    from treadbase.cases.library import Library

app = console.group()
app.add_typer(runs.app)
Names = Annotated[list[str], typer.Argument(help="References, by file name, id or SHA-256.")]
Name = Annotated[str, typer.Argument(help="A reference, by file name, id or SHA-256.")]
Pattern = Annotated[
    str | None,
    typer.Option(metavar="TAGS", help='Only designs with these tags, such as "toe:zigzag bar".'),
]
Text = Annotated[str, typer.Option(help="Only those that hold all these words.")]
Since = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="Only those added on this day (UTC) or later."),
]


class Filters(TypedDict):
    where: dict[str, str]
    text: str
    since: date | None


def filters(
    brand: str | None,
    where: list[str] | None,
    pattern: str | None,
    text: str,
    since: datetime | None,
) -> Filters:
    """The options by which `list`, `export` and `merge` choose references."""
    fields = console.filters(brand, where) | ({tags.FILTER: pattern} if pattern else {})
    return Filters(where=fields, text=text, since=since.date() if since else None)


def opened(path: Path) -> "Library":
    from treadbase.cases.library import Library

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
    restore: Annotated[
        bool, typer.Option("--restore", help="Bring back pictures that were removed.")
    ] = False,
    any_view: console.AnyView = False,
    augment: console.Augment = False,
    weights: Annotated[
        list[Path] | None,
        typer.Option(help="The set `free` or `research`, or your own file or folder. Repeatable."),
    ] = None,
    depth: Annotated[
        Path | None,
        typer.Option(help="A folder of depth maps, named as the photos, to use as they are."),
    ] = None,
    scheduler: console.Scheduler = None,
) -> None:
    """Add photos or lab prints to a library, making it if need be.

    Example: treadbase add lib photos --catalog photos/catalog.csv
    """
    from treadbase.cases.library import Library

    with working("Adding") as progress:
        result = Library(library).add(
            paths or [],
            prints=prints,
            catalog=catalog,
            download=download,
            any_view=any_view,
            augment=augment,
            restore=restore,
            weights=weights,
            depth=depth,
            scheduler=scheduler,
            progress=progress,
            report=runs.tell,
        )
    runs.conclude(library, result.account)


@app.command("list")
def list_references(
    library: LibraryPath,
    brand: console.Brand = None,
    where: console.Where = None,
    pattern: Pattern = None,
    text: Text = "",
    since: Since = None,
    as_json: console.AsJson = False,
) -> None:
    """List the references.

    Example: treadbase list lib --brand Alder
    """
    shelf = opened(library)
    references = shelf.references(**filters(brand, where, pattern, text, since))
    designs = {reference.design for reference in references}
    if as_json:
        with shelf.store.snapshot() as held:
            about = {
                design: {
                    "names": [name.label for name in held.names(design)],
                    "patterns": held.patterns(design).summary(),
                }
                for design in designs
            }
        console.show([r.summary() | about[r.design] for r in references], as_json)
    else:
        columns = ("id", "file", "kind", "brand", "model", "design")
        console.show([{name: getattr(r, name) for name in columns} for r in references])
    say(f"{len(references)} references in {len(designs)} designs")


@app.command()
def like(
    library: LibraryPath,
    reference: Name,
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many designs to list.")] = 10,
    as_json: console.AsJson = False,
) -> None:
    """List the designs whose treads are most like a reference's.

    Example: treadbase like lib sole_01.jpg
    """
    shelf = opened(library)
    rows = [
        {
            "likeness": round(alike.likeness, 2),
            "file": alike.reference.file,
            "design": alike.reference.design,
            "names": "; ".join(name.label for name in shelf.store.names(alike.reference.design)),
        }
        for alike in shelf.more_like(reference, top)
    ]
    console.show(rows, as_json)


@app.command()
def tag(
    library: LibraryPath,
    reference: Name,
    tags: Annotated[
        list[str] | None, typer.Argument(help="All of its tags, such as toe:zigzag heel:bar.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the model's tags.")] = False,
) -> None:
    """Show the patterns of a reference's design, or correct them.

    Example: treadbase tag lib sole_01.jpg toe:zigzag heel:bar
    """
    if tags and reset:
        raise typer.BadParameter("give tags or --reset, not both")
    shelf = opened(library)
    if tags or reset:
        shelf.tag(reference, " ".join(tags) if tags else None)
    print(str(shelf.patterns(reference)) or "no tags")


@app.command()
def sources(library: LibraryPath, as_json: console.AsJson = False) -> None:
    """List the folders, catalogues and shops, with what each gave and when.

    Example: treadbase sources lib
    """
    console.show([asdict(source) for source in opened(library).sources()], as_json)


@app.command()
def history(
    library: LibraryPath,
    reference: Annotated[
        str | None, typer.Argument(help="Only this reference, by file name, id or SHA-256.")
    ] = None,
    as_json: console.AsJson = False,
) -> None:
    """List who changed the references, and when, newest first.

    Example: treadbase history lib sole_01.jpg
    """
    changes = opened(library).history(reference)
    rows = [
        {"change": c.id, "at": c.at, "who": c.who, "action": c.action.value, "note": c.note}
        for c in changes
    ]
    console.show(rows, as_json)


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
    shelf = opened(library)
    if change := (shelf.ungroup if split else shelf.group)(*references):
        say(f"Done, as change {change}, which `treadbase undo` takes back")
    else:
        say("They are one design already")


@app.command()
def undo(
    library: LibraryPath,
    change: Annotated[
        int | None,
        typer.Argument(
            min=1, max=1 << 62, help="Its number in `history`. [default: the latest merge or split]"
        ),
    ] = None,
) -> None:
    """Undo a merge, a split, an edit or a review.

    Example: treadbase undo lib
    """
    undone = opened(library).undo(change)
    say(f"Undid the {undone.action} of {undone.note}")


@app.command()
def upper(
    library: LibraryPath,
    reference: Name,
    attach: Annotated[
        list[Path] | None, typer.Option(help="A picture of its upper. Repeatable.")
    ] = None,
    detach: Annotated[
        list[str] | None, typer.Option(help="One that is not, by file name or SHA-256. Repeatable.")
    ] = None,
    not_a_sole: Annotated[
        bool, typer.Option("--not-a-sole", help="The reference itself is only another view.")
    ] = False,
    as_json: console.AsJson = False,
) -> None:
    """List the pictures of a reference's upper, or change them.

    Example: treadbase upper lib sole_01.jpg
    """
    shelf = opened(library)
    if not_a_sole:
        if attach or detach:
            raise typer.BadParameter("--not-a-sole goes alone")
        shelf.not_a_sole(reference)
        say(f"{reference} is now another view, and is no longer searched")
        return
    for name in detach or []:
        shelf.detach_upper(reference, name)
    for picture in attach or []:
        shelf.attach_upper(reference, picture)
    views = shelf.uppers(reference)
    console.show([{"file": view.file, "sha256": view.sha256} for view in views], as_json)


@app.command()
def check(library: LibraryPath) -> None:
    """Verify every hash and both logs, and rebuild derived data that is damaged or out of date.

    Example: treadbase check lib
    """
    from treadbase.cases import audit

    rebuilt = 0
    with working("Checking") as progress:
        try:
            rebuilt, problems = opened(library).check(progress)
        except StorageError as error:
            problems = [str(error), *audit.problems(library, progress)]
    for problem in problems:
        say(problem)
    say(f"{rebuilt} rebuilt, {len(problems) or 'no'} problems left")
    raise typer.Exit(int(bool(problems)))


@app.command()
def export(
    library: LibraryPath,
    out: Annotated[Path, typer.Option(help="A new folder, or a .zip file for `merge`.")],
    brand: console.Brand = None,
    where: console.Where = None,
    pattern: Pattern = None,
    text: Text = "",
    since: Since = None,
) -> None:
    """Write prints, depth maps and a table, or one file that another library can merge.

    Example: treadbase export lib --out exported
    """
    chosen = filters(brand, where, pattern, text, since)
    with working("Exporting") as progress:
        say(f"Exported {opened(library).export(out, progress, **chosen)} references to {out}")


@app.command()
def merge(
    library: LibraryPath,
    other: Annotated[Path, typer.Argument(help="Another library, or a .zip file from `export`.")],
    brand: console.Brand = None,
    where: console.Where = None,
    pattern: Pattern = None,
    text: Text = "",
    since: Since = None,
) -> None:
    """Take in another library's references, but none of its cases.

    Example: treadbase merge lib other-lib
    """
    from treadbase.cases.library import Library

    if not other.exists():  # before a new library is made for nothing
        raise UsageError(f"{other}: no library is there")
    chosen = filters(brand, where, pattern, text, since)
    with working("Merging") as progress:
        result = Library(library).merge(other, progress, report=runs.tell, **chosen)
    runs.conclude(library, result.account)


@app.command()
def backup(
    library: LibraryPath, target: Annotated[Path, typer.Argument(help="A new folder.")]
) -> None:
    """Copy a library and its cases, safely even while it is in use, and verify them.

    Example: treadbase backup lib lib-monday
    """
    with working("Verifying") as progress:
        problems = opened(library).back_up(target, progress)
    for problem in problems:
        say(problem)
    if problems:
        say(f"Copied to {target}, but the copy is NOT sound; keep your earlier backups")
        raise typer.Exit(1)
    say(f"Copied to {target} and verified; it opens as a library")
