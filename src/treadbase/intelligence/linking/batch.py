"""Find the links among a set of marks that are all to hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from treadbase.intelligence.linking import odds
from treadbase.intelligence.linking.direct import Direct
from treadbase.intelligence.linking.index import ProfileIndex
from treadbase.intelligence.linking.pooling import pooled
from treadbase.intelligence.linking.profile import Candidates, Profile
from treadbase.intelligence.linking.through import Through
from treadbase.library.library import Library
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent


@dataclass(frozen=True)
class LinkedPair:
    """A proposed link between two of the marks, by their places."""

    first: int
    second: int
    score: float
    route: str  # as for a `Link`; or "series", where it rests on their links to other marks


def link_all(
    library: Library, profiles: Sequence[Profile], progress: Progress = silent
) -> list[LinkedPair]:
    """The pairs that stand out, best first."""
    if len(profiles) < 2:
        return []
    direct = list(direct_measures(library, profiles, progress))
    through = library_measures(library, [profile.candidates for profile in profiles])
    weights = odds.read_weights(library.matcher.links_file)
    routes = both_ways([odds.weigh(*own, weights) for own in zip(direct, through, strict=True)])
    scores = pooled(routes.scores)
    pairs = [
        LinkedPair(a, b, float(scores[a, b]), odds.route(routes, (a, b)) or "series")
        for a, b in np.argwhere(np.triu(scores >= odds.bar(len(profiles)), 1)).tolist()
    ]
    return sorted(pairs, key=lambda pair: (-pair.score, -routes.scores[pair.first, pair.second]))


def direct_measures(
    library: Library, profiles: Sequence[Profile], progress: Progress = silent
) -> Iterator[odds.DirectMeasures]:
    """Of each mark against all the others, in their order."""
    index, matcher = ProfileIndex.of(dict(enumerate(profiles))), library.matcher

    def measured(place: int) -> odds.DirectMeasures:
        return Direct(matcher, profiles[place], index.held(exclude=[place])).measures

    for done, measures in enumerate(run_jobs(measured, range(len(profiles))), 1):
        progress(done, len(profiles))
        yield measures


def library_measures(library: Library, searches: list[Candidates]) -> list[odds.LibraryMeasures]:
    """Likewise, from each mark's candidates."""
    return [
        Through(library.store, own, searches[:place] + searches[place + 1 :]).measures
        for place, own in enumerate(searches)
    ]


def both_ways(each: Sequence[odds.Routes]) -> odds.Routes:
    """From each mark's odds for the others to (mark, mark): the mean of the two directions."""

    def mean(rows: list[np.ndarray]) -> np.ndarray:
        square = np.array([np.insert(row, place, 0) for place, row in enumerate(rows)])
        return (square + square.T) / 2

    return odds.Routes(mean([r.direct for r in each]), mean([r.library for r in each]))
