"""A report of searches that belong to no case, and that no examiner has judged."""

from collections.abc import Sequence
from dataclasses import dataclass

from treadbase.cases.kept_search import FrozenMark, Snapshot
from treadbase.reports.pictures import TrueSize, true_size_sheets
from treadbase.reports.sections import Painter, Section
from treadbase.reports.typesetting import Paper, typeset, when
from treadbase.system.database import now

MOST_ILLUSTRATED = 20


@dataclass(frozen=True)
class _Content:
    banner: str
    made: str
    searches: list[Section]
    true_size: list[TrueSize]


def search_report(
    snapshots: Sequence[Snapshot],
    *,
    true_size: bool = False,
    banner: str = "",
    paper: Paper = "a4",
) -> bytes:
    """The leading candidates of each search in pictures, and any others in a table."""
    searches, drawn = [], []
    for number, snapshot in enumerate(snapshots, 1):
        painter, search = Painter(snapshot), snapshot.record
        leading = search.candidates[:MOST_ILLUSTRATED]
        searches.append(painter.section(number, search, search.candidates, leading))
        drawn += [
            TrueSize(mark.name, mark.scale_source, true_size_sheets(view, _confirmed_scale(mark)))
            for mark, view in zip(search.marks, painter.views, strict=True)
            if true_size
        ]
    return typeset("searches", _Content(banner, when(now()), searches, drawn), paper)


def _confirmed_scale(mark: FrozenMark) -> float | None:
    return None if mark.recipe.scale_is_unconfirmed else mark.px_per_cm
