"""A dated record of how the software did on a lab's own marks."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from treadbase.cases.snapshot import snapshot_of
from treadbase.library.library import Library
from treadbase.library.results import SearchResult
from treadbase.library.searching import Scope
from treadbase.marks.mark import Mark
from treadbase.reports.sections import Illustration, Painter
from treadbase.reports.typesetting import Paper, Picture, typeset, when
from treadbase.system.database import now
from treadbase.system.files import sha256_of, shown_name
from treadbase.system.progress import Progress, silent
from treadbase.validation.outcomes import DEEPEST_RANK, TrialOutcome, rates, run_trials
from treadbase.validation.trials import Trial

MARK_PX = 740


@dataclass(frozen=True)
class Validation:
    """The figures, each mark's outcome, and the PDF that records them."""

    rates: list[dict[str, object]]
    outcomes: list[TrialOutcome]
    pdf: bytes


@dataclass(frozen=True)
class _Row:
    mark: str
    sha256: str
    steps: list[str]
    references: list[str]
    rank: int | None
    stands_out: bool
    wrong_lead: bool
    false_lead: bool
    refusal: str


@dataclass(frozen=True)
class _Miss:
    """`print` is the true design's, for when it ranked too low to have been aligned."""

    row: _Row
    mark: Picture
    wrong: Illustration | None
    right: Illustration | None
    print: Picture | None


@dataclass(frozen=True)
class _Content:
    made: str
    table: str
    table_sha256: str
    designs_tried: int
    designs_held: int
    references_held: int
    warnings: list[str]
    rates: list[dict[str, object]]
    deepest_rank: int
    rows: list[_Row]
    misses: list[_Miss]
    versions: dict[str, str]
    weights: dict[str, str]


def validate(
    library: Library,
    trials: Sequence[Trial],
    table: Path,
    *,
    paper: Paper = "a4",
    progress: Progress = silent,
) -> Validation:
    """Search for each of the trials that were read from `table`, and write up how it went."""
    scope = Scope.of(library.store, {}, progress=progress)
    table_sha256, warnings = sha256_of(table), [*scope.left_out]
    outcomes, misses, versions = [], [], defaultdict[str, set[str]](set)
    for outcome, result in run_trials(scope, trials):
        outcomes.append(outcome)
        for part, name in result.versions.items() if result else ():
            versions[part].add(name)
        if result and outcome.is_miss:
            misses.append(_miss(library, outcome, result))
        progress(len(outcomes), len(trials))
    if len(versions["library"]) > 1:
        warnings.append("The library was changed during this test. Run it again.")

    held = library.references()
    weights = asdict(library.store.models)
    content = _Content(
        made=when(now()),
        table=shown_name(table),
        table_sha256=table_sha256,
        designs_tried=len({trial.references[0].design for trial in trials if trial.references}),
        designs_held=len({reference.design for reference in held}),
        references_held=len(held),
        warnings=warnings,
        rates=rates(outcomes),
        deepest_rank=DEEPEST_RANK,
        rows=[_row(outcome) for outcome in outcomes],
        misses=misses,
        versions={part: ", ".join(sorted(names)) for part, names in versions.items() if names}
        | {"system": _system()},
        weights={part: sha256_of(path) for part, path in weights.items()},
    )
    return Validation(content.rates, outcomes, typeset("validation", content, paper))


def _row(outcome: TrialOutcome) -> _Row:
    trial = outcome.trial
    return _Row(
        mark=trial.name,
        sha256=trial.sha256,
        steps=[str(step) for step in trial.recipe.steps],
        references=[reference.file for reference in trial.references],
        rank=outcome.rank,
        stands_out=outcome.stands_out,
        wrong_lead=outcome.wrong_lead,
        false_lead=outcome.false_lead,
        refusal=outcome.refusal,
    )


def _miss(library: Library, outcome: TrialOutcome, result: SearchResult) -> _Miss:
    snapshot = snapshot_of(library.store, result)
    painter, candidates = Painter(snapshot), snapshot.record.candidates
    wrong = next((painter.comparison(c) for c in candidates if c.rank != outcome.rank), None)
    right = next((painter.comparison(c) for c in candidates if c.rank == outcome.rank), None)
    return _Miss(
        _row(outcome), _small(result.marks[0]), wrong, right, _true_print(library, outcome.trial)
    )


def _small(mark: Mark) -> Picture:
    return Picture.of(mark.shown(*mark.window(MARK_PX, outlined=True)))


def _true_print(library: Library, trial: Trial) -> Picture | None:
    # Looked up afresh, since a reference's pictures move when they are rebuilt.
    references = library.store.with_ids(reference.id for reference in trial.references)
    paths = (library.store.pictures(reference).get("print") for reference in references)
    return next((Picture.of(path.read_bytes()) for path in paths if path and path.exists()), None)


def _system() -> str:
    system = f"{platform.system()} {platform.release()} on {platform.machine()}"
    return f"{system}, Python {platform.python_version()}, PyTorch {version('torch')}"
