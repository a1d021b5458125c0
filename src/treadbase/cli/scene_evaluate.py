"""The `scene` commands that measure."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from treadbase.cli import console
from treadbase.cli.console import AsJson, say, show, working
from treadbase.cli.scene import Cache, Frames, MethodOption
from treadbase.errors import UsageError

app = console.group()
benchmarks = console.group()


@app.command()
def evaluate(
    frames: Annotated[Path, typer.Argument(help="A folder of frames; with --albedos, of photos.")],
    judgements: Annotated[
        Path, typer.Argument(help="Our CSV, NTT-IID's, or IIW's JSON file or folder.")
    ],
    method: MethodOption = "shade",
    weights: Annotated[
        list[Path] | None, typer.Option(help="Score iid-li weights; repeat for several seeds.")
    ] = None,
    albedos: Annotated[
        Path | None, typer.Option(help="Score saved <frame>_albedo.png files.")
    ] = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Score albedo on judged pairs, grain and any true albedo, beside a constant and the photo.

    Example: treadbase scene evaluate streets judgements.csv
    """
    from treadbase.research.evaluation.streets.albedo import Figure, compare_albedos
    from treadbase.research.evaluation.streets.judgements import read_judgements

    def cells(figures: dict[str, Figure]) -> dict[str, object]:
        if as_json:
            return {key: [round(f.mean, 3), round(f.spread, 3)] for key, f in figures.items()}
        return {
            key: f"{f.mean:.3f}" + f" +-{f.spread:.3f}" * (f.spread > 5e-4)
            for key, f in figures.items()
        }

    judged = read_judgements(judgements)
    with working("Scoring") as progress:
        found = compare_albedos(frames, judged, method, weights or [], albedos, cache, progress)
    rows = [
        {"albedo": name, "pairs": pairs}
        | cells(figures | scores.pictures if as_json and pairs == "all" else figures)
        for name, scores in found.items()
        for pairs, figures in scores.pairs.items()
    ]
    show(rows, as_json)
    if not as_json:
        show([{"albedo": name} | cells(scores.pictures) for name, scores in found.items()])


@app.command()
def sample(
    frames: Frames,
    out: Annotated[Path, typer.Option(help="The CSV to write.")],
    spacing: Annotated[
        Literal["sparse", "dense"], typer.Option(help="7% or 3% of the diagonal.")
    ] = "sparse",
    seed: console.Seed = 0,
) -> None:
    """Choose pairs of points to judge. Frames with a true albedo are judged from it.

    Example: treadbase scene sample streets --out judgements.csv
    """
    from treadbase.research.evaluation.streets.judgements import (
        SPACINGS,
        new_judgements,
        write_judgements,
    )
    from treadbase.scenes import find_frames

    if out.exists():
        raise UsageError(f"{out}: it exists, and may hold judgements; name a new file")
    photos = {name: Path(frame.photo) for name, frame in find_frames(frames).items()}
    pairs = new_judgements(photos, SPACINGS[spacing], seed)
    write_judgements(out, pairs)
    say(f"{len(pairs)} pairs are in {out}")


@app.command()
def densify(
    frames: Frames,
    density: Annotated[
        list[float] | None, typer.Option(help="Shares of the returns. [default: 0.8, 0.01]")
    ] = None,
    preset: Annotated[
        Literal["small", "paper"], typer.Option(help="The deep prior's size.")
    ] = "small",
    size: Annotated[int, typer.Option(min=64, help="The longest side to work at.")] = 416,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use only the first so many frames.")
    ] = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Compare ways of filling in intensity, by their error on held-out returns.

    Example: treadbase scene densify streets --limit 2
    """
    from treadbase.research.evaluation.streets.densification import densification_errors
    from treadbase.scenes import find_frames
    from treadbase.scenes.iidli.settings import DENSIFIERS

    chosen = [*find_frames(frames).values()][:limit]
    with working("Filling"):
        found = {
            share: densification_errors(chosen, share, DENSIFIERS[preset], size, cache)
            for share in density or [0.8, 0.01]
        }
    show(
        [
            {"density": share} | {name: round(e, 4) for name, e in errors.items()}
            for share, errors in found.items()
        ],
        as_json,
    )


@benchmarks.command()
def scene(
    frames: Frames,
    limit: Annotated[int, typer.Option(min=1, help="How many frames.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Time `scene decompose` beside OpenCV's Telea inpainting.

    Example: treadbase benchmark scene streets
    """
    from treadbase.research.benchmarks.streets import street_costs
    from treadbase.scenes import find_frames

    show([street_costs([*find_frames(frames).values()][:limit])], as_json)
