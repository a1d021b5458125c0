"""Compare an item's own tread with that of everything in an index."""

from dataclasses import replace
from functools import partial

import numpy as np

from treadbase.intelligence.linking.closeness import closeness
from treadbase.intelligence.linking.index import Held
from treadbase.intelligence.linking.odds import DirectMeasures
from treadbase.intelligence.linking.profile import Profile
from treadbase.intelligence.linking.profiling import as_query, as_rendition
from treadbase.library.library import Library
from treadbase.library.searching.decoys import kept_decoys
from treadbase.matching.gallery import FEWEST_UNRELATED, best
from treadbase.matching.layout import STANDARD_TO_REFERENCE
from treadbase.matching.ranking import Ranking

# The leaders are always examined closely, and so, up to a limit, are others that score this high.
LEADERS, PROMISING_SCORE, MOST_EXAMINED = 12, 3.0, 80
# With fewer items there is no crowd to score against, so more of the leaders are examined.
FEWEST_FOR_A_CROWD, LEADERS_OF_FEW = 2 * FEWEST_UNRELATED, 24


class Direct:
    """The held items are searched as a library is, and the likest are examined. All is by row."""

    def __init__(self, library: Library, profile: Profile, held: Held) -> None:
        matcher, rows = library.matcher, np.arange(len(held))
        gallery = replace(held.gallery, kept_decoys=partial(kept_decoys, library.store))
        self._ranking = Ranking(matcher, gallery, [as_query(profile)])
        scores, crowd = self._ranking.scores[rows], len(held) >= FEWEST_FOR_A_CROWD
        leaders = LEADERS if crowd else LEADERS_OF_FEW
        count = int(np.clip(np.sum(scores >= PROMISING_SCORE), leaders, MOST_EXAMINED))

        mark, examined = as_rendition(profile), {}
        for row in best(scores, rows, count).tolist():
            if other := held.profile(row):
                examined[row] = closeness(matcher.projections, mark, *self.placement(row), other)
        self.measures = DirectMeasures.of(crowd, scores, [*map(examined.get, rows.tolist())])

    def placement(self, row: int) -> tuple[np.ndarray, bool]:
        """From the profile's picture to the other's, and whether their tones are opposite."""
        fit = self._ranking.alignment(0, row)
        return STANDARD_TO_REFERENCE @ np.linalg.inv(fit.matrix), fit.inverted
