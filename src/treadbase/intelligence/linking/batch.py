"""Find the links among a set of marks that are all to hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from treadbase.errors import InputError
from treadbase.intelligence.linking import odds
from treadbase.intelligence.linking.direct import Direct
from treadbase.intelligence.linking.index import ProfileIndex
from treadbase.intelligence.linking.linker import Linker
from treadbase.intelligence.linking.pooling import pooled
from treadbase.intelligence.linking.profile import Candidates, Profile
from treadbase.intelligence.linking.through import Through
from treadbase.library.library import Library
from treadbase.marks.mark import Mark
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent


@dataclass(frozen=True)
class LinkedPair:
    """A proposed link between two of the marks, by their places."""

    first: int
    second: int
    score: float
    route: str  # as for a `Link`; or "series", where it rests on their links to other marks


@dataclass(frozen=True)
class Linking:
    """What came of linking some pictures."""

    pairs: list[LinkedPair]  # best first
    refused: dict[int, InputError]  # by their places


def link(
    library: Library,
    marks: Sequence[Path | str | Mark],
    *,
    px_per_cm: float | None = None,
    progress: Progress = silent,
) -> Linking:
    """Propose which marks show one design. A picture that cannot be used stops no other.

    ```python
    for pair in treadbase.link(library, ["a.jpg", "b.jpg", "c.jpg"]).pairs:
        print(pair.first, pair.second, pair.score)
    ```
    """
    linker, steps = Linker(library), 2 * len(marks)

    def profiled(given: Path | str | Mark) -> Profile | InputError:
        try:
            mark = given if isinstance(given, Mark) else Mark.read(given)
            return linker.profile_mark(replace(mark, recipe=mark.recipe.given(px_per_cm)))
        except InputError as error:
            return error

    profiles, refused = {}, {}
    for place, made in enumerate(run_jobs(profiled, marks)):
        if isinstance(made, InputError):
            refused[place] = made
        else:
            profiles[place] = made
        progress(place + 1, steps)
    places = [*profiles]
    pairs = link_all(
        library, [*profiles.values()], lambda done, count: progress(steps - count + done, steps)
    )
    return Linking(
        [replace(pair, first=places[pair.first], second=places[pair.second]) for pair in pairs],
        refused,
    )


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
    index = ProfileIndex.of(dict(enumerate(profiles)))

    def measured(place: int) -> odds.DirectMeasures:
        return Direct(library, profiles[place], index.held(exclude=[place])).measures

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
