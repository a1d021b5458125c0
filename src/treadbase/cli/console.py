"""What commands share: options, messages, progress and tables."""

import json
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from treadbase.errors import UsageError
from treadbase.system.files import find_pictures
from treadbase.system.progress import Progress

LibraryPath = Annotated[Path, typer.Argument(help="The library's folder.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON lines instead of a table.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Weights = Annotated[
    Path | None, typer.Option(help="Weights from `train`, or the ShoeRinsics authors' file.")
]
Augment = Annotated[
    bool, typer.Option("--augment", help="Average the paper's 24 variants, which is slow.")
]
AnyView = Annotated[
    bool, typer.Option("--any-view", help="Take pictures that do not look like soles.")
]
Scheduler = Annotated[
    str | None, typer.Option(help="A Dask scheduler's address, to work on a cluster.")
]
PxPerCm = Annotated[
    float | None, typer.Option(help="The mark's scale. Without it, a range is searched.")
]
Upright = Annotated[bool, typer.Option("--upright", help="The toe is up, within 20 degrees.")]
Exclude = Annotated[
    Path | None,
    typer.Option(help="A list of files to leave out, one a line, relative to the list."),
]
Brand = Annotated[str | None, typer.Option(help="Only this brand.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=TEXT", help="Only where a catalogue field is this."),
]


def group(description: str | None = None) -> typer.Typer:
    """A set of commands, with plain help and plain tracebacks."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def require(package: str) -> None:
    """Stop before any long work if a package from an extra is missing. `main` names the extra."""
    import_module(package)


def plain(text: object) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def say(message: str) -> None:
    """Tell the user something. Standard output is kept for results."""
    print(plain(message), file=sys.stderr)


def show(
    rows: Sequence[Mapping[str, object]], as_json: bool = False, title: str | None = None
) -> None:
    """Write results to standard output, as a table or as one line of JSON each."""
    if as_json:
        for row in rows:
            print(json.dumps(row), flush=True)
        return
    table = Table(
        title=Text(plain(title)) if title else None, title_justify="left", box=box.SIMPLE_HEAD
    )
    for name, value in (rows[0] if rows else {}).items():
        table.add_column(
            name.replace("_", " "),
            justify="left" if isinstance(value, str) else "right",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text("" if cell is None else plain(cell)) for cell in row.values()))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def working(label: str) -> Iterator[Progress]:
    """A bar on a terminal; elsewhere, a line now and then."""
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    live = sys.stderr.isatty()
    bar = progress.Progress(
        label,
        *columns,
        console=Console(stderr=True),
        transient=True,
        disable=not live,
        redirect_stdout=False,
    )
    task, last_line = bar.add_task(label, visible=False), time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last_line
        bar.update(task, completed=done, total=total or None, visible=done < total or not total)
        if not live and time.monotonic() - last_line > 15:
            say(f"{label}: {done} of {total}" if total else f"{label}: {done}")
            last_line = time.monotonic()

    if live:
        bar.start()
    try:
        yield report
    finally:
        if live:
            bar.stop()


def pictures_in(paths: Sequence[Path], exclude: Path | None = None) -> list[Path]:
    """The pictures that the arguments name, less those listed in the file `exclude`."""
    left_out = _listed_in(exclude) if exclude else set()
    found = [path for path in find_pictures(paths) if path.resolve() not in left_out]
    if paths and not found:
        raise UsageError(f"{paths[0]}: no pictures are there")
    return found


def _listed_in(listing: Path) -> set[Path]:
    try:
        lines = listing.read_text("utf-8-sig").splitlines()
    except UnicodeError:  # Windows PowerShell's `>` writes UTF-16.
        raise UsageError(f"{listing}: save it as UTF-8") from None
    listed = {(listing.parent / line.strip()).resolve() for line in lines if line.strip()}
    if listed and not any(path.exists() for path in listed):
        raise UsageError(f"{listing}: none of its files exists; give paths from its own folder")
    return listed


def filters(brand: str | None, where: list[str] | None) -> dict[str, str]:
    """`--brand` and `--where` as the fields and values that references must have."""
    if wrong := [test for test in where or [] if "=" not in test]:
        raise UsageError(f"--where {wrong[0]}: expected FIELD=TEXT")
    return dict(test.split("=", 1) for test in where or []) | ({"brand": brand} if brand else {})


def chosen_methods(names: list[str] | None, known: Mapping[str, object], default: str) -> list[str]:
    """What `--method` asks for: some names, or all of them, or else the default."""
    names = list(known) if names == ["all"] else names or [default]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"{unknown[0]}: not a method; choose from {', '.join(known)}")
    return names
