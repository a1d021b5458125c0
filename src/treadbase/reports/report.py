"""A case's report: the examiner's conclusions first, and the software's workings last.

An issued report is frozen and disclosed, and no later purge reaches it. So it holds nothing of
another case or of a known shoe, and names a link only by number.
"""

from dataclasses import dataclass, replace

from treadbase import geometry
from treadbase.cases import names
from treadbase.cases.casebook import Casebook
from treadbase.cases.conclusions import WORDINGS
from treadbase.cases.details import shoe_number
from treadbase.cases.marks import MarkLoader, describe_step, describe_steps
from treadbase.cases.records import (
    Case,
    CaseMark,
    JudgedCandidate,
    KeptSearch,
    LinkEnd,
    MarkRecord,
)
from treadbase.errors import InputError, UsageError
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Measure
from treadbase.reports.comparisons import ReportedShoe, reported_shoes
from treadbase.reports.pictures import TrueSize, true_size_sheets
from treadbase.reports.sections import Illustration, Painter, Section, Signed, signed
from treadbase.reports.typesetting import Paper, Picture, typeset, when
from treadbase.system.database import now

THUMBNAIL_PX = 500
TRUE_SIZE_PX = 3600  # 300 ppi, on a mark 30 cm long
OUTDATED = "The mark's preparation was corrected after this search."


@dataclass(frozen=True)
class Design:
    """A shortlisted design, as each search that found it shows it, with the outdated last."""

    number: int
    comparisons: list[Illustration]


@dataclass(frozen=True)
class ReportedLink:
    """A confirmed link, with nothing of its other end."""

    mark: str
    other: str
    reference: str
    confirmed: str
    commonness: str


@dataclass(frozen=True)
class Finding:
    """What the examiner says of one mark. `wording` is empty until there is a conclusion."""

    mark: str
    is_about_its_design: bool
    picture: Picture
    wording: str
    reasons: list[Signed]
    concluded: str
    designs: list[int]
    links: list[ReportedLink]
    sha256: str
    steps: list[str]
    scale: str
    lengths: list[str]


@dataclass(frozen=True)
class _Log:
    entries: int
    last_hash: str
    reviewed_hash: str | None
    intact: bool


@dataclass(frozen=True)
class _Content:
    number: str
    title: str
    draft: bool
    warnings: list[str]
    facts: list[tuple[str, str]]
    findings: list[Finding]
    shoes: list[ReportedShoe]
    marks_left_out: int
    notes: list[Signed]
    review_note: str
    designs: list[Design]
    impressions: list[Illustration]
    searches: list[Section]
    log: _Log
    true_size: list[TrueSize]


def draft(book: Casebook, case: int, *, true_size: bool = False, paper: Paper = "a4") -> bytes:
    """The PDF as it would be issued now."""
    return typeset("case", _CaseReport(book, book.case(case)).content(None, true_size), paper)


def issue(
    book: Casebook,
    case: int,
    examiner: str,
    *,
    true_size: bool = False,
    paper: Paper = "a4",
    state: str | None = None,
) -> int:
    """Make the PDF and freeze it, unless the case has left `state` or changes meanwhile."""
    issuer, record = names.required(examiner), book.case(case)
    report = _CaseReport(book, record)
    if faults := record.account.faults:
        raise UsageError(faults[0])
    pdf = typeset("case", report.content(issuer, true_size), paper)
    return book.keep_report(case, pdf, examiner, state or record.state)


class _CaseReport:
    """Gathers what a case's report says."""

    def __init__(self, book: Casebook, case: Case) -> None:
        self.book, self.case, self.loader = book, case, MarkLoader(book)
        self.searches = [search for search in case.searches if search.id in case.account.searches]
        self.marks = [mark for mark in case.marks if mark.id in case.account.covered]
        self.links = [link for link in case.links if link.decision == "confirmed"]
        if not case.account.has_findings:
            raise UsageError("there is nothing to report until a mark has been searched")

    def content(self, issuer: str | None, true_size: bool) -> _Content:
        """Everything that the template shows. With no `issuer`, it is a draft."""
        case = self.case
        designs, impressions, sections = self._illustrated()
        reviewed_hash = case.review.state if case.review else None
        return _Content(
            number=case.number,
            title=case.title,
            draft=issuer is None,
            warnings=self._warnings(),
            facts=self._facts(issuer),
            findings=[self._finding(mark, designs) for mark in self.marks],
            shoes=reported_shoes(case, self.loader),
            marks_left_out=len(case.account.left_out),
            notes=signed(case.note_entries),
            review_note=case.review.note if case.review else "",
            designs=list(designs.values()),
            impressions=impressions,
            searches=sections,
            log=_Log(len(case.log), case.log[-1].hash, reviewed_hash, case.log_intact),
            true_size=[self._at_true_size(mark) for mark in self.marks if true_size],
        )

    def _illustrated(self) -> tuple[dict[str, Design], list[Illustration], list[Section]]:
        """Each shortlisted candidate goes among the shoes, the test impressions or the appendix."""
        designs: dict[str, Design] = {}
        impressions: list[Illustration] = []
        sections = []
        for search in self.searches:
            painter, candidates = Painter(self.book.snapshot(search.id)), self._in_use(search)
            shortlisted = [c for c in candidates if c.decision == "shortlisted"]
            in_appendix = []
            if search.scope == "impressions":
                impressions += map(painter.comparison, shortlisted)
                shortlisted = []
            for candidate in shortlisted:
                if any((search.id, candidate.rank) in mark.suggested for mark in self.marks):
                    design = designs.setdefault(_key(candidate), Design(len(designs) + 1, []))
                    remark = f"Search {search.number}." + f" {OUTDATED}" * search.outdated
                    design.comparisons.append(replace(painter.comparison(candidate), remark=remark))
                    design.comparisons.sort(key=lambda shown: OUTDATED in shown.remark)
                else:
                    in_appendix.append(candidate)
            about = search.model_copy(update={"notes": search.notes + [OUTDATED] * search.outdated})
            sections.append(
                painter.section(search.number, about, candidates, in_appendix, search.examiner)
            )
        return designs, impressions, sections

    def _warnings(self) -> list[str]:
        warnings = [f"This cannot be issued: {fault}." for fault in self.case.account.faults]
        if problems := "; ".join(self.case.problems):
            warnings.append(f"This case does not agree with its log: {problems}.")
        return warnings

    def _facts(self, issuer: str | None) -> list[tuple[str, str]]:
        case, details = self.case, self.case.details
        if case.review:
            review = f"{case.review.examiner}, {when(case.review.at)}"
        else:
            review = "Not reviewed as it stands" if case.lapsed_review else "Not reviewed"
        facts = {
            "Offence": details.offence,
            "Date": details.date.isoformat() if details.date else "",
            "Place": details.place,
            "Exhibits": details.exhibits,
            "Examiners" if len(case.examiners) > 1 else "Examiner": ", ".join(case.examiners),
            "Review": review,
        }
        facts |= {"Issued": f"{when(now())}, by {issuer}"} if issuer else {"Made": when(now())}
        return [(name, fact) for name, fact in facts.items() if fact]

    def _finding(self, record: CaseMark, designs: dict[str, Design]) -> Finding:
        mark, conclusion = self._prepared(record), record.conclusion
        try:
            view = mark.window(THUMBNAIL_PX, outlined=True)
        except InputError as error:  # Version 1 stored recipes that are now refused.
            raise InputError(f"{record.label}: {error}") from None
        return Finding(
            mark=record.label,
            is_about_its_design=record.id in self.case.account.about_designs,
            picture=Picture.of(mark.shown(*view)),
            wording=WORDINGS[conclusion.wording] if conclusion.wording else "",
            reasons=signed(conclusion.entries),
            concluded=_concluded(record),
            designs=sorted({designs[_key(candidate)].number for candidate in self._named(record)}),
            links=[_link(record, end) for end in self.links if end.mark == record.id],
            sha256=record.sha256,
            steps=describe_steps(mark),
            scale=mark.scale[1],
            lengths=[describe_step(mark, step) for step in record.recipe.every(Measure)],
        )

    def _at_true_size(self, record: MarkRecord) -> TrueSize:
        """From the original and the scale as it now stands, which may have been corrected."""
        mark = self._prepared(record)
        view, shape = mark.window(TRUE_SIZE_PX, outlined=True)
        px_per_cm, source = mark.scale
        if record.id in self.case.account.unscaled:
            return TrueSize(record.label, source, [])
        sheets = true_size_sheets(
            mark.shown(view, shape), px_per_cm and px_per_cm * geometry.scale_of(view)
        )
        return TrueSize(record.label, source, sheets)

    def _prepared(self, record: MarkRecord) -> Mark:
        """With its own recipe, and any outline or scale that a search of it went on to find."""
        own = record.recipe.steps
        for search in reversed(self.searches):
            if record.id in search.mark_ids and len(search.marks) == len(search.mark_ids):
                recipe = search.marks[search.mark_ids.index(record.id)].recipe
                start, added = recipe.steps[: len(own)], recipe.steps[len(own) :]
                if start == own and all(step.automatic for step in added):
                    return self.loader.load(record, recipe)
        return self.loader.load(record)

    def _named(self, mark: CaseMark) -> list[JudgedCandidate]:
        searches = {search.id: search for search in self.searches}
        return [searches[search].candidates[rank - 1] for search, rank in mark.suggested]

    def _in_use(self, search: KeptSearch) -> list[JudgedCandidate]:
        """A test impression can be withdrawn once compared. Version 1 kept only its hash."""
        if search.scope != "impressions":
            return search.candidates
        in_use = [m for m in self.case.marks if m.role == "test impression" and not m.withdrawn]
        return [
            candidate
            for candidate in search.candidates
            if any(
                mark.id == candidate.mark_id
                if candidate.mark_id
                else (mark.sha256, [mark.name]) == (candidate.sha256, candidate.files)
                for mark in in_use
            )
        ]


def _concluded(mark: CaseMark) -> str:
    if not mark.conclusion.wording:
        return ""
    corrected = ". The mark's preparation has been corrected since." * mark.corrected_since
    return f"{mark.conclusion.examiner}, {when(mark.conclusion.at)}{corrected}"


def _key(candidate: JudgedCandidate) -> str:
    """The same for one design in any search, whichever of its references came first."""
    labels = [name.label for name in candidate.names] or [candidate.label]
    return repr((sorted(labels), sorted(candidate.files)))


def _link(mark: MarkRecord, end: LinkEnd) -> ReportedLink:
    return ReportedLink(
        mark=mark.label,
        other=shoe_number(end.shoe) if end.shoe else "A mark in another case",
        reference=f"link {end.link}" + (f", series {end.series}" if end.series else ""),
        confirmed=f"{end.examiner}, {when(end.at or '')}"
        + ". One of the two has been corrected since." * end.needs_look,
        commonness=end.commonness,
    )
