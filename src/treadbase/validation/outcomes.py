"""How a library's searches do on marks whose designs a lab knows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from treadbase.errors import InputError
from treadbase.library.results import SearchResult
from treadbase.library.searching import Scope, Search
from treadbase.marks.mark import Mark
from treadbase.system.parallel import run_jobs
from treadbase.validation.rates import per_cents
from treadbase.validation.trials import Trial

DEEPEST_RANK = 300  # Candidates past this one are not listed, and count as last.
RANKS = (1, 5, 10, 20)  # A search lists 20 candidates unless it is asked for more.


@dataclass(frozen=True)
class TrialOutcome:
    """What came of one trial. Ranks count designs, as an examiner's list does."""

    trial: Trial
    rank: int | None = None  # of the true design, if it is within DEEPEST_RANK
    stands_out: bool = False  # the true design does
    wrong_lead: bool = False  # another design does, in the library as it is
    false_lead: bool = False  # some design does, with the true one out of the library
    refusal: str = ""  # why the mark could not be searched

    @property
    def is_miss(self) -> bool:
        """Whether the true design was not first, or a design stood out that should not have."""
        return self.wrong_lead or (bool(self.trial.references) and self.rank != 1)


def run_trials(
    scope: Scope, trials: Sequence[Trial]
) -> Iterator[tuple[TrialOutcome, SearchResult | None]]:
    """Each outcome, with a search cut down to its leading wrong design and its true one.

    A search holds its whole photo, so they come one at a time and should not be kept.
    """
    return run_jobs(partial(_run, scope), trials)


def rates(outcomes: Sequence[TrialOutcome]) -> list[dict[str, object]]:
    """Each measure's count and per cent, with its 95% interval.

    A mark that could not be searched is a failure to find its design, and no test of false leads.
    """
    findable = [outcome for outcome in outcomes if outcome.trial.references]
    searched = [outcome for outcome in outcomes if not outcome.refusal]
    measures = {
        "True design first" if limit == 1 else f"True design in the first {limit}": [
            outcome.rank is not None and outcome.rank <= limit for outcome in findable
        ]
        for limit in RANKS
    } | {
        "True design stands out": [outcome.stands_out for outcome in findable],
        "False lead, in the library as it is": [outcome.wrong_lead for outcome in searched],
        "False lead, with the true design absent": [outcome.false_lead for outcome in searched],
    }
    return [
        {"measure": name, "marks": sum(hits), "of": len(hits)}
        | per_cents({name: sum(hits)}, len(hits))[0]
        for name, hits in measures.items()
        if hits
    ]


def _run(scope: Scope, trial: Trial) -> tuple[TrialOutcome, SearchResult | None]:
    try:
        search = Search(scope, [Mark.read(trial.path, trial.recipe)])
    except InputError as error:
        return TrialOutcome(trial, refusal=str(error)), None
    designs, held = {reference.design for reference in trial.references}, scope.held
    members = [
        int(id) for id, design in zip(held.ids, held.designs, strict=True) if design in designs
    ]

    result = search.result(DEEPEST_RANK)
    true = [c for c in result.candidates if c.references[0].design in designs]
    wrong = [c for c in result.candidates if c not in true]
    outcome = TrialOutcome(
        trial,
        rank=true[0].rank if true else None,
        stands_out=any(candidate.stands_out for candidate in true),
        wrong_lead=any(candidate.stands_out for candidate in wrong),
        false_lead=any(candidate.stands_out for candidate in search.result(1, members).candidates),
    )
    return outcome, replace(result, candidates=wrong[:1] + true[:1])
