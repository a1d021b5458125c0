"""The `scene` commands that make training data, weights, and the supplement's tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from treadbase.cli import console
from treadbase.cli.console import AsJson, Out, Seed, say, show, working
from treadbase.errors import UsageError
from treadbase.scenes.iidli.settings import STREET_METHODS, STREET_PRESETS, StreetMethod

if TYPE_CHECKING:
    from treadbase.scenes import Frame

app = console.group()
Folders = Annotated[
    list[Path], typer.Argument(help="Folders laid out like KITTI's. Each is drawn on equally.")
]
Examples = Annotated[Path, typer.Option(help="Other streets, in image/ and albedo/.")]
Preset = Annotated[
    Literal["small", "paper"], typer.Option(help="The networks and their densifier.")
]


@app.command()
def synth(
    out: Out,
    count: Annotated[int, typer.Option(min=1, help="How many streets.")] = 50,
    seed: Seed = 0,
) -> None:
    """Render streets with true albedo and simulated LiDAR.

    Example: treadbase scene synth --out streets --count 50
    """
    from treadbase.research.synthesis.streets import render_streets

    with working("Rendering") as progress:
        render_streets(out, count, seed, progress)


@app.command()
def train(
    frames: Folders,
    examples: Examples,
    out: Out,
    method: Annotated[
        list[str] | None, typer.Option(help=f"all, or any of: {', '.join(STREET_METHODS)}.")
    ] = None,
    preset: Preset = "small",
    intensity_weight: Annotated[
        float | None, typer.Option(min=0, help="In place of the method's.")
    ] = None,
    hue_weight: Annotated[
        float | None, typer.Option(min=0, help="In place of the method's.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="In place of the preset's.")] = None,
    hold_out: Annotated[
        Path | None, typer.Option(help="Judgements, whose frames are left out of training.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train IID-LI without labels, or its ablations. Running it again resumes.

    Example: treadbase scene train streets --examples other-streets --out runs/streets
    """
    from treadbase.research.evaluation.streets.judgements import read_judgements
    from treadbase.research.training.iid_li import train_streets

    judged = {pair.frame for pair in read_judgements(hold_out)} if hold_out else set()
    sources, _ = _apart(frames, judged)
    sizes = replace(STREET_PRESETS[preset], steps=steps or STREET_PRESETS[preset].steps)
    for name in console.chosen_methods(method, STREET_METHODS, "iid-li"):
        settings = STREET_METHODS[name]
        if intensity_weight is not None:
            name += f"-intensity{intensity_weight:g}"
            settings = replace(settings, intensity_weight=intensity_weight)
        if hue_weight is not None:
            name += f"-hue{hue_weight:g}"
            settings = replace(settings, hue_weight=hue_weight)
        with working(name) as progress:
            path = train_streets(out, name, settings, sizes, sources, examples, seed, progress)
        say(f"The weights are in {path}")


@app.command()
def tables(
    frames: Folders,
    judgements: Annotated[
        Path, typer.Option(help="Their frames are scored, and never trained on.")
    ],
    examples: Examples,
    out: Out,
    preset: Preset = "small",
    steps: Annotated[int, typer.Option(min=1, help="Of each run.")] = 100,
    seeds: Annotated[int, typer.Option(min=1, help="Of each ablation.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Train and score the supplement's ablations and sweeps. Running it again resumes.

    Example: treadbase scene tables streets --judgements j.csv --examples other-streets --out out
    """
    from treadbase.research.evaluation.streets.judgements import read_judgements
    from treadbase.research.evaluation.streets.supplement import Judged, write_supplement
    from treadbase.research.training.iid_li import PREPARED, train_streets

    pairs = read_judgements(judgements)
    names = {pair.frame for pair in pairs}
    sources, judged = _apart(frames, names)
    if missing := sorted(names - set(judged)):
        raise UsageError(f"{judgements}: no folder has its frame {missing[0]}")
    sizes = replace(STREET_PRESETS[preset], steps=steps)

    def trained(name: str, method: StreetMethod, seed: int) -> Path:
        with working(name) as progress:
            return train_streets(out, name, method, sizes, sources, examples, seed, progress)

    found = write_supplement(
        out, trained, Judged(judged, pairs), seeds, sizes.densifier, out / PREPARED
    )
    for title, rows in found.items():
        show([{"table": title} | row for row in rows] if as_json else rows, as_json, title)
    say(f"The tables and Figures 4 and 5 are in {out}")


def _apart(
    folders: Sequence[Path], judged: set[str]
) -> tuple[list[list["Frame"]], dict[str, "Frame"]]:
    """Each folder's frames to train on; and the judged ones, by their full or bare names."""
    from treadbase.scenes import find_frames

    sources, held = [], dict[str, "Frame"]()
    for folder in folders:
        free = []
        for name, frame in find_frames(folder).items():
            if called := {name, Path(name).name} & judged:
                held |= dict.fromkeys(called, frame)
            else:
                free.append(frame)
        sources += [free] if free else []
    if not sources:
        raise UsageError(f"{folders[0]}: every frame is judged, which leaves none to train on")
    return sources, held
