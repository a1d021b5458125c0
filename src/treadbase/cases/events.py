"""Everything that can happen to a case. A log entry is one of these, with who and when.

Entries are never rewritten, so a field added later has a default.
"""

from typing import Annotated, Literal

from pydantic import Field

from treadbase.cases import comparisons
from treadbase.cases.actions import Action
from treadbase.cases.conclusions import Wording
from treadbase.cases.details import CaseDetails, ShoeDetails
from treadbase.marks.recipe import Recipe
from treadbase.system.records import Record

Decision = Literal["open", "shortlisted", "excluded"]
LinkDecision = Literal["proposed", "confirmed", "rejected"]
Linked = Literal["mark", "known shoe"]
PhotoRole = Literal["mark", "test impression", "sole photo"]
Withdrawable = Literal["photo", "mark", "search"]
# Corrects an overlay: pixels right and down, degrees, scale.
Nudge = tuple[float, float, float, float]
STILL: Nudge = (0.0, 0.0, 0.0, 1.0)
Ranked = tuple[int, int]  # a search's id, and the rank of one of its candidates
OtherEnd = Literal["withdrawn", "corrected", "as it was"]
SOFTWARE = "Treadbase"  # the name on entries that no person made


PhotoAction = Literal[Action.ADDED_PHOTO, Action.ADDED_IMPRESSION, Action.ADDED_SOLE]
PHOTO_ACTIONS: dict[PhotoRole, PhotoAction] = {
    "mark": Action.ADDED_PHOTO,
    "test impression": Action.ADDED_IMPRESSION,
    "sole photo": Action.ADDED_SOLE,
}


class Named(Record):
    """The case was given its number and title."""

    action: Literal[Action.OPENED, Action.CORRECTED]
    number: str
    title: str


DetailsAction = Literal[Action.DESCRIBED, Action.ASSIGNED]


class CaseDescribed(Record):
    """All of the details as they now stand. It is ASSIGNED if only owner or status changed."""

    action: DetailsAction
    details: CaseDetails


class ShoeDescribed(Record):
    """A known shoe's log begins with one of these, where a case's begins with its number."""

    action: Literal[Action.RECORDED_SHOE, Action.CORRECTED_SHOE]
    details: ShoeDetails


class NotesWritten(Record):
    """Formats 1 and 2 had one text for everybody."""

    action: Literal[Action.WROTE_NOTES] = Action.WROTE_NOTES
    notes: str


class Noted(Record):
    """Its author's whole entry: on a mark's conclusion, on a candidate, or else on the case."""

    action: Literal[Action.NOTED] = Action.NOTED
    text: str
    mark: int | None = None
    candidate: Ranked | None = None


class PhotoAdded(Record):
    """A photo arrives with its first mark. In version 1 the two shared an id.

    `doubt` says why someone should check the print that is predicted from a photo of a sole.
    """

    action: PhotoAction
    mark: int
    name: str
    sha256: str
    photo: int | None = None
    doubt: str = ""

    @property
    def photo_id(self) -> int:
        return self.photo or self.mark

    @property
    def role(self) -> PhotoRole:
        return next(role for role, action in PHOTO_ACTIONS.items() if action is self.action)


class MarkAdded(Record):
    action: Literal[Action.ADDED_MARK] = Action.ADDED_MARK
    mark: int
    photo: int


RecipeAction = Literal[Action.PREPARED, Action.PROPOSED, Action.UNDID, Action.REDID]


class RecipeSet(Record):
    action: RecipeAction
    mark: int
    recipe: Recipe


class Searched(Record):
    """`job` lets a job that is run again after a crash find the search that it already kept."""

    action: Literal[Action.SEARCHED] = Action.SEARCHED
    search: int
    marks: list[int]
    sha256: str
    pictures_sha256: str = ""
    job: str | None = None


class Judged(Record):
    """`nudge` is on the search's first mark, and `other_nudges` on the rest.

    Only formats 1 and 2 have a `note` here.
    """

    action: Literal[Action.JUDGED] = Action.JUDGED
    search: int
    rank: int
    decision: Decision
    note: str | None = None
    nudge: Nudge
    other_nudges: tuple[Nudge, ...] = ()


class Concluded(Record):
    """`shortlist` is the footwear that it names.

    Format 2 had a `note` in its place, and logged each change to that as one of these.
    """

    action: Literal[Action.CONCLUDED] = Action.CONCLUDED
    mark: int
    wording: Wording | None
    shortlist: list[Ranked] | None = None
    note: str | None = None


class Compared(Record):
    """One change to the case's comparison of that number."""

    action: Literal[Action.COMPARED, Action.CONCLUDED_ON_SHOE]
    comparison: int
    change: comparisons.Change


class LinkProposed(Record):
    """Logged at both ends, each with its own `mark`.

    A log can be disclosed, and outlives the other case, so it says nothing of that case. What
    concerns both is kept once, outside either log, and `sha256` is its hash.
    """

    action: Literal[Action.PROPOSED_LINK] = Action.PROPOSED_LINK
    link: int
    mark: int
    other: Linked
    score: float
    commonness: str
    sha256: str


class LinkJudged(Record):
    """The examiner's note may name either case, so it is under the hash.

    With `anew`, a decision that stood is taken again, on the marks as they now are.
    """

    action: Literal[Action.JUDGED_LINK] = Action.JUDGED_LINK
    link: int
    decision: LinkDecision
    sha256: str
    anew: bool = False


class LinkAligned(Record):
    """It was scored and aligned again."""

    action: Literal[Action.ALIGNED_LINK] = Action.ALIGNED_LINK
    link: int
    score: float
    sha256: str


class LinkChanged(Record):
    """What has become of the other end of a confirmed link, since it was confirmed."""

    action: Literal[Action.CHANGED_LINK] = Action.CHANGED_LINK
    link: int
    other_end: OtherEnd


class SeriesNumbered(Record):
    action: Literal[Action.NUMBERED_SERIES] = Action.NUMBERED_SERIES
    link: int
    series: int


class LinkRemoved(Record):
    action: Literal[Action.REMOVED_LINK] = Action.REMOVED_LINK
    link: int
    reason: str


class AlertRaised(Record):
    """A design leads that no search of the mark has shown. `design` is its make and model."""

    action: Literal[Action.RAISED_ALERT] = Action.RAISED_ALERT
    alert: int
    mark: int
    reference: int
    design: str
    score: float


class AlertClosed(Record):
    action: Literal[Action.CLOSED_ALERT] = Action.CLOSED_ALERT
    alert: int
    outcome: Literal["searched", "dismissed"]


class Withdrawal(Record):
    """Something was withdrawn, for a reason, or was restored."""

    action: Literal[Action.WITHDREW, Action.RESTORED]
    what: Withdrawable
    id: int
    reason: str | None = None


class Reviewed(Record):
    """`state` is the hash of the last entry that changed the findings."""

    action: Literal[Action.REVIEWED] = Action.REVIEWED
    note: str
    state: str = ""


class Reported(Record):
    action: Literal[Action.REPORTED] = Action.REPORTED
    report: int
    sha256: str


class BulletinMade(Record):
    """A bulletin spans cases, so only its hash is kept."""

    action: Literal[Action.MADE_BULLETIN] = Action.MADE_BULLETIN
    series: int
    sha256: str


class Exported(Record):
    """`sha256` is the bundle's."""

    action: Literal[Action.EXPORTED] = Action.EXPORTED
    sha256: str = ""


class Purged(Record):
    """The entries before this one lose their details, so it repeats the case's number."""

    action: Literal[Action.PURGED] = Action.PURGED
    reason: str
    number: str | None = None


class SearchHashes(Record):
    sha256: str
    pictures_sha256: str


class Redacted(Record):
    """A purged case's marks were taken out of a search, which now has these hashes."""

    action: Literal[Action.REDACTED] = Action.REDACTED
    search: int
    hashes: SearchHashes | None = None


class Sealed(Record):
    """Vouches for what a version 1 log left out, as it stood at the upgrade."""

    action: Literal[Action.SEALED] = Action.SEALED
    number: str | None = None  # of a purged case
    searches: dict[int, SearchHashes] = Field(default_factory=dict)


Event = Annotated[
    Named
    | CaseDescribed
    | ShoeDescribed
    | NotesWritten
    | Noted
    | PhotoAdded
    | MarkAdded
    | RecipeSet
    | Searched
    | Judged
    | Concluded
    | Compared
    | LinkProposed
    | LinkJudged
    | LinkAligned
    | LinkChanged
    | SeriesNumbered
    | LinkRemoved
    | AlertRaised
    | AlertClosed
    | Withdrawal
    | Reviewed
    | Reported
    | BulletinMade
    | Exported
    | Purged
    | Redacted
    | Sealed,
    Field(discriminator="action"),
]


def subject(event: Event | None) -> str | None:
    """What an event changes, if that is something with a revision."""
    match event:
        case Named(action=Action.CORRECTED):
            return "heading"
        case CaseDescribed() | ShoeDescribed():
            return "details"
        case RecipeSet(mark=mark):
            return f"recipe {mark}"
        case Concluded(mark=mark) | Noted(mark=int(mark)):
            return f"conclusion {mark}"
        case Judged(search=search, rank=rank) | Noted(candidate=(search, rank)):
            return f"candidate {search} {rank}"
        case NotesWritten() | Noted():
            return "notes"
        case LinkJudged(link=link):
            return f"link {link}"
    return None
