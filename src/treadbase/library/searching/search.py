"""Search a library, and answer in designs and original pixels."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from treadbase.errors import InputError
from treadbase.library import upkeep
from treadbase.library.derived_files import DecayedIndexError
from treadbase.library.records import Reference
from treadbase.library.results import Candidate, Pose, SearchResult
from treadbase.library.searching import shortlist
from treadbase.library.searching.shortlist import Ranked
from treadbase.marks.completion import complete, doubt_about_scale, rounded
from treadbase.marks.mark import Mark
from treadbase.matching.overlap import without_leader
from treadbase.matching.ranking import Ranking
from treadbase.system.progress import Progress, silent

if TYPE_CHECKING:
    from treadbase.library.searching.scope import Scope


class Search:
    """The marks of some pictures, ranked against a library.

    Several pictures show one shoe, and are ranked together. One picture may hold the marks of
    several shoes, which are ranked apart.
    """

    def __init__(
        self, scope: "Scope", pictures: Sequence[Mark], progress: Progress = silent
    ) -> None:
        self.scope, self.together, self._progress = scope, len(pictures) > 1, progress
        most = 1 if self.together else None
        self.completions = [complete(picture, scope.matcher.finder, most) for picture in pictures]
        try:
            self._rank()
        except DecayedIndexError:
            self._rank_once_mended()

    def result(self, top: int, without: Collection[int] = ()) -> SearchResult:
        """The best designs, as if the references with the ids `without` were not there."""
        with suppress(DecayedIndexError):
            result = self._listed(top, without)
            # Pictures are verified only where they will be shown. Mending them moves them.
            shown = [reference for one in result.candidates for reference in one.references]
            if not upkeep.mend_pictures(self.scope.store, shown, self._progress):
                return result
        self._rank_once_mended()
        return self._listed(top, without)

    def _rank(self) -> None:
        self.marks = self._found_marks()
        shoes = [self.marks] if self.together else [[mark] for mark in self.marks]
        self.rankings = []
        for done, marks in enumerate(shoes, 1):
            self._progress(done, len(shoes) + 2)
            self.rankings.append(self._ranking(marks))
        self._progress(len(shoes) + 1, len(shoes) + 2)
        if not self.together:
            self._look_under_the_first()

    def _rank_once_mended(self) -> None:
        self.scope = self.scope.read_again(self._progress)
        self._rank()

    def _found_marks(self) -> list[Mark]:
        return [mark for completion in self.completions for mark in completion.marks]

    def _ranking(self, marks: Sequence[Mark]) -> Ranking:
        """Score the references for the marks of one shoe."""
        scope = self.scope
        return Ranking(scope.matcher, scope.gallery, marks, np.flatnonzero(scope.held.allowed))

    def _listed(self, top: int, without: Collection[int]) -> SearchResult:
        store, held = self.scope.store, self.scope.held
        rows = np.flatnonzero(held.allowed & ~np.isin(held.ids, list(without)))
        lists = [self._entries(shoe, rows, top) for shoe in range(len(self.rankings))]
        entries = shortlist.merged(lists, top)
        for ranking in self.rankings:
            ranking.expect([entry.rows[0] for entry in entries])
        found = store.with_ids(int(held.ids[row]) for entry in entries for row in entry.rows)
        # A reference may have been removed while the search ran.
        there = {reference.id: reference for reference in found if reference.slot is not None}

        candidates: list[Candidate] = []
        with store.snapshot() as catalogue:
            for entry in entries:
                if left := [row for row in entry.rows if held.ids[row] in there]:
                    references = [there[held.ids[row]] for row in left]
                    candidate = Candidate(
                        rank=len(candidates) + 1,
                        score=entry.score,
                        references=references,
                        poses=self._poses(entry, left[0], references[0]),
                        mark=entry.shoe,
                        lead=entry.lead,
                        names=catalogue.names(references[0].design, [r.id for r in references]),
                    )
                    candidates.append(candidate)
        designs, notes = len(np.unique(held.designs[rows])), self._notes(candidates)
        return SearchResult(self.marks, candidates, designs, notes, self.scope.versions)

    def _entries(self, shoe: int, rows: np.ndarray, top: int) -> list[Ranked]:
        seen = any(completion.holds_a_mark for completion in self.completions)
        designs = self.scope.held.designs
        return shortlist.best_designs(self.rankings[shoe], shoe, rows, designs, top, judged=seen)

    def _look_under_the_first(self) -> None:
        """If the likeliest mark is two that overlap, add what its leader leaves as another mark."""
        rows = np.flatnonzero(self.scope.held.allowed)
        leader = self._entries(0, rows, 1)[0]
        if leader.lead == "none" or not leader.evidence:
            return
        alignment = self.rankings[0].alignment(0, leader.rows[0])
        if not (rest := without_leader(self.marks[0], alignment, leader.evidence)):
            return
        try:
            self.rankings.append(self._ranking([rest]))
        except InputError:
            return  # Too little is left.
        second = self._entries(len(self.rankings) - 1, rows, 1)[0]
        if second.lead == "none" or second.design == leader.design:
            self.rankings.pop()
        else:
            self.marks.append(rest)

    def _poses(self, entry: Ranked, row: int, reference: Reference) -> list[Pose]:
        poses = []
        for number, mark in enumerate(self.marks):
            shoe, of_shoe = (0, number) if self.together else (number, 0)
            alignment = self.rankings[shoe].alignment(of_shoe, row)
            if entry.evidence and (shoe, row) == (entry.shoe, entry.rows[0]):
                contradiction = entry.evidence.contradiction_map(of_shoe)
                alignment = replace(alignment, contradiction=contradiction)
            matrix = np.linalg.inv(mark.to_prepared) @ alignment.matrix @ reference.from_original
            fitting = alignment.px_per_cm
            scale = min(mark.possible_scales or [fitting], key=lambda s: abs(np.log(s / fitting)))
            poses.append(Pose(reference, alignment, matrix / matrix[2, 2], scale))
        return poses

    def _notes(self, candidates: list[Candidate]) -> list[str]:
        notes = [
            f"Only references with {name} {json.dumps(text, ensure_ascii=False)} were searched."
            for name, text in self.scope.filters.items()
        ]
        notes += [note for completion in self.completions for note in completion.notes]
        if len(self.marks) > len(self._found_marks()):
            notes.append(
                f"A second mark seems to overlap the first in {self.marks[-1].name}. What the "
                "first candidate explains was painted out, and the rest was searched."
            )
        # A lead bears a scale out, unless that scale may have cut one sole into several marks.
        is_borne_out = len(self.rankings) == 1 and any(c.stands_out for c in candidates)
        doubtful = all(c.holds_a_mark for c in self.completions) and not is_borne_out
        for number, mark in enumerate(self.marks if self.together else self.marks[:1]):
            if mark.scale[0] is None and candidates:
                assumed = candidates[0].poses[number] if self.together else candidates[0].pose
                notes.append(
                    f"No scale is known for {mark.name}, so a range was searched. The first "
                    f"candidate assumes about {rounded(assumed.px_per_cm)} px/cm."
                )
            if doubtful and (doubt := doubt_about_scale(mark, self.scope.matcher.finder)):
                notes.append(doubt)
            if mark.recipe.facts.foot != "unknown" and not mark.recipe.facts.apparent_foot:
                notes.append(
                    "Both feet were searched, because it is not known how the mark was recovered."
                )
        return notes + self.scope.left_out
