"""Known shoes, links, series and the inbox, as the API sends them. Each spans cases."""

import datetime
from typing import Literal

from treadbase.cases.details import CaseDetails, ShoeDetails
from treadbase.cases.events import LinkDecision, Linked, PhotoRole
from treadbase.cases.kept_search import Matrix
from treadbase.cases.signed import Entry
from treadbase.system.jobs import Job
from treadbase.system.records import Record

Route = Literal["direct", "library", "both"]


class ShoePicture(Record):
    """It is `pending` until it has been searched and compared, which a `problem` prevented."""

    mark: int
    name: str
    role: PhotoRole
    withdrawn: str | None
    pending: bool
    problem: str | None
    doubt: str  # why its predicted print should be checked


class LikelyDesign(Record):
    """The shortlisted design in a known shoe's searches of the library, or else the best."""

    label: str
    brand: str
    model: str
    stands_out: bool
    shortlisted: bool
    search: int


class KnownShoe(Record):
    """A known shoe. `waiting` and `confirmed` count its links. A purged one has no details."""

    id: int
    number: str
    opened: str
    purged: str | None
    details: ShoeDetails | None
    revision: int
    pictures: list[ShoePicture]
    suggested: LikelyDesign | None
    waiting: int
    confirmed: int


class Proposal(Record):
    """Why two marks seem to be of one design. A known shoe's picture comes second.

    `matrix` takes the second's original pixels to the first's, so it outlives a change of recipe.
    `design` is the make and model of the library's `reference`, if that stands out for both.
    """

    marks: tuple[int, int]
    score: float
    route: Route
    reference: int | None = None
    design: str = ""
    commonness: str = ""
    matrix: Matrix


class Ruling(Record):
    """If it is `signed`, the note is its examiner's own entry. Format 2 had one for everybody."""

    decision: LinkDecision
    note: str
    examiner: str
    at: str
    signed: bool = False


class SharedLink(Proposal):
    """What is stored once for both ends, and goes when either is purged."""

    salt: str  # The hashes stay in the logs, and must not give away a short note.
    rulings: tuple[Ruling, ...] = ()


class End(Record):
    """A mark or a known shoe's picture, with what the cover of its case says.

    A picture's file may be named after the person, so its `label` only says what kind it is.
    """

    mark: int
    case: int
    kind: Linked
    number: str
    label: str
    details: CaseDetails


class Link(Record):
    """`examiner` and `at` are those of the last of its `rulings` that changed the decision."""

    id: int
    ends: tuple[End, End]
    score: float
    route: Route
    reference: int | None
    design: str
    commonness: str
    proposed: str
    decision: LinkDecision
    note: str
    entries: list[Entry]
    examiner: str | None
    at: str | None
    rulings: list[Ruling]
    revision: int
    series: int | None
    withdrawn: bool
    outdated: bool  # An end has been corrected, and it has still to be aligned again.
    needs_look: bool  # An end has been corrected since the decision.


class Series(Record):
    """The marks that confirmed links join, by date, and then any known shoes.

    It keeps its id for good. `first` and `last` are its earliest and latest dates. `designs` is
    its known shoes' makes and then what examiners suggest for its marks. `design` is the first of
    those, or else one that stands out in the library for both ends of a link.
    """

    id: int
    name: str
    members: list[End]
    links: list[Link]
    design: str
    designs: list[str]
    commonness: str
    first: datetime.date | None
    last: datetime.date | None


class Alert(Record):
    """A design that leads for an open mark, and that no search of the mark has shown."""

    id: int
    mark: End
    reference: int
    design: str
    score: float
    raised: str


class LeftOut(Record):
    """An open mark or a known shoe's picture that could not be compared."""

    mark: End
    problem: str


class WaitingFolder(Record):
    """A dropped folder with photos that are not filed yet."""

    id: str
    examiner: str
    created: str
    job: str | None


class Inbox(Record):
    """One page of each list. `pending` counts the marks and references still to be compared."""

    links: list[Link]
    alerts: list[Alert]
    left_out: list[LeftOut]
    folders: list[WaitingFolder]
    total_links: int
    total_alerts: int
    total_left_out: int
    pending: int = 0
    job: Job | None = None
