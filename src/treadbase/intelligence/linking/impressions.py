"""Rank the profiles of other marks for an examiner to look through, whatever their odds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treadbase import geometry
from treadbase.intelligence.linking import odds
from treadbase.intelligence.linking.closeness import Closeness, closeness
from treadbase.intelligence.linking.index import Held
from treadbase.intelligence.linking.profile import Profile
from treadbase.marks.completion import complete
from treadbase.marks.mark import Mark
from treadbase.matching import features, layout
from treadbase.matching.alignment import Alignment
from treadbase.matching.gallery import best
from treadbase.matching.matcher import Matcher
from treadbase.matching.query import Rendition, renditions
from treadbase.matching.ranking import Ranking
from treadbase.matching.verdict import Evidence, Lead
from treadbase.soles.outline import FRAME

BLANK = 0.5  # the grey around an evened mark


@dataclass(frozen=True)
class Resemblance:
    """How one of the other pictures fits the marks."""

    key: int
    picture: np.ndarray  # evened out, in the standard frame
    score: float  # standard deviations above unrelated designs
    lead: Lead
    alignments: list[Alignment]  # one for each mark, with both maps


@dataclass(frozen=True)
class Comparison:
    """What came of comparing marks with other marks."""

    marks: list[Mark]  # as they were searched
    resemblances: list[Resemblance]  # likest first
    notes: list[str]


def compare_marks(matcher: Matcher, pictures: Sequence[Mark], others: Held, top: int) -> Comparison:
    """Rank `others` for the likeliest mark in each picture of a shoe."""
    completions = [complete(picture, matcher.finder, most=1) for picture in pictures]
    marks = [completion.marks[0] for completion in completions]
    ranking = Ranking(matcher, others.gallery, marks)
    seen = any(completion.holds_a_mark for completion in completions)
    at_scales = [renditions(mark) for mark in marks]
    weights = odds.read_weights(matcher.links_file)

    def resemblance(row: int, other: Profile) -> Resemblance:
        evidence = Evidence.of(ranking.inspections(row), matcher.rule)
        alignments = [
            replace(ranking.alignment(mark, row), contradiction=evidence.contradiction_map(mark))
            for mark in range(len(marks))
        ]
        # The library's verdict expects a clean print, so the bar for links decides instead.
        closest = [
            _closeness(matcher, scales, alignment, other)
            for scales, alignment in zip(at_scales, alignments, strict=True)
        ]
        linked = seen and max(odds.of_closeness(closest, weights)) >= odds.bar(len(others))
        lead: Lead = "design" if linked else "none"
        score = float(ranking.scores[row])
        return Resemblance(others.keys[row], _shown(other), score, lead, alignments)

    likest = best(ranking.scores, np.arange(len(others)), top).tolist()
    found = [resemblance(row, other) for row in likest if (other := others.profile(row))]
    notes = [note for completion in completions for note in completion.notes]
    return Comparison(marks, sorted(found, key=lambda alike: alike.lead != "design"), notes)


def _closeness(
    matcher: Matcher, at_scales: list[Rendition], alignment: Alignment, other: Profile
) -> Closeness | None:
    mark = min(at_scales, key=lambda one: abs(np.log(one.px_per_cm / alignment.px_per_cm)))
    to_other = layout.STANDARD_TO_REFERENCE @ np.linalg.inv(mark.from_prepared @ alignment.matrix)
    return closeness(matcher.projections, mark, to_other, alignment.inverted, other)


def _shown(profile: Profile) -> np.ndarray:
    even = features.even_out(profile.picture, profile.usable)
    return geometry.warp(even, layout.REFERENCE_TO_STANDARD, FRAME, BLANK)
