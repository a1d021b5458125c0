"""From the measures of a pair to the log odds that it shows one design.

There are two routes, each a weighted sum of measures, and their odds add: a pair is linked if
the two agree where they overlap, or if both lead to one design. `evaluate links` fits the weights.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from treadbase.intelligence.linking.closeness import Closeness

Route = Literal["direct", "library", "both"]

FITTED_AMONG = 150  # marks
# The least score of a proposed link. Nine in ten were true among those marks, in the worst
# setting, with each family of designs left out of the fit.
BAR = 1.0


@dataclass(frozen=True)
class DirectMeasures:
    """Of one item against some others, each an array by row."""

    crowd: np.ndarray  # whether there were enough others for `score` to mean something
    score: np.ndarray  # standard deviations above unrelated marks
    examined: np.ndarray  # whether it has a `Closeness`. If not, the next three are zero.
    layout: np.ndarray
    texture: np.ndarray
    contradiction: np.ndarray

    @classmethod
    def of(
        cls, crowd: bool, scores: np.ndarray, close: Sequence[Closeness | None]
    ) -> "DirectMeasures":
        """`close` is None for the rows that were not examined, or hardly overlap."""
        rows = [(1, *astuple(one)) if one else (0, 0, 0, 0) for one in close]
        return cls(np.full(len(rows), crowd), scores, *np.array(rows, float).T)


@dataclass(frozen=True)
class LibraryMeasures:
    """Of the same pairs' searches of the library."""

    catalogue: np.ndarray  # whether both had enough designs to search for their ranks to count
    both_stand_out: np.ndarray  # for one design
    shared: np.ndarray  # the log of the chance that they mean one design
    kinship: np.ndarray  # how alike their lists of candidates are
    lookalikes: np.ndarray  # how well many designs fit each, as they do a common kind of pattern
    coverage: np.ndarray  # the share of all the items for which some design stands out
    rivalry: np.ndarray  # how clearly each has a leader of its own, which is not the other's


@dataclass(frozen=True)
class Routes:
    """Log odds by row."""

    direct: np.ndarray
    library: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return np.logaddexp(self.direct, self.library)


@dataclass(frozen=True)
class Setting:
    """Which measures can be trusted. Each setting has weights of its own."""

    crowd: bool
    catalogue: bool

    @property
    def name(self) -> str:
        marks, library = ("few", "many")[self.crowd], ("small", "large")[self.catalogue]
        return f"{marks} marks, {library} library"

    @property
    def terms(self) -> dict[str, list[str]]:
        """The measures that each route weighs."""
        direct = ["constant", "examined", "layout", "texture", "contradiction"]
        direct += ["score"] * self.crowd
        if not self.catalogue:
            return {"direct": direct, "library": ["constant", "both_stand_out"]}
        return {
            "direct": [*direct, "kinship", "lookalikes", "rivalry"],
            "library": ["constant", "shared", "coverage", "contradiction"],
        }


SETTINGS = [Setting(crowd, catalogue) for crowd in (False, True) for catalogue in (False, True)]
# By setting, then by route, then by measure.
Weights = dict[str, dict[str, dict[str, float]]]


def columns(direct: DirectMeasures, library: LibraryMeasures) -> dict[str, np.ndarray]:
    """Every measure, by the name that it has among the weights."""
    return {"constant": np.ones(len(direct.score)), **vars(direct), **vars(library)}


def weigh(direct: DirectMeasures, library: LibraryMeasures, weights: Weights) -> Routes:
    """Each pair's odds, by the weights of its setting."""
    measures, rows = columns(direct, library), len(direct.score)
    sums = {"direct": np.zeros(rows), "library": np.zeros(rows)}
    for setting in SETTINGS:
        applies = (direct.crowd == setting.crowd) & (library.catalogue == setting.catalogue)
        for route, terms in weights[setting.name].items():
            for name, weight in terms.items():
                sums[route] += applies * weight * measures[name]
    return Routes(**sums)


def of_closeness(close: Sequence[Closeness | None], weights: Weights) -> np.ndarray:
    """The log odds of pairs of which nothing else is known."""
    measures = DirectMeasures.of(False, np.zeros(len(close)), close)
    no_library = LibraryMeasures(*np.zeros((len(fields(LibraryMeasures)), len(close))))
    return weigh(measures, no_library, weights).scores


def route(routes: Routes, at: int | tuple[int, int]) -> Route | None:
    """Which routes make a pair likelier than not. If only both together do, the likelier."""
    direct, library = routes.direct[at], routes.library[at]
    if np.logaddexp(direct, library) < 0:
        return None
    if min(direct, library) >= 0:
        return "both"
    return "direct" if direct >= library else "library"


def bar(compared: int) -> float:
    """The least score that stands out.

    False links above a score fall about as its odds rise, so this keeps their number for each
    new item level, however many items it is compared with.
    """
    return BAR + math.log(max(compared / FITTED_AMONG, 1))


@cache
def read_weights(file: Path) -> Weights:
    """As `evaluate links` fits them."""
    return json.loads(file.read_text("utf-8"))
