"""`train tagger` and `evaluate tags`."""

from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli import console
from treadbase.cli.console import AsJson, LibraryPath, Out, Seed, say, show, working
from treadbase.cli.library import opened

training, evaluating = console.group(), console.group()


@training.command()
def tagger(
    out: Out,
    treads: Annotated[int, typer.Option(min=1, help="How many treads to generate.")] = 1000,
    steps: Annotated[int, typer.Option(min=2, help="How many updates.")] = 1500,
    seed: Seed = 0,
) -> None:
    """Fit the pattern tagger to generated treads. It takes a few minutes, and does not resume.

    Example: treadbase train tagger --out runs/tagger
    """
    from treadbase.research.training.tagger import train_tagger

    with working("Generating") as progress:
        say(f"Wrote {train_tagger(out, treads, steps, seed, progress)}")


@evaluating.command()
def tags(
    library: LibraryPath,
    labels: Annotated[Path, typer.Argument(help="A table with file, toe, middle and heel.")],
    as_json: AsJson = False,
) -> None:
    """Score a library's pattern tags against labels.

    Example: treadbase evaluate tags lib docs/pattern-labels.csv
    """
    from treadbase.research.evaluation.tags import score_tags

    with working("Re-indexing") as progress:
        rows = score_tags(opened(library), labels, progress)
    show(rows, as_json)
