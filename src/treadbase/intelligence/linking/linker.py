"""Compare one new item with everything in an index, and say which links stand out."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from treadbase.errors import InputError, NotFoundError
from treadbase.formats.images import read_image
from treadbase.intelligence.linking import odds, unscaled
from treadbase.intelligence.linking.direct import Direct
from treadbase.intelligence.linking.index import Held, ProfileIndex
from treadbase.intelligence.linking.profile import KEPT_DESIGNS, Kind, Profile
from treadbase.intelligence.linking.profiling import profile_of, reference_print
from treadbase.intelligence.linking.through import Through
from treadbase.library.library import Library
from treadbase.library.results import SearchResult
from treadbase.marks.completion import complete
from treadbase.marks.mark import Mark

REVISION = 5  # Raise it when a change to the code changes what a profile holds.
MOST_LINKS = 25
SUSPECT_MARGIN = 3.0  # below the bar, since a wrong suspect costs only a search


@dataclass(frozen=True)
class Commonness:
    """How many of the open marks that were compared seem to show the new item's design."""

    alike: int
    among: int

    def describe(self) -> str:
        """One sentence for an examiner."""
        if not self.among:
            return "There was no other open mark to compare it with."
        if self.among == 1:
            seems = "seems" if self.alike else "does not seem"
            return f"The one other open mark {seems} to show this design."
        count = f"{self.alike:,}" if self.alike else "none"
        return f"This design seems to be in {count} of the {self.among:,} other open marks."


@dataclass(frozen=True, eq=False)
class FoundLink:
    """From a new item to another."""

    key: int  # the other's
    score: float  # the log odds that they show one design
    route: odds.Route
    reference: int | None  # the id of the library's reference that it goes through
    stands_out: bool  # one design does, in the searches of both
    matrix: np.ndarray  # from the new item's original pixels to the other's
    inverted: bool  # their tones are opposite
    commonness: Commonness


class Linker:
    """Makes profiles with a library's matcher, and compares them. It holds no state."""

    def __init__(self, library: Library) -> None:
        self.library = library

    @property
    def digest(self) -> str:
        """Profiles may be compared only if they were made under the same digest."""
        return f"{self.library.matcher.digest}-{REVISION}"

    def profile_mark(self, mark: Mark, result: SearchResult | None = None) -> Profile:
        """Of the likeliest mark in a picture. `result` is its search, if that has been run."""
        return self._profile("mark", mark, result)

    def profile_impression(self, mark: Mark, result: SearchResult | None = None) -> Profile:
        """Of a known shoe's scan or inked impression."""
        return self._profile("print", mark, result)

    def profile_reference(self, id: int) -> Profile:
        """Of one of the library's references."""
        store = self.library.store
        if not (found := [r for r in store.with_ids([id]) if r.slot is not None]):
            raise NotFoundError(f"there is no reference {id}")
        pictures = store.pictures(found[0])
        standard = read_image(pictures.get("depth", pictures["print"]), grey=True)
        return reference_print(self.library.matcher, standard, found[0].from_original)

    def links(
        self,
        profile: Profile,
        index: ProfileIndex,
        exclude: Collection[int] = (),
        most: int | None = MOST_LINKS,
    ) -> list[FoundLink]:
        """Those that stand out, best first, from all but the keys in `exclude`."""
        if not (held := index.held(exclude)):
            return []
        comparison = _Comparison(self.library, profile, held)
        links = map(comparison.link, comparison.standing_out[:most])
        return [link for link in links if link]

    def suspects(self, profile: Profile, index: ProfileIndex) -> list[int]:
        """The keys that a new reference may explain, for a search of the library to settle."""
        if not (held := index.held()):
            return []
        scores = _Comparison(self.library, profile, held).routes.scores
        passing = np.flatnonzero(scores >= odds.bar(len(held)) - SUSPECT_MARGIN)
        return [held.keys[row] for row in passing]

    def link(self, profile: Profile, other: Profile, key: int = 0) -> FoundLink:
        """Between two items, whatever its score."""
        link = _Comparison(self.library, profile, ProfileIndex.of({key: other}).held()).link(0)
        assert link, "nothing else can erase it"
        return link

    def mark_in(self, picture: Mark) -> Mark:
        """The likeliest, with whatever its recipe leaves open proposed."""
        completion = complete(picture, self.library.matcher.finder, most=1)
        if not completion.holds_a_mark:
            raise InputError("no mark was found in it; if it does hold one, outline it")
        return completion.marks[0]

    def at_its_best_scale(
        self, profile: Profile, mark: Mark, result: SearchResult | None, among: Sequence[Held]
    ) -> Profile:
        """Another profile of `mark`, if its scale was assumed and at another it makes a link."""
        if not profile.scale_is_assumed:
            return profile
        matcher, among = self.library.matcher, [held for held in among if held]
        scales = unscaled.promising_scales(matcher, mark, among)

        def lead(tried: Profile) -> float:
            comparisons = (_Comparison(self.library, tried, held) for held in among)
            return max(one.routes.scores.max() - odds.bar(len(one.held)) for one in comparisons)

        others = [profile_of(matcher, profile.kind, mark, result, scale) for scale in scales]
        # Each further try is another chance of a false link, so the bar rises with their number.
        leads = {other: lead(other) - math.log(1 + len(others)) for other in others}
        if not leads or max(leads.values()) < max(0, lead(profile)):
            return profile
        return max(leads, key=leads.__getitem__)

    def _profile(self, kind: Kind, picture: Mark, result: SearchResult | None) -> Profile:
        mark = self.mark_in(picture)
        return profile_of(self.library.matcher, kind, mark, result or self._search(mark))

    def _search(self, mark: Mark) -> SearchResult | None:
        return self.library.search(mark, top=KEPT_DESIGNS) if len(self.library) else None


class _Comparison:
    """One item against all that an index held, by row."""

    def __init__(self, library: Library, profile: Profile, held: Held) -> None:
        self.profile, self.held = profile, held
        self.direct = Direct(library, profile, held)
        self.through = Through(library.store, profile.candidates, held.summaries)
        weights = odds.read_weights(library.matcher.links_file)
        self.routes = odds.weigh(self.direct.measures, self.through.measures, weights)
        scores = self.routes.scores
        passing = np.flatnonzero(scores >= odds.bar(len(held)))
        self.standing_out = passing[np.argsort(-scores[passing], kind="stable")].tolist()

    def link(self, row: int) -> FoundLink | None:
        """None if the other has just been erased."""
        if not (other := self.held.profile(row)):
            return None
        route = odds.route(self.routes, row) or "direct"
        way = self.through.way(row, other.candidates) if route != "direct" else None
        if route == "library" and way:
            matrix, inverted = way.matrix, way.inverted
        else:
            to_other, inverted = self.direct.placement(row)
            matrix = np.linalg.inv(other.from_original) @ to_other @ self.profile.from_original
        return FoundLink(
            key=self.held.keys[row],
            score=float(self.routes.scores[row]),
            route=route,
            reference=way.reference if way else None,
            stands_out=bool(way and way.stands_out),
            matrix=matrix,
            inverted=inverted,
            commonness=Commonness(len(self.standing_out), len(self.held)),
        )
