"""One page that holds everything it shows, for the command line and the workbench alike."""

import json
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from treadbase.cases.casebook import Casebook
from treadbase.cases.snapshot import Snapshot
from treadbase.database import now
from treadbase.errors import UsageError
from treadbase.images import read_image
from treadbase.reports import pictures

MOST_ILLUSTRATED = 20

_pages = Environment(
    loader=PackageLoader("treadbase.reports"), autoescape=True, undefined=StrictUndefined
)
_pages.filters["when"] = lambda stamp: f"{stamp[:10]} {stamp[11:16]} UTC"


def search_report(
    snapshots: Sequence[Snapshot], *, true_size: bool = False, banner: str = ""
) -> str:
    """Searches that no examiner has judged yet, so the leading candidates are all shown."""
    searches = [
        _section(s, s.record["candidates"][:MOST_ILLUSTRATED], true_size) for s in snapshots
    ]
    return _pages.get_template("report.html").render(
        searches=searches, case=None, banner=banner, at=now()
    )


def case_report(
    book: Casebook, id: int, examiner: str, *, true_size: bool = False, draft: bool = False
) -> str:
    """A case's searches, with the shortlisted candidates illustrated."""
    case = book.case(id)
    # An issued report cannot be changed, so it must not hold other cases' marks.
    snapshots = [
        book.snapshot(search["id"]) for search in case["searches"] if search["scope"] != "cases"
    ]
    if not snapshots:
        raise UsageError("there is nothing to report until a mark has been searched")
    searches = [
        _section(
            s, [c for c in s.record["candidates"] if c["decision"] == "shortlisted"], true_size
        )
        for s in snapshots
    ]
    review = case["review"] and case["review"] | json.loads(case["review"]["details"])
    return _pages.get_template("report.html").render(
        searches=searches,
        case=case | {"examiner": examiner, "review": review},
        banner="Draft: not issued" if draft else "",
        at=now(),
    )


def _section(
    snapshot: Snapshot, shown: Sequence[dict[str, Any]], true_size: bool
) -> dict[str, Any]:
    stored = snapshot.pictures
    views = [read_image(stored[mark["picture"]], grey=True) for mark in snapshot.record["marks"]]
    marks = [
        mark
        | {
            "picture": pictures.data_uri(stored[mark["picture"]]),
            "sheets": pictures.true_size_sheets(view, mark["px_per_cm"])
            if true_size and mark["px_per_cm"]
            else [],
        }
        for mark, view in zip(snapshot.record["marks"], views, strict=True)
    ]

    def illustrated(candidate: dict[str, Any]) -> dict[str, Any]:
        names, still = candidate["pictures"], [0.0, 0, 0, 1]
        # An examiner nudges the overlay on the first mark.
        nudges = [candidate.get("nudge", still)] + [still] * len(views)
        return candidate | {
            "pictures": {
                n: pictures.data_uri(stored[names[n]]) for n in ("photo", "print") if n in names
            },
            "nudged": nudges[0] != still,
            "overlays": [
                pictures.overlay(view, stored[names["print"]], placement["to_view"], nudge)
                for view, placement, nudge in zip(
                    views, candidate["placements"], nudges, strict=False
                )
                if "print" in names
            ],
        }

    return snapshot.record | {
        "marks": marks,
        "shown": [illustrated(candidate) for candidate in shown],
    }
