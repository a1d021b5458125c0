"""The commands that link marks to one another, and measure how well."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli import console
from treadbase.cli.console import AsJson, say, show, working
from treadbase.cli.evaluate import Fid300, KeptLibrary, Limit, references_of
from treadbase.cli.library import opened
from treadbase.errors import UsageError
from treadbase.system.files import shown_name, write_atomically

app, evaluating, benchmarks = console.group(), console.group(), console.group()


@app.command()
def link(
    library: console.LibraryPath,
    marks: Annotated[list[Path], typer.Argument(help="Scene photos or marks, or folders.")],
    px_per_cm: console.PxPerCm = None,
    as_json: AsJson = False,
) -> None:
    """Propose which marks show one design, by comparing them and by searching the library.

    Example: treadbase link lib scene-photos --json
    """
    from treadbase.intelligence.linking import batch

    shelf, paths = opened(library), console.pictures_in(marks)
    if len(paths) < 2:
        raise UsageError("a link needs at least two pictures")
    with working("Comparing") as progress:
        linking = batch.link(shelf, paths, px_per_cm=px_per_cm, progress=progress)
    for place, error in linking.refused.items():
        say(f"{paths[place]}: {error}")

    repeats = Counter(map(shown_name, paths))
    names = [shown_name(p) if repeats[shown_name(p)] == 1 else str(p) for p in paths]
    rows: list[dict[str, object]] = []
    for pair in linking.pairs:
        both = [names[pair.first], names[pair.second]]
        score = round(pair.score, 2)
        rows.append(
            {"marks": both if as_json else " and ".join(both), "score": score, "route": pair.route}
        )
    if rows:
        show(rows, as_json)
    compared = len(paths) - len(linking.refused)
    say(f"Links proposed among {compared} marks: {len(rows)}. An examiner must check each.")
    raise typer.Exit(int(bool(linking.refused)))


@evaluating.command("links")
def evaluate_links(
    folder: Fid300,
    library: KeptLibrary = None,
    limit: Limit = None,
    weights_to: Annotated[
        Path | None, typer.Option(help="Write the weights that all the marks give, as JSON.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count the true pairs of marks that are linked, cross-validated by family of design.

    Example: treadbase evaluate links FID-300
    """
    from treadbase.research.evaluation import fid300, links

    questions = fid300.read_questions(folder)[:limit]
    with references_of(folder, library) as shelf, working("Comparing") as progress:
        measured = links.measure(shelf, questions, fid300.PX_PER_CM, progress)
    true_pairs = (measured.truth.sum() - len(questions)) // 2
    say(f"Among {len(questions)} marks, {true_pairs} pairs are true. Figures are per cent.")
    show(links.figures(measured), as_json)
    if weights_to:
        write_atomically(weights_to, f"{json.dumps(links.fit(measured), indent=2)}\n".encode())


@benchmarks.command("links")
def benchmark_links(
    folder: Fid300,
    library: KeptLibrary = None,
    count: Annotated[int, typer.Option(min=1, help="How many marks are open.")] = 10_000,
    timed: Annotated[int, typer.Option(min=1, help="How many of each item are timed.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Time one new reference, known shoe or mark against many open marks.

    Example: treadbase benchmark links FID-300 --count 1000
    """
    from treadbase.intelligence.linking.profiling import profile_of
    from treadbase.marks.mark import Mark
    from treadbase.marks.recipe import Recipe
    from treadbase.research.benchmarks import links as link_speed
    from treadbase.research.evaluation import fid300

    questions, recipe = fid300.read_questions(folder), Recipe().given(fid300.PX_PER_CM)
    marks = [Mark.read(question.mark, recipe) for question in questions]
    chosen = range(0, len(marks), max(1, len(marks) // timed))[:timed]
    prints = [Mark.read(questions[number].answer, recipe) for number in chosen]
    with references_of(folder, library) as shelf, working("Filling") as progress:
        sources = [profile_of(shelf.matcher, "mark", mark, None) for mark in marks]
        index = link_speed.crowd(sources, count, progress)
        say(f"{count} open marks are copies of {len(marks)}; the library has {len(shelf)}.")
        show(link_speed.costs(shelf, index, [marks[number] for number in chosen], prints), as_json)
