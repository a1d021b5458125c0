"""Measure the links among real marks, and fit the weights that score them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import minimize
from scipy.special import expit

from treadbase.errors import UsageError
from treadbase.intelligence.linking import batch, odds
from treadbase.intelligence.linking.pooling import PRIOR, pooled
from treadbase.intelligence.linking.profile import KEPT_DESIGNS, Candidates, Profile
from treadbase.intelligence.linking.profiling import candidates_of, profile_of
from treadbase.library.library import Library
from treadbase.library.searching import Scope, Search
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.research.evaluation.fid300 import Question
from treadbase.research.evaluation.retrieval import ids_of
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent

FAMILIES = 8  # of designs with a like texture, which are left out in turn
PRECISION = 0.9
RIDGE = 0.5  # on the weights of measures that have been scaled to a deviation of one


@dataclass(frozen=True)
class Measured:
    """Each mark against all the others."""

    questions: list[Question]
    direct: list[odds.DirectMeasures]
    through: dict[str, list[odds.LibraryMeasures]]  # by what the library holds
    textures: np.ndarray  # (mark, channel): the sum of each one's windows

    @property
    def truth(self) -> np.ndarray:
        """(mark, mark): whether they show one design. Twins do."""
        designs = np.array([str(min(question.design)) for question in self.questions])
        return designs[:, None] == designs

    @property
    def families(self) -> np.ndarray:
        """Each mark's. False links join related designs, so those are left out together."""
        of_design = self.truth @ (self.textures / np.linalg.norm(self.textures, axis=1)[:, None])
        tree = linkage(of_design / self.truth.sum(1, keepdims=True), "ward")
        return fcluster(tree, FAMILIES, "maxclust")


def measure(
    library: Library, questions: list[Question], px_per_cm: float, progress: Progress = silent
) -> Measured:
    """With the whole library, and without any of the marks' designs."""
    marks_by_design = Counter(min(question.design) for question in questions)
    if sum(count > 1 for count in marks_by_design.values()) < 2:
        raise UsageError("at least two designs must have several marks each")
    scope = Scope.of(library.store, {})
    answers = ids_of(library.store, {path for question in questions for path in question.design})

    def searched(question: Question) -> tuple[Profile, Candidates]:
        search = Search(scope, [Mark.read(question.mark, Recipe().given(px_per_cm))])
        profile = profile_of(scope.matcher, "mark", search.marks[0], search.result(KEPT_DESIGNS))
        return profile, candidates_of(search.result(KEPT_DESIGNS, without=answers))

    profiles, without = [], []
    for profile, others in run_jobs(searched, questions):
        profiles.append(profile)
        without.append(others)
        progress(len(profiles), len(questions))
    through = {
        "with their designs": batch.library_measures(library, [p.candidates for p in profiles]),
        "without their designs": batch.library_measures(library, without),
    }
    direct = list(batch.direct_measures(library, profiles, progress))
    textures = np.array([profile.description.texture.sum(0, float) for profile in profiles])
    return Measured(questions, direct, through, textures)


def fit(measured: Measured, marks: np.ndarray | None = None) -> odds.Weights:
    """On the pairs among the chosen `marks`, with and without their designs in the library."""
    count = len(measured.questions)
    chosen = np.ones(count, bool) if marks is None else marks
    others = ~np.eye(count, dtype=bool)
    used = np.tile(np.outer(chosen, chosen)[others], len(measured.through))
    truth = np.tile(measured.truth[others], len(measured.through))[used]
    rows = [
        odds.columns(*measures)
        for through in measured.through.values()
        for measures in zip(measured.direct, through, strict=True)
    ]
    table = {name: np.concatenate([row[name] for row in rows])[used] for name in rows[0]}
    return {setting.name: _fitted(setting, table, truth) for setting in odds.SETTINGS}


def figures(measured: Measured) -> list[dict[str, object]]:
    """For `link`, which pools all pairs; and for one new item, as in a standing search."""
    folds = measured.families
    by_fold = {fold: fit(measured, folds != fold) for fold in set(folds)}
    truth, others = measured.truth, ~np.eye(len(folds), dtype=bool)
    pairs, rows = np.triu_indices(len(folds), 1), []
    for holding, through in measured.through.items():
        # A true pair's marks share a fold, so its weights never saw its design.
        routes = [
            odds.weigh(direct, library, by_fold[fold])
            for fold, direct, library in zip(folds, measured.direct, through, strict=True)
        ]
        alone = np.concatenate([each.scores for each in routes])
        together = pooled(batch.both_ways(routes).scores)[pairs]
        for method, scores, true in (
            ("pooled", together, truth[pairs]),
            ("one new item", alone, truth[others]),
        ):
            found = _found(scores, true, odds.bar(len(folds)))
            rows.append({"library": holding, "method": method} | found)
    return rows


def _found(scores: np.ndarray, truth: np.ndarray, bar: float) -> dict[str, object]:
    order = np.argsort(-scores, kind="stable")
    right = np.cumsum(truth[order])
    # A threshold cannot fall between equal scores.
    can_stop = np.diff(scores[order], append=-np.inf) < 0
    precise = can_stop & (right >= PRECISION * np.arange(1, len(right) + 1))
    proposed = truth[scores >= bar]

    def per_cent(part: float, whole: float) -> float | None:
        return round(100 * float(part / whole), 1) if whole else None

    return {
        "found_at_90_per_cent_precision": per_cent(right[precise].max(initial=0), truth.sum()),
        "bar_for_that": round(float(scores[order][precise].min()), 2) if precise.any() else None,
        "found_by_default": per_cent(proposed.sum(), truth.sum()),
        "precision_by_default": per_cent(proposed.sum(), len(proposed)),
    }


def _fitted(
    setting: odds.Setting, table: dict[str, np.ndarray], truth: np.ndarray
) -> dict[str, dict[str, float]]:
    """Logistic regression, but on the sum of the two routes' odds."""
    terms = [(route, name) for route, names in setting.terms.items() for name in names]
    values = np.column_stack([table[name] for _, name in terms]).astype(float)
    is_direct = np.array([route == "direct" for route, _ in terms])
    is_constant = np.array([name == "constant" for _, name in terms])
    spread = np.where(values.std(0) > 1e-9, values.std(0), 1)
    middle = np.where(is_constant, 0, values.mean(0))
    scaled = (values - middle) / spread

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        direct, library = scaled @ (weights * is_direct), scaled @ (weights * ~is_direct)
        scores, penalised = np.logaddexp(direct, library), weights * ~is_constant
        error, share = expit(scores) - truth, expit(direct - library)
        slope = np.where(is_direct, (error * share) @ scaled, (error * (1 - share)) @ scaled)
        total = np.sum(np.logaddexp(0, scores) - truth * scores) + RIDGE * penalised @ penalised
        return total, slope + 2 * RIDGE * penalised

    weights = minimize(loss, PRIOR * is_constant, jac=True, method="L-BFGS-B").x / spread
    for of_route in (is_direct, ~is_direct):
        weights[of_route & is_constant] -= (weights * middle)[of_route].sum()
    fitted: dict[str, dict[str, float]] = {route: {} for route in setting.terms}
    for (route, name), weight in zip(terms, weights.tolist(), strict=True):
        fitted[route][name] = round(weight, 3)
    return fitted
