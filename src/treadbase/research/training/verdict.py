"""Fit the rule by which a design stands out, on real marks whose design is known.

Each mark is searched both upright and scrambled, which raises the crowd. Each search is judged
twice: as the library is, and without the mark's design and its twins. In the second, whatever
leads is a look-alike, and must not stand out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from torch import nn

from treadbase.errors import UsageError
from treadbase.library.library import Library
from treadbase.library.searching import Scope, Search
from treadbase.library.searching.shortlist import best_of_each_design
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe, Reject
from treadbase.matching.inspection import Inspection
from treadbase.matching.rule import HIDDEN, Rule
from treadbase.matching.verdict import INSPECTED, Contest, Evidence
from treadbase.networks.weights import save_network
from treadbase.research.evaluation import fid300
from treadbase.research.evaluation.retrieval import ids_of, scrambled
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent

# The share of marks for which each test itself expects the best look-alike to pass. The first
# was chosen so that about 1% do in cross-validation, upright or at any angle.
FALSE_LEADS_AGAINST_RIVALS, FALSE_LEADS_ALONE = 0.025, 0.05
FEWEST_TRUE_LEADERS = 3
UNCONTRADICTED_SHARE = 0.75  # of true designs that lead, to stay under the cap on contradiction
EPOCHS = 15


@dataclass(frozen=True)
class Rivals:
    """The designs that one mark was ranked against, best first."""

    scores: np.ndarray
    inspections: list[Inspection]  # of the leaders
    true: list[bool]  # whether each leader is the mark's design

    def contest(self, rule: Rule) -> Contest:
        return Contest(self.scores, [Evidence.of([one], rule) for one in self.inspections])


@dataclass(frozen=True)
class JudgedMark:
    """The leaders of one search, with the mark's design in the library and without it."""

    with_design: Rivals
    without_design: Rivals


def train_verdict(
    out: Path, library: Library, folder: Path, folds: int = 0, progress: Progress = silent
) -> Path:
    """`library` holds the references of `folder`, which is laid out like FID-300."""
    questions, judged = fid300.read_questions(folder), []
    searches = [(question, upright) for upright in (False, True) for question in questions]
    scope = Scope.of(library.store, {})
    for mark in run_jobs(lambda search: try_mark(scope, *search), searches):
        judged.append(mark)
        progress(len(judged), len(searches))
    return write_rules(out, judged, 2 * fid300.folds_of(questions, folds) if folds else [])


def write_rules(out: Path, judged: list[JudgedMark], folds: list[int]) -> Path:
    """The rule fitted on every mark, and one for each fold that is fitted without it."""
    for left_out in set(folds):
        others = [mark for mark, fold in zip(judged, folds, strict=True) if fold != left_out]
        save_network(fit_rule(others), out / f"verdict-without-{left_out}.safetensors")
    save_network(fit_rule(judged), out / "verdict.safetensors")
    return out / "verdict.safetensors"


def try_mark(scope: Scope, question: fid300.Question, upright: bool) -> JudgedMark:
    """Search the whole of one cropped mark."""
    recipe = Recipe().given(fid300.PX_PER_CM, upright=upright).then(Reject(what="outline"))
    mark = Mark.read(question.mark, recipe)
    mark = mark if upright else scrambled(mark, int(question.mark.stem))
    search = Search(scope, [mark])
    [ranking], held = search.rankings, search.scope.held
    is_true = np.isin(held.ids, list(ids_of(scope.store, question.design)))

    def rivals(among: np.ndarray) -> Rivals:
        heads = best_of_each_design(ranking.scores, np.flatnonzero(among), held.designs)
        true = heads[np.isin(held.designs[heads], held.designs[among & is_true])]
        rows = ranking.with_decoys(heads)
        leaders = rows[:INSPECTED].tolist()
        inspections = [ranking.inspections(row)[0] for row in leaders]
        return Rivals(ranking.scores[rows], inspections, [row in true for row in leaders])

    return JudgedMark(rivals(held.allowed), rivals(~is_true))


def fit_rule(judged: Sequence[JudgedMark]) -> Rule:
    """First the patches' network, and then the two tests, on what that network says."""
    if sum(mark.with_design.true[0] for mark in judged) < FEWEST_TRUE_LEADERS:
        raise UsageError("too few marks find their design first for a verdict to be fitted")
    rule = Rule().requires_grad_(False)
    _fit_patches(rule, [mark.with_design for mark in judged])

    found = [mark.with_design for mark in judged if mark.with_design.true[0]]
    line_ups = found + [mark.without_design for mark in judged]
    contests, true = (
        [rivals.contest(rule) for rivals in line_ups],
        np.arange(len(line_ups)) < len(found),
    )
    against_rivals = np.array([contest.against_rivals(0) for contest in contests])
    alone = np.array([contest.alone(0) for contest in contests])
    own = [contest.evidence[0].contradiction for contest in contests[: len(found)]]
    rule.most_contradiction.fill_(np.quantile(own, UNCONTRADICTED_SHARE))
    cautions = np.array([contest.evidence[0].caution for contest in contests])
    _fit_test(rule.against_rivals, against_rivals, true, FALSE_LEADS_AGAINST_RIVALS, cautions)
    _fit_test(rule.alone, alone, true, FALSE_LEADS_ALONE)
    return rule


def _fit_patches(rule: Rule, line_ups: list[Rivals]) -> None:
    pairs = [
        pair for rivals in line_ups for pair in zip(rivals.inspections, rivals.true, strict=True)
    ]
    patches = [inspection.measures[inspection.covered > 0.5] for inspection, _ in pairs]
    inputs = np.concatenate(patches)
    true = np.repeat([is_true for _, is_true in pairs], [*map(len, patches)])
    model = MLPClassifier(
        [HIDDEN], alpha=0.05, batch_size=512, learning_rate_init=0.01, random_state=0
    )
    standardised = (inputs - inputs.mean(0)) / inputs.std(0)
    for _ in range(EPOCHS):
        model.partial_fit(standardised, true, classes=[False, True])
    hidden, _, output = rule.patch
    _set(hidden, *_on_raw(inputs, model.coefs_[0].T, model.intercepts_[0]))
    # Less the prior odds, so that a patch which says nothing gives zero.
    _set(output, model.coefs_[1].T, model.intercepts_[1] - np.log(true.sum() / (~true).sum()))


def _fit_test(
    test: nn.Linear,
    inputs: np.ndarray,
    true: np.ndarray,
    false_share: float,
    cautions: np.ndarray | float = 0,
) -> None:
    model = LogisticRegression(C=3).fit((inputs - inputs.mean(0)) / inputs.std(0), true)
    weight, bias = _on_raw(inputs, model.coef_, model.intercept_)
    # Counting false leads would rest the bar on a few marks; their expected number uses them all.
    log_odds = inputs @ weight[0] + bias[0]
    margins = log_odds - cautions
    order = np.argsort(-margins)
    expected_false = np.cumsum(expit(-log_odds[order]))
    _set(
        test, weight, bias - np.interp(false_share * (~true).sum(), expected_false, margins[order])
    )


def _on_raw(inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, ...]:
    """A layer that was fitted on standardised inputs, as one that takes them as they are."""
    weight = weight / inputs.std(0)
    return weight, bias - weight @ inputs.mean(0)


def _set(layer: nn.Module, weight: np.ndarray, bias: np.ndarray) -> None:
    layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
