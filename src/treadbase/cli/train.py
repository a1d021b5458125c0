"""The commands that train the networks."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from treadbase.cli import console
from treadbase.cli.console import Exclude, Out, Seed, pictures_in, say, working
from treadbase.cli.evaluate import Fid300, KeptLibrary, references_of
from treadbase.research.training.methods import METHODS, PRESETS, Preset

if TYPE_CHECKING:
    from treadbase.research.training.lab_prints import LabPrints

app = console.group("Train the networks. Running a command again resumes it.")
Synthetic = Annotated[list[Path], typer.Option(help="A folder from `synth`. May be repeated.")]
Real = Annotated[list[Path] | None, typer.Option(help="A folder from `train prepare`.")]
Steps = Annotated[int, typer.Option(min=1, help="How many updates.")]
StageSteps = Annotated[int | None, typer.Option(min=1, help="A stage, in place of the preset's.")]
PresetName = Annotated[
    Literal["standard", "small", "middle", "paper"],
    typer.Option(help="The networks: the shipped one's, plain ones, or the paper's exactly."),
]
Start = Annotated[Path | None, typer.Option(help="Weights to go on from.")]
Prints = Annotated[Path, typer.Option(help="Lab prints, cut close with the toe up.")]
Backgrounds = Annotated[
    list[Path], typer.Option(help="Photos that hold no mark or ruler. May be repeated.")
]


@app.command()
def prepare(
    photos: Annotated[list[Path], typer.Argument(help="Photos of soles, or folders of them.")],
    out: Out,
    labels: Annotated[
        Path | None, typer.Option(help="Labels or true prints that lie on the photos.")
    ] = None,
    depth: Annotated[Path | None, typer.Option(help="Depth maps that lie on the photos.")] = None,
    designs: Annotated[
        Path | None, typer.Option(help="A library of the photos, which says which are colourways.")
    ] = None,
    teacher: Annotated[
        list[Path] | None,
        typer.Option(help="A decomposer whose guesses fill the labels' gaps. May be repeated."),
    ] = None,
    exclude: Exclude = None,
) -> None:
    """Stand real photos up, with their masks, pseudo-albedo and any truth about them.

    Example: treadbase train prepare photos --out real
    """
    from treadbase.library.library import Library
    from treadbase.research.training.colourways import add_colourways
    from treadbase.research.training.consensus import add_consensus
    from treadbase.research.training.prepare import Truth, prepare_photos
    from treadbase.soles.predictor import Predictor

    paths = pictures_in(photos, exclude)
    library = Library(designs, create=False) if designs else None
    files = [pictures_in([folder] if folder else []) for folder in (labels, depth)]
    truth = Truth(*({path.stem: path for path in found} for found in files))
    with working("Preparing") as progress:
        for done, (path, error) in enumerate(prepare_photos(paths, out, Predictor(), truth), 1):
            if error:
                say(f"{path}: left out, {error}")
            progress(done, len(paths))
    if library is not None:
        with working("Laying colourways") as progress:
            say(f"{add_colourways(out, library, progress)} photos have a colourway")
    if teacher:
        with working("Asking the teachers") as progress:
            add_consensus(out, teacher, progress)


@app.command()
def shoerinsics(
    synthetic: Synthetic,
    out: Out,
    real: Real = None,
    method: Annotated[
        list[str] | None, typer.Option(help=f"all, or any of: {', '.join(METHODS)}.")
    ] = None,
    preset: PresetName = "standard",
    steps: StageSteps = None,
    last_steps: Annotated[
        int | None, typer.Option(min=1, help="Of the last stage alone, as for a quick ablation.")
    ] = None,
    start: Start = None,
    seed: Seed = 0,
) -> None:
    """Train a decomposer by the paper's stages, with its baselines and ablations.

    Example: treadbase train shoerinsics --synthetic renders --real real --out runs/paper
    """
    from treadbase.research.training.shoerinsics import Run

    names = console.chosen_methods(method, METHODS, "shoerinsics")
    sizes = _sized(preset, steps)
    sizes = replace(sizes, steps=(*sizes.steps[:3], last_steps or sizes.steps[3]))
    with ExitStack() as bar:

        def next_stage(label: str) -> console.Progress:
            bar.close()
            return bar.enter_context(working(label))

        run = Run(out, sizes, synthetic, real or [], seed, next_stage, start)
        for name in names:
            say(f"The weights are in {run.train(name)}")


@app.command()
def renderer(
    synthetic: Synthetic,
    out: Out,
    preset: PresetName = "standard",
    steps: StageSteps = None,
    seed: Seed = 0,
) -> None:
    """Train the network that `relight` draws with.

    Example: treadbase train renderer --synthetic renders --out runs/renderer
    """
    from treadbase.research.training.shoerinsics import Run

    with working("Training") as progress:
        run = Run(out, _sized(preset, steps), synthetic, (), seed, lambda _: progress)
        path = run.train_renderer()
    say(f"The weights are in {path}")


def _sized(preset: str, steps: int | None) -> Preset:
    return replace(PRESETS[preset], steps=(steps,) * 4) if steps else PRESETS[preset]


@app.command()
def outline(
    synthetic: Synthetic,
    soles: Annotated[Path, typer.Option(help="Retail photos of soles.")],
    others: Annotated[Path, typer.Option(help="Retail photos of other views.")],
    out: Out,
    start: Start = None,
    exclude: Exclude = None,
    steps: Steps = 2400,
    seed: Seed = 0,
) -> None:
    """Train the network that finds a sole and tells it from other views.

    Example: treadbase train outline --synthetic renders --soles photos --others views --out run
    """
    from treadbase.research.training.outline import train_outline

    photos, views = (pictures_in([folder], exclude) for folder in (soles, others))
    with working("Training") as progress:
        path = train_outline(out, synthetic, photos, views, start, steps, seed, progress)
    say(f"The weights are in {path}")


@app.command()
def matcher(
    prints: Annotated[Path, typer.Argument(help="A folder of lab prints.")],
    out: Out,
    exclude: Exclude = None,
) -> None:
    """Fit the search's whitening projections.

    Example: treadbase train matcher prints --out runs/matcher
    """
    from treadbase.research.training.matcher import fit_matcher

    with working("Fitting") as progress:
        path = fit_matcher(out, _lab_prints(prints, exclude), progress)
    say(f"The projections are in {path}")


@app.command()
def turns(
    prints: Annotated[Path, typer.Argument(help="A folder of lab prints.")],
    out: Out,
    exclude: Exclude = None,
) -> None:
    """Fit the matrices that turn a mark's features.

    Example: treadbase train turns prints --out runs/matcher
    """
    from treadbase.research.training.turns import fit_steering

    with working("Fitting") as progress:
        path = fit_steering(out, _lab_prints(prints, exclude), progress)
    say(f"The matrices are in {path}")


@app.command()
def texture(
    prints: Annotated[Path, typer.Argument(help="A folder of lab prints.")],
    out: Out,
    real: Annotated[Path | None, typer.Option(help="A folder like FID-300, of real marks.")] = None,
    folds: Annotated[
        int, typer.Option(min=0, help="Also fit it without each of so many folds.")
    ] = 0,
    exclude: Exclude = None,
) -> None:
    """Fit the search's score for kinds of pattern.

    Example: treadbase train texture prints --real FID-300 --out runs/marks
    """
    from treadbase.research.training.texture import fit_texture

    with working("Fitting") as progress:
        path = fit_texture(out, _lab_prints(prints, exclude), real, folds, progress)
    say(f"The weights are in {path}")


@app.command()
def finder(
    prints: Prints,
    backgrounds: Backgrounds,
    out: Out,
    real: Annotated[
        Path | None, typer.Option(help="A folder like FID-300, with originals and mark_boxes.csv.")
    ] = None,
    folds: Annotated[
        int, typer.Option(min=0, help="Also train a finder without each of so many folds.")
    ] = 0,
    start: Annotated[Path | None, typer.Option(help="An earlier run to go on from.")] = None,
    exclude: Exclude = None,
    steps: Steps = 2400,
    seed: Seed = 0,
) -> None:
    """Train the network that finds marks in scene photos and prints on scans.

    Example: treadbase train finder --prints references --backgrounds photos --out runs/finder
    """
    from treadbase.research.training.finder import train_finder
    from treadbase.research.training.mark_sources import MarkSources

    sources = MarkSources(pictures_in([prints], exclude), pictures_in(backgrounds, exclude))
    with working("Training") as progress:
        path = train_finder(out, sources, real, folds, start, steps, seed, progress)
    say(f"The weights are in {path}")


@app.command()
def ruler(
    prints: Prints,
    backgrounds: Backgrounds,
    out: Out,
    exclude: Exclude = None,
    steps: Steps = 4000,
    seed: Seed = 0,
) -> None:
    """Train the network that recognises a ruler's unit.

    Example: treadbase train ruler --prints references --backgrounds photos --out runs/ruler
    """
    from treadbase.research.training.mark_sources import MarkSources
    from treadbase.research.training.ruler import train_ruler

    sources = MarkSources(pictures_in([prints], exclude), pictures_in(backgrounds, exclude))
    with working("Training") as progress:
        path = train_ruler(out, sources, steps, seed, progress)
    say(f"The weights are in {path}")


@app.command()
def verdict(
    folder: Fid300,
    out: Out,
    library: KeptLibrary = None,
    folds: Annotated[
        int, typer.Option(min=0, help="Also fit a rule without each of so many folds.")
    ] = 0,
) -> None:
    """Fit the rule by which a design stands out, on real marks.

    Example: treadbase train verdict FID-300 --out runs/marks
    """
    from treadbase.research.training.verdict import train_verdict

    with references_of(folder, library) as shelf, working("Searching") as progress:
        say(f"The rule is in {train_verdict(out, shelf, folder, folds, progress)}")


def _lab_prints(folder: Path, exclude: Path | None) -> "LabPrints":
    from treadbase.research.training.lab_prints import LabPrints

    return LabPrints(pictures_in([folder], exclude))
