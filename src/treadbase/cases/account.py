"""One account of a case. Its page, the Issue dialog, the report and the bundle all give this."""

from collections.abc import Sequence

from treadbase.cases import grounds
from treadbase.cases.comparisons import ShoeComparison
from treadbase.cases.conclusions import NAMES_FOOTWEAR
from treadbase.cases.records import (
    Account,
    CaseMark,
    KeptSearch,
    LinkEnd,
    MarkRecord,
    library_searches,
)
from treadbase.cases.shortlist import Shortlist, labels
from treadbase.marks.recipe import Measure


def mark_account(shortlist: Shortlist, searches: Sequence[KeptSearch]) -> CaseMark:
    mark, conclusion = shortlist.mark, shortlist.mark.conclusion
    faults = [
        f"{label} is shortlisted for {mark.label} in one search and excluded in another; "
        "change one of the two decisions, or withdraw a search"
        for label in labels(shortlist.contested)
    ]
    faults += [
        f"the conclusion on {mark.label} names {label}, which is no longer shortlisted; "
        "shortlist it, or conclude anew"
        for label in labels(shortlist.dropped)
    ]
    if conclusion.wording in NAMES_FOOTWEAR and not shortlist.concluded:
        faults.append(f"the conclusion on {mark.label} names no design; conclude anew")
    if conclusion.wording == "none found" and not library_searches(searches, mark.id):
        faults.append(
            f"the conclusion on {mark.label} speaks of a search, and each has been withdrawn; "
            "search again, or choose another wording"
        )
    return CaseMark(
        **dict(mark),
        named=labels(shortlist.concluded or shortlist.shortlisted),
        shortlisted=labels(shortlist.shortlisted),
        shortlisted_since=labels(shortlist.added),
        suggested=[(pick.search, pick.rank) for pick in shortlist.suggested],
        corrected_since=bool(conclusion.wording) and conclusion.basis != mark.basis,
        faults=[] if mark.withdrawn else faults,
    )


def account(
    marks: Sequence[CaseMark],
    searches: Sequence[KeptSearch],
    comparisons: Sequence[ShoeComparison],
    links: Sequence[LinkEnd],
    alerts: Sequence[tuple[int, str]],
) -> Account:
    """`alerts` are the marks and designs of those that nobody has looked at."""
    reported = [search for search in searches if search.scope != "cases" and not search.withdrawn]
    confirmed = [link for link in links if link.decision == "confirmed"]
    in_use = [mark for mark in marks if not mark.withdrawn]
    compared = [one for one in grounds.of_case(comparisons, marks) if not one.withdrawn]
    with_leads = {
        *(mark for search in reported for mark in search.mark_ids),
        *(link.mark for link in confirmed),
        *(mark.id for mark in in_use if mark.conclusion.wording),
    }
    with_a_shoe = {one.mark.id for one in compared}
    covered = [
        mark
        for mark in in_use
        if mark.id in with_leads | with_a_shoe
        or mark.conclusion.entries
        or mark.recipe.every(Measure)
    ]
    about_designs = [
        mark
        for mark in covered
        if mark.role == "mark"
        and (mark.id not in with_a_shoe - with_leads or mark.conclusion.entries)
    ]
    left_out = [mark for mark in in_use if mark.role == "mark" and mark not in covered]
    return Account(
        has_findings=bool(with_leads | with_a_shoe),
        covered=[mark.id for mark in covered],
        about_designs=[mark.id for mark in about_designs],
        left_out=[mark.id for mark in left_out],
        searches=[search.id for search in reported],
        faults=[
            *(fault for mark in covered for fault in mark.faults),
            *(fault for one in compared for fault in one.faults),
        ],
        remarks=_remarks(about_designs, left_out, reported, confirmed, compared)
        + [
            f"It will not mention {design}, which leads for {mark.label} and waits in the inbox."
            for mark in in_use
            for alerted, design in alerts
            if alerted == mark.id
        ],
        unscaled=[mark.id for mark in covered if not _has_a_confirmed_scale(mark)],
    )


def _has_a_confirmed_scale(mark: MarkRecord) -> bool:
    """Whether a person set it, or checked the one that was read."""
    return mark.recipe.scale_step is not None and not mark.recipe.scale_is_unconfirmed


def _remarks(
    scene: Sequence[CaseMark],
    left_out: Sequence[CaseMark],
    searches: Sequence[KeptSearch],
    links: Sequence[LinkEnd],
    compared: Sequence[grounds.Grounds],
) -> list[str]:
    subjects = {
        "It will say that no conclusion is recorded on {}.": [
            *(mark.label for mark in scene if not mark.conclusion.wording),
            *(
                f"comparison {comparison.number}"
                for comparison in (one.comparison for one in compared)
                if not comparison.conclusion.level
            ),
        ],
        "It will only count, and not show, what nobody has worked on: {}.": [
            mark.label for mark in left_out
        ],
        "It will say that {} was corrected after its conclusion.": [
            mark.label for mark in scene if mark.corrected_since
        ],
        "Shortlisted after the conclusion, and so only in the appendix: {}.": [
            label for mark in scene for label in mark.shortlisted_since
        ],
        "Shortlisted, but only in the appendix, since the conclusion names no footwear: {}.": [
            label
            for mark in scene
            if mark.conclusion.wording not in (None, *NAMES_FOOTWEAR)
            for label in mark.shortlisted
        ],
        "It will say that the mark was corrected after {}.": [
            f"search {search.number}" for search in searches if search.outdated
        ],
        "It will say that an end was corrected after the confirming of {}.": [
            f"link {link.link}" for link in links if link.needs_look
        ],
    }
    return [sentence.format("; ".join(named)) for sentence, named in subjects.items() if named]
