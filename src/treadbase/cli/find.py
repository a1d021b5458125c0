"""The `find` command."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treadbase.cli import console
from treadbase.cli.console import say
from treadbase.errors import InputError
from treadbase.system.files import write_atomically

if TYPE_CHECKING:
    from treadbase.marks.finding import Findings
    from treadbase.marks.size import WholeMark

app = console.group()


@app.command()
def find(
    photos: Annotated[list[Path], typer.Argument(help="Scene photos, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option(help="A folder in which to write a recipe for each mark.")
    ] = None,
    as_json: console.AsJson = False,
) -> None:
    """Read the ruler and outline the marks in scene photos.

    Example: treadbase find scene.jpg --out recipes
    """
    from treadbase.marks import finding
    from treadbase.marks.mark import Mark

    refused, rows = False, []
    for path in console.pictures_in(photos):
        try:
            findings = finding.find(Mark.read(path))
        except InputError as error:
            say(f"{path}: {error}")
            refused = True
            continue
        written = _write_recipes(findings, out, path.stem) if out else []
        if as_json:
            console.show([_json_line(findings, written)], as_json=True)
        else:
            rows.append(_table_row(findings, written))
    if rows:
        console.show(rows)
    raise typer.Exit(int(refused))


def _write_recipes(findings: "Findings", out: Path, stem: str) -> list[Path]:
    """Under the next free numbers, since an earlier recipe may have been corrected since."""
    free = (path for number in count(1) if not (path := out / f"{stem}_{number}.json").exists())
    paths = [next(free) for _ in findings.recipes]
    for path, recipe in zip(paths, findings.recipes, strict=True):
        write_atomically(path, f"{recipe.model_dump_json()}\n".encode())
    return paths


def _whole_marks(findings: "Findings") -> list["WholeMark | None"]:
    from treadbase.marks.size import whole_mark

    return [whole_mark(found.mark) for found in findings.marks]


def _json_line(findings: "Findings", written: list[Path]) -> dict[str, object]:
    marks: list[dict[str, object]] = [{"outline": found.outline} for found in findings.marks]
    for mark, whole in zip(marks, _whole_marks(findings), strict=True):
        if whole:
            mark["length_cm"] = round(whole.length_cm, 1)
            mark["uncertainty_cm"] = round(whole.uncertainty_cm, 1)
            mark["length"] = str(whole)
    for mark, path in zip(marks, written, strict=False):
        mark["recipe"] = str(path)
    reading = findings.reading
    others = [round(scale, 2) for scale in reading.possible_scales[1:]] if reading else []
    return {
        "photo": findings.photo.name,
        "px_per_cm": round(reading.px_per_cm, 2) if reading else None,
        **({"or_px_per_cm": others} if others else {}),
        "marks": marks,
    }


def _table_row(findings: "Findings", written: list[Path]) -> dict[str, object]:
    scales = [f"{s:.1f}" for s in findings.reading.possible_scales] if findings.reading else []
    wholes = filter(None, _whole_marks(findings))
    return {
        "photo": findings.photo.name,
        "scale": f"{' or '.join(scales)} px/cm" if scales else "no ruler read",
        "marks": f"{len(findings.marks)} found" if findings.marks else "no mark found",
        "lengths": ", ".join(map(_in_brief, wholes)),
        "recipes": ", ".join(path.name for path in written),
    }


def _in_brief(whole: "WholeMark") -> str:
    return f"{whole.length_cm:.1f} +/- {whole.uncertainty_cm:.1f} cm{' or more' * whole.cut_off}"
