"""The commands that measure accuracy against known answers."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from treadbase.cli import console, evaluate_soles
from treadbase.cli.console import AsJson, say, show, working
from treadbase.cli.library import opened
from treadbase.errors import InputError, UsageError

if TYPE_CHECKING:
    from treadbase.library.library import Library

app = console.group("Measure prints, finding and retrieval.")
app.add_typer(evaluate_soles.app)
Fid300 = Annotated[
    Path, typer.Argument(help="A folder with references/, tracks_cropped/ and label_table.csv.")
]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only the first so many marks.")]
KeptLibrary = Annotated[
    Path | None,
    typer.Option(help="Keep the references' library here; its weights are used."),
]
Folds = Annotated[
    Path | None,
    typer.Option(help="Cross-validate, with what `train finder` and `train verdict` wrote here."),
]


@contextmanager
def references_of(folder: Path, kept: Path | None) -> Iterator["Library"]:
    """A library of the lab prints in a folder like FID-300."""
    from treadbase.library.library import Library

    with tempfile.TemporaryDirectory() as scratch:
        shelf = Library(kept or scratch)
        with working("Adding") as progress:
            shelf.add(folder / "references", prints=True, progress=progress)
        yield shelf


@app.command()
def slants(
    photos: Annotated[list[Path], typer.Argument(help="Photos of soles, taken square on.")],
    limit: Annotated[int, typer.Option(min=1, help="Use only the first so many.")] = 40,
    as_json: AsJson = False,
) -> None:
    """Tilt soles' outlines by known angles, and measure what undoing the slant leaves.

    Example: treadbase evaluate slants soles
    """
    from treadbase.formats.images import read_image
    from treadbase.research.evaluation.slants import errors_by_tilt
    from treadbase.soles.predictor import Predictor

    predictor, masks = Predictor(), []
    for path in console.pictures_in(photos)[:limit]:
        try:
            masks.append(predictor.outline(read_image(path)).mask)
        except InputError as error:
            say(f"{path}: left out, {error}")
    if not masks:
        raise UsageError("no sole was found in any of the photos")
    show([asdict(errors) for errors in errors_by_tilt(masks, predictor.shapes)], as_json)


@app.command()
def retrieval(
    folder: Fid300,
    library: KeptLibrary = None,
    px_per_cm: Annotated[
        float, typer.Option(min=0, help="The marks' scale; 0 leaves it to be found.")
    ] = 20,
    upright: console.Upright = False,
    scramble: Annotated[
        bool, typer.Option("--scramble", help="Turn, mirror and invert the marks.")
    ] = False,
    marks: Annotated[
        Literal["tracks_cropped", "tracks_original"], typer.Option(help="Which pictures.")
    ] = "tracks_cropped",
    raw: Annotated[
        bool, typer.Option("--raw", help="The originals, enlarged at random, with no scale.")
    ] = False,
    middle: Annotated[
        float | None, typer.Option(min=3, help="Only a square of so many cm from each mark.")
    ] = None,
    folds: Folds = None,
    limit: Limit = None,
    plot: Annotated[Path, typer.Option(help="Where the CMC plot goes.")] = Path("cmc.png"),
    as_json: AsJson = False,
) -> None:
    """Rank the true lab print of each mark, and count what stands out.

    Example: treadbase evaluate retrieval FID-300 --upright
    """
    from statistics import mean

    from treadbase.library.searching import Scope
    from treadbase.marks.mark import Mark
    from treadbase.marks.recipe import Recipe
    from treadbase.research.evaluation import fid300
    from treadbase.research.evaluation import retrieval as ranking
    from treadbase.research.evaluation.finding import enlarged
    from treadbase.system.parallel import run_jobs

    questions = fid300.read_questions(folder, "tracks_original" if raw else marks)
    matchers, questions = ranking.cross_validated(questions, folds), questions[:limit]
    recipe, answers = Recipe().given(None if raw else px_per_cm or None, upright=upright), []
    with references_of(folder, library) as shelf:
        scope = Scope.of(shelf.store, {})

        def ask(number: int) -> ranking.Answer:
            mark = Mark.read(questions[number].mark, recipe)
            mark = enlarged(mark, number)[0] if raw else mark
            mark = ranking.middle_of(mark, middle) if middle else mark
            mark = ranking.scrambled(mark, number) if scramble else mark
            searched = scope.searched_by(matchers[number]) if folds else scope
            return ranking.ask(searched, mark, questions[number])

        with working("Searching") as progress:
            for answer in run_jobs(ask, range(len(questions))):
                answers.append(answer)
                progress(len(answers), len(questions))
        title = f"{len(answers)} marks, with 95% intervals"
        show(ranking.summary(answers, len(shelf)), as_json, title)
        references = len(shelf)
    say(f"The mean log rank, counting twins, is {ranking.mean_log_rank(answers):.2f}.")
    _say_what_is_unfolded(folds)
    say(f"A search took {mean(answer.seconds for answer in answers):.1f} s on one core.")
    if find_spec("matplotlib"):
        ranking.plot_cmc(answers, references, plot)
        say(f"The CMC plot is in {plot}")
    else:
        say('For the CMC plot, run in Treadbase\'s source folder: pip install ".[plot]"')


@app.command()
def finding(
    folder: Annotated[
        Path, typer.Argument(help="A folder like FID-300, with originals and mark_boxes.csv.")
    ],
    folds: Folds = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Score the scales and outlines that `find` gives for uncropped photos, enlarged at random.

    Example: treadbase evaluate finding FID-300
    """
    from treadbase import geometry
    from treadbase.marks.finding import find
    from treadbase.marks.mark import Mark
    from treadbase.research.evaluation import fid300
    from treadbase.research.evaluation.finding import FindingScore, enlarged, score_findings, tally
    from treadbase.research.evaluation.retrieval import cross_validated
    from treadbase.system.parallel import run_jobs
    from treadbase.validation.rates import per_cents

    questions, boxes = fid300.read_questions(folder, "tracks_original"), fid300.read_boxes(folder)
    matchers, scores = cross_validated(questions, folds), list[FindingScore]()
    boxed = [n for n, question in enumerate(questions) if question.mark.name in boxes][:limit]
    if not boxed:
        raise UsageError(f"{folder}: mark_boxes.csv names none of the originals")

    def score(number: int) -> FindingScore:
        photo, enlarging = enlarged(Mark.read(questions[number].mark), number)
        px_per_cm = fid300.PX_PER_CM * geometry.scale_of(enlarging)
        box = geometry.transform(enlarging, boxes[photo.name])
        return score_findings(find(photo, matchers[number].finder), px_per_cm, box)

    with working("Finding") as progress:
        for one in run_jobs(score, boxed):
            scores.append(one)
            progress(len(scores), len(boxed))
    show(
        per_cents(tally(scores), len(scores)), as_json, f"{len(scores)} photos, with 95% intervals"
    )
    _say_what_is_unfolded(folds)


@app.command()
def designs(
    library: console.LibraryPath,
    table: Annotated[Path, typer.Argument(help="Columns: design, photos, references, marks.")],
    folder: Fid300,
    px_per_cm: console.PxPerCm = 20,
    upright: console.Upright = False,
    as_json: AsJson = False,
) -> None:
    """Search a library's photos by depth, by print and by brightness, and check its groups.

    Example: treadbase evaluate designs lib same_design.csv FID-300
    """
    from treadbase.marks.recipe import Recipe
    from treadbase.research.evaluation import designs as known

    shelf, truth, recipe = (
        opened(library),
        known.read_designs(table, folder),
        Recipe().given(px_per_cm, upright=upright),
    )
    with working("Describing") as progress:
        show(
            [
                row
                for name in known.PICTURES
                for row in known.compare_pictures(shelf, truth, name, recipe, progress)
            ],
            as_json,
        )
    show([known.grouping_errors(shelf, truth)], as_json)


@app.command()
def pair(
    photo: Annotated[Path, typer.Argument(help="A photo of a sole.")],
    points: Annotated[
        Path, typer.Argument(help="Columns: print, photo x, photo y, print x, print y.")
    ],
    out: console.Out,
) -> None:
    """Make a test pair: align lab prints to a photo, average them and threshold.

    Example: treadbase evaluate pair shoe.jpg points.csv --out pairs
    """
    from treadbase.research.evaluation.pairs import make_pair

    if (out / "image" / f"{photo.stem}.png").exists():
        raise UsageError(f"{out}: it has a pair named {photo.stem} already")
    try:
        make_pair(photo, points, out)
    except InputError as error:
        raise InputError(f"{photo}: {error}") from None


@app.command()
def editions(
    count: Annotated[int, typer.Option(min=1, help="How many pairs.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Count the generated pairs, differing in one zone, that a library would join.

    Example: treadbase evaluate editions --count 20
    """
    from treadbase.research.evaluation.editions import joined_editions

    with working("Comparing") as progress:
        show([joined_editions(count, progress)], as_json)


def _say_what_is_unfolded(folds: Path | None) -> None:
    from treadbase.research.evaluation.retrieval import without_folds

    if folds and (names := without_folds(folds)):
        say(f"{folds} has no folds of the {' or the '.join(names)}, so the shipped was used.")
