"""`train all`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli import console
from treadbase.cli.synth import Scans, with_masks
from treadbase.errors import UsageError

app = console.group()


@app.command("all")
def train_all(
    out: console.Out,
    photos: Annotated[Path | None, typer.Option(help="Retail photos of soles.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Labels that lie on those photos.")] = None,
    others: Annotated[
        Path | None, typer.Option(help="Photos of shoes' other views, with no mark or ruler.")
    ] = None,
    prints: Annotated[
        Path | None, typer.Option(help="Lab prints, cut close with the toe up.")
    ] = None,
    marks: Annotated[Path | None, typer.Option(help="Real marks, laid out like FID-300.")] = None,
    scans: Scans = None,
    exclude: console.Exclude = None,
    count: Annotated[int, typer.Option(min=6, help="Soles to generate, for each purpose.")] = 400,
    steps: Annotated[
        int | None, typer.Option(min=2, help="For every network, in place of its usual number.")
    ] = None,
    seed: console.Seed = 0,
) -> None:
    """Train every sole and mark network from nothing, on generated data unless some is named.

    Example: treadbase train all --out runs/all
    """
    from treadbase.research.evaluation.whole_set import figures
    from treadbase.research.training.everything import Plan, Training

    if labels and not photos:
        raise UsageError("--labels needs --photos")

    def pictures(folder: Path | None) -> list[Path]:
        return console.pictures_in([folder] if folder else [], exclude)

    own = pictures(photos), pictures(labels), pictures(others), pictures(prints)
    plan = Plan(count, steps, seed, *own, marks, with_masks(scans, "depth"))
    with ExitStack() as bar:

        def next_step(name: str) -> console.Progress:
            bar.close()
            return bar.enter_context(console.working(name))

        training = Training(out, plan, next_step)
        training.run()
        tables = figures(training)
    for title, rows in tables.items():
        console.show(rows, title=title)
    console.say(f"The weights are in {training.weights}")
