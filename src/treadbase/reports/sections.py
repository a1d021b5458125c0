"""A search as a report shows it, made from its snapshot alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treadbase.cases.events import STILL
from treadbase.cases.kept_search import FrozenCandidate, FrozenName, SearchFacts, Snapshot
from treadbase.cases.records import JudgedCandidate, Judgement
from treadbase.cases.signed import Entry
from treadbase.formats.images import read_image
from treadbase.library.text import label_of
from treadbase.reports import pictures
from treadbase.reports.pictures import Overlay
from treadbase.reports.typesetting import Picture, when

# About what the clear parts of the sample mark reach with their own design. Maps are never
# stretched past this, or a lone wrong shoe would be drawn in full agreement.
CLEAR_AGREEMENT = 0.25
LEADS = {"design": "stands out", "family": "only this family of designs"}


@dataclass(frozen=True)
class Signed:
    """Words, and whose they are."""

    by: str
    text: str


@dataclass(frozen=True)
class ShoeModel:
    """A make and model, and a picture of its upper if there is one."""

    name: str
    upper: Picture | None


@dataclass(frozen=True)
class ShownMark:
    """A mark as it was searched. `recipe` is JSON."""

    name: str
    picture: Picture
    sha256: str
    scale: str
    steps: list[str]
    recipe: str


@dataclass(frozen=True)
class Listed:
    """A candidate in words. `lead` is what the software made of it, and `decision` an examiner."""

    rank: int
    label: str
    names: list[str]
    score: str
    lead: str
    decision: str
    notes: list[Signed]


@dataclass(frozen=True)
class Illustration:
    """A candidate in pictures. `overlays` go with their marks' names, the best fit first."""

    about: Listed
    kind: str
    files: list[str]
    shoes: list[ShoeModel]
    photo: Picture | None
    print: Picture | None
    overlays: list[tuple[str, Overlay]]
    remark: str = ""


@dataclass(frozen=True)
class Section:
    """One search. `listed` are in its table of candidates, and `shown` are illustrated."""

    number: int
    marks: list[ShownMark]
    searched: str
    versions: dict[str, str]
    verdict: str
    notes: list[str]
    listed: list[Listed]
    shown: list[Illustration]


class Painter:
    """Makes the parts of a report that show one search."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.search, self.stored = snapshot.record, snapshot.pictures
        self.views = [read_image(self.stored[m.picture], grey=True) for m in self.search.marks]
        maps = (p.agreement for c in self.search.candidates for p in c.placements if p.agreement)
        self.most_agreement = max([CLEAR_AGREEMENT, *(float(np.max(grid)) for grid in maps)])

    def section(
        self,
        number: int,
        about: SearchFacts,
        candidates: Sequence[FrozenCandidate],
        shown: Sequence[FrozenCandidate],
        examiner: str = "",
    ) -> Section:
        """The search, with all `candidates` listed and those in `shown` illustrated."""
        by = f", by {examiner}" if examiner else ""
        return Section(
            number=number,
            marks=self.marks(),
            searched=f"{about.searched}, {when(about.at)}{by}",
            versions=about.versions,
            verdict=about.verdict,
            notes=about.notes,
            listed=[self._listed(candidate) for candidate in candidates],
            shown=[self.comparison(candidate) for candidate in shown],
        )

    def marks(self) -> list[ShownMark]:
        """The search's marks, in its order."""
        return [
            ShownMark(
                name=mark.name,
                picture=Picture.of(self.stored[mark.picture]),
                sha256=mark.sha256,
                scale=mark.scale_source,
                steps=mark.steps,
                recipe=json.dumps(mark.recipe.model_dump(mode="json")),
            )
            for mark in self.search.marks
        ]

    def comparison(self, candidate: FrozenCandidate) -> Illustration:
        """The candidate on each mark, as an examiner left it."""
        printed = self.stored.get(candidate.pictures.get("print", ""))
        nudges = self._judgement(candidate).nudges
        best_first = sorted(range(len(self.views)), key=lambda number: number != candidate.mark)
        overlays = [
            (
                self.search.marks[number].name,
                pictures.overlay(
                    self.views[number],
                    printed,
                    candidate.placements[number],
                    nudges[number],
                    self.search.agreement_box,
                    self.most_agreement,
                ),
            )
            for number in best_first
            if printed
        ]
        return Illustration(
            about=self._listed(candidate),
            kind=candidate.kind,
            files=candidate.files,
            shoes=self._shoes(candidate),
            photo=self._picture(candidate.pictures.get("photo")),
            print=self._picture(candidate.pictures.get("print")),
            overlays=overlays,
        )

    def _shoes(self, candidate: FrozenCandidate) -> list[ShoeModel]:
        """Another view of the best reference serves where no name has an upper of its own."""
        shoes = [
            ShoeModel(_with_codes(name), self._picture(name.upper)) for name in _names(candidate)
        ]
        view = self._picture(candidate.pictures.get("view0"))
        return [*shoes, ShoeModel("", view)] if view and not any(s.upper for s in shoes) else shoes

    def _listed(self, candidate: FrozenCandidate) -> Listed:
        judgement = self._judgement(candidate)
        # A high score for a seized shoe would read as an endorsement.
        is_scored = candidate.kind != "test impression"
        lead = "design" if candidate.stands_out else candidate.lead or "none"
        return Listed(
            rank=candidate.rank,
            label=candidate.label,
            names=[name.label for name in _names(candidate) if name.label],
            score=f"{candidate.score:z.1f}" if is_scored else "",
            lead=LEADS.get(lead, "") if is_scored else "",
            decision="noted"
            if judgement.entries and judgement.decision == "open"
            else judgement.decision,
            notes=signed(judgement.entries),
        )

    def _judgement(self, candidate: FrozenCandidate) -> Judgement:
        if isinstance(candidate, JudgedCandidate):
            return candidate
        return Judgement(nudges=[STILL] * len(self.views))

    def _picture(self, name: str | None) -> Picture | None:
        return Picture.of(self.stored[name]) if name and name in self.stored else None


def signed(entries: Sequence[Entry]) -> list[Signed]:
    return [Signed(entry.signature, entry.text) for entry in entries if entry.text.strip()]


def _names(candidate: FrozenCandidate) -> list[FrozenName]:
    """Every make and model of a design. A search kept by version 1 has only one."""
    label = label_of(candidate.brand, candidate.model)
    return candidate.names or [
        FrozenName(brand=candidate.brand, model=candidate.model, label=label)
    ]


def _with_codes(name: FrozenName) -> str:
    return f"{name.label} ({', '.join(name.codes)})".strip() if name.codes else name.label
