"""Casework as it now stands: what the casebook returns, the API sends and reports show.

A `revision` counts the changes to one thing. `withdrawn` is the reason, or None. Notes are signed
`entries`, and beside those is all of them as one text.
"""

import datetime
from collections.abc import Iterable

from pydantic import Field, computed_field

from treadbase.cases.actions import Action
from treadbase.cases.comparisons import ShoeComparison
from treadbase.cases.conclusions import Conclusion
from treadbase.cases.details import CaseDetails, Kind, Status
from treadbase.cases.events import Decision, LinkDecision, Linked, Nudge, PhotoRole, Ranked
from treadbase.cases.kept_search import FrozenCandidate, SearchFacts
from treadbase.cases.signed import Entry
from treadbase.marks.recipe import Recipe
from treadbase.system.records import Record

# Of the searches of test impressions that formats 1 and 2 kept.
IMPRESSION_VERDICT = (
    "This earlier alignment stretched each impression to fit the mark, so it shows nothing about "
    "size, and no conclusion is drawn from it."
)


class CaseSummary(Record):
    """A row of the case list. Nothing withdrawn is counted. `links` are confirmed ones."""

    id: int
    number: str
    title: str
    notes: str
    opened: str
    purged: str | None
    details: CaseDetails
    marks: int
    searches: int
    reports: int
    links: int


class CaseFilter(Record):
    """Every word of `text` must be in the number, title, details, notes or file names.

    A detail must be the one given, but for letter case and accents. Empty text asks for blanks.
    """

    text: str = ""
    status: Status | None = None
    offence: str | None = None
    owner: str | None = None
    place: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None


class CaseCounts(Record):
    """How many cases have each value, commonest first. The empty value counts the blanks."""

    total: int
    status: dict[str, int]
    offence: dict[str, int]
    owner: dict[str, int]
    place: dict[str, int]
    month: dict[str, int]


class Described(Record):
    details: CaseDetails
    revision: int


class Heading(Record):
    number: str
    title: str
    revision: int


class Notes(Record):
    note: str
    entries: list[Entry]
    revision: int


class Photo(Record):
    """A file as it was received. Each of its marks has its own recipe."""

    id: int
    case_id: int
    name: str
    role: PhotoRole
    sha256: str
    doubt: str  # why the print that is predicted from a photo of a sole should be checked
    withdrawn: str | None
    marks: list[int]


class MarkRecord(Record):
    """`name` is its photo's, and `label` tells it from that photo's other marks."""

    id: int
    case_id: int
    photo_id: int
    name: str
    label: str
    role: PhotoRole
    sha256: str
    recipe: Recipe
    basis: str
    revision: int
    withdrawn: str | None
    conclusion: Conclusion


class CaseMark(MarkRecord):
    """`named` is the footwear that its conclusion names, or else what is shortlisted."""

    named: list[str]
    shortlisted: list[str]
    shortlisted_since: list[str]  # its conclusion, which therefore does not name these
    suggested: list[Ranked]  # the candidates that a report shows as leads
    corrected_since: bool  # its conclusion, which therefore needs another look
    faults: list[str]  # decisions that conflict


class Account(Record):
    """What a report would hold now. Marks and searches are given by id."""

    has_findings: bool
    covered: list[int]
    about_designs: list[int]  # covered marks whose design it concludes on, or says nobody has
    left_out: list[int]
    searches: list[int]
    faults: list[str]  # why it cannot be issued
    remarks: list[str]  # what whoever issues it should know
    unscaled: list[int]  # covered marks whose scale no person has set or confirmed


class Judgement(Record):
    """What an examiner made of a candidate, with a nudge for each mark of the search."""

    decision: Decision = "open"
    note: str = ""
    entries: list[Entry] = Field(default_factory=list)
    nudges: list[Nudge]
    revision: int = 0
    judged_by: str | None = None


class JudgedCandidate(FrozenCandidate, Judgement):
    """A candidate as it was found, and what has been made of it since."""

    linkable: bool = False  # It is another case's mark, and a link to it would not be refused.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def label(self) -> str:
        """As reports name it."""
        return super().label


class KeptSearch(SearchFacts):
    """A kept search. `number` counts within its case, on screen and in reports alike."""

    id: int
    case_id: int
    number: int
    examiner: str
    withdrawn: str | None
    outdated: bool  # A mark has been corrected since.
    candidate_count: int
    candidates: list[JudgedCandidate]

    @property
    def shortlist(self) -> list[JudgedCandidate]:
        return [candidate for candidate in self.candidates if candidate.decision == "shortlisted"]


def library_searches(searches: Iterable[KeptSearch], mark: int) -> list[KeptSearch]:
    """Those of them that looked for this mark's design, and are not withdrawn."""
    return [s for s in searches if s.scope == "library" and mark in s.mark_ids and not s.withdrawn]


class LinkEnd(Record):
    """A link as one case holds it. This can be disclosed, so it says nothing of the other case."""

    link: int
    mark: int
    other: Linked
    shoe: int | None  # if the other end is a known shoe
    decision: LinkDecision
    examiner: str | None
    at: str | None
    commonness: str
    needs_look: bool  # Either end has been corrected since the decision.
    series: int | None


class Report(Record):
    """An issued report. `examiner` is who issued it."""

    id: int
    number: int
    examiner: str
    issued: str
    sha256: str


class Review(Record):
    """A sign-off, and the state of the case that it was given on."""

    examiner: str
    at: str
    note: str
    state: str


class LogEntry(Record):
    """`details` is the JSON text that `digest` covers, and `summary` says it in words.

    `words` is a note as this entry left it, so that earlier wordings can be read.
    """

    at: str
    examiner: str
    action: Action
    summary: str
    words: str | None
    details: str | None
    digest: str
    hash: str


class Case(Record):
    """A whole case, or a known shoe's file. `state` changes whenever its findings do."""

    id: int
    kind: Kind
    number: str
    title: str
    revision: int
    notes: str
    note_entries: list[Entry]
    notes_revision: int
    details: CaseDetails
    details_revision: int
    opened: str
    purged: str | None
    state: str
    examiners: list[str]
    photos: list[Photo]
    marks: list[CaseMark]
    searches: list[KeptSearch]
    comparisons: list[ShoeComparison]
    links: list[LinkEnd]
    account: Account
    reports: list[Report]
    review: Review | None
    lapsed_review: Review | None
    log: list[LogEntry]
    log_intact: bool
    problems: list[str]
