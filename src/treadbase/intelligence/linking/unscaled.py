"""Link a mark that has no ruler, over the range of scales that a search of it would try.

A profile holds one scale. So a new mark without one is first searched among the others at each of
its scales, and is profiled at those where something fits. A new item that has a scale is searched
at a range of sizes among the marks without, and those that it may fit are compared again.
"""

from collections.abc import Sequence

import numpy as np

from treadbase.intelligence.linking.index import Held
from treadbase.intelligence.linking.profile import Profile
from treadbase.marks.mark import Mark
from treadbase.matching.gallery import best
from treadbase.matching.layout import PX_PER_CM
from treadbase.matching.matcher import Matcher
from treadbase.matching.ranking import Ranking

# In standard deviations above unrelated marks. A wrong guess costs only a closer look.
PROMISING_SCORE = 4.0
MOST_TRIED = 2
SAME_SCALE = 1.05  # times, within which the matcher's own sizes make up the difference


def promising_scales(matcher: Matcher, mark: Mark, among: Sequence[Held]) -> list[float]:
    """The px/cm at which a mark best fits any of the others, likeliest first."""
    fits = [fit for held in among for fit in _fits(matcher, mark, held)]
    scales: list[float] = []
    for _, _, px_per_cm in sorted(fits, reverse=True):
        if all(abs(np.log(px_per_cm / other)) > np.log(SAME_SCALE) for other in scales):
            scales.append(px_per_cm)
    return scales[:MOST_TRIED]


def suspects(matcher: Matcher, profile: Profile, held: Held) -> list[int]:
    """The keys of those with an assumed scale that a new item fits at some size."""
    rows = [row for row, summary in enumerate(held.summaries) if summary.scale_is_assumed]
    unscaled = Held([held.keys[r] for r in rows], [held.summaries[r] for r in rows], held.load)
    at_any_size = Mark(profile.picture, mask=profile.usable, likely_px_per_cm=PX_PER_CM)
    return [key for _, key, _ in _fits(matcher, at_any_size, unscaled)]


def _fits(matcher: Matcher, mark: Mark, held: Held) -> list[tuple[float, int, float]]:
    """The score, the key and the mark's px/cm of each that is promising."""
    if not held:
        return []
    rows, ranking = np.arange(len(held)), Ranking(matcher, held.gallery, [mark])
    promising = best(ranking.scores, rows, int(np.sum(ranking.scores[rows] >= PROMISING_SCORE)))
    return [
        (float(ranking.scores[row]), held.keys[row], ranking.alignment(0, row).px_per_cm)
        for row in promising.tolist()
    ]
