"""`synth`, which renders soles to train on."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from treadbase.cli import console
from treadbase.errors import UsageError
from treadbase.system.files import by_stem

app = console.group()
Scans = Annotated[Path | None, typer.Option(help="Scanned soles: depth/, in 0.01 mm, and mask/.")]


@app.command()
def synth(
    out: console.Out,
    count: Annotated[int, typer.Option(min=1, help="How many soles.")] = 100,
    style: Annotated[
        Literal["moulded", "paper"], typer.Option(help="Ours, or ShoeRinsics'.")
    ] = "moulded",
    renderer: Annotated[
        Literal["mitsuba", "horizon"], typer.Option(help="Path-traced, or quick.")
    ] = "mitsuba",
    renders: Annotated[
        int, typer.Option(min=1, max=17, help="Of each sole, in other colours and light.")
    ] = 2,
    samples: Annotated[int, typer.Option(min=1, help="A pixel, for Mitsuba.")] = 25,
    prints: Annotated[Path | None, typer.Option(help="Lab prints to make relief from.")] = None,
    photos: Annotated[
        Path | None, typer.Option(help="A folder from `train prepare`, for palettes.")
    ] = None,
    scans: Scans = None,
    exclude: console.Exclude = None,
    seed: console.Seed = 0,
    scheduler: console.Scheduler = None,
) -> None:
    """Render soles to train on. Running it again resumes.

    Example: treadbase synth --out renders --count 100
    """
    from treadbase.research.synthesis.dataset import SynthSettings, synthesise

    palettes, reliefs = with_masks(photos, "image"), with_masks(scans, "depth")
    sources = tuple(
        path.resolve() for path in console.pictures_in([prints] if prints else [], exclude)
    )
    settings = SynthSettings(style, renderer, renders, samples, seed, sources, palettes, reliefs)
    with console.working("Rendering") as progress:
        synthesise(out, count, settings, scheduler, progress)
    console.say(f"{count} soles are in {out}")


def with_masks(folder: Path | None, kind: str) -> tuple[tuple[Path, Path], ...]:
    """Each picture of that kind in a folder, with its mask."""
    if folder is None:
        return ()
    pictures, masks = by_stem(folder / kind), by_stem(folder / "mask")
    if not (stems := sorted(pictures.keys() & masks.keys())):
        raise UsageError(f"{folder}: expected {kind}/ and mask/, with files of the same names")
    return tuple((pictures[stem].resolve(), masks[stem].resolve()) for stem in stems)
