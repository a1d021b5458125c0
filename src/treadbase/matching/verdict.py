"""Decide which of the leading designs stand out, counting disagreement as an examiner does.

A small network says, for each patch of an inspected pair, how much likelier its measures are for
the true design than for a look-alike. Where that is against the design, the mark contradicts it.
A design stands out if it is ahead of the crowd, and is contradicted little, and less than its
rivals are. All of this is fitted on real marks by `train verdict`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import nn

from treadbase.matching.inspection import Inspection
from treadbase.matching.ranking import Ranking
from treadbase.matching.rule import AgainstRivals, Alone, Rule

# "design": this design, or one with its very tread. "family": only this kind of pattern.
Lead = Literal["design", "family", "none"]

INSPECTED = 5
# The ranks of the designs that make the crowd. The second is often the leader's twin.
NEAR_CROWD, FAR_CROWD = slice(2, 7), slice(4, 25)
# With fewer designs, a look-alike has no crowd to be lost in, so its patches must convince alone.
FEWEST_FOR_A_CROWD = 200
NEAR_THE_LEADER = 0.75  # of its score, for another design to stand out beside it
# A family's score is at least this, and this far above that of the designs just behind the leaders.
FAMILY_SCORE, FAMILY_CLEARANCE = 5.0, 3.0
# A small mark fits more designs by chance, and has less to contradict them with. So under about
# half a sole, each halving of its area raises the bar by this much, in log odds.
AMPLE_PATCHES, CAUTION = 100, 1.4
FLAT_CONTRADICTION = 3.0  # the log odds that the map shows at full strength


@dataclass(frozen=True)
class Evidence:
    """What the patches say of one design, over all the marks of a shoe."""

    log_odds: list[np.ndarray]  # for each mark, by patch
    covered: list[np.ndarray]

    @classmethod
    def of(cls, inspections: Sequence[Inspection], rule: Rule) -> "Evidence":
        """What the rule makes of one design's inspections."""
        log_odds = [_apply(rule.patch, inspection.measures) for inspection in inspections]
        return cls(log_odds, [inspection.covered for inspection in inspections])

    @property
    def contradiction(self) -> float:
        """The mean weight of evidence against the design."""
        return self._positive_total(-np.array(self.log_odds)) / self._area

    @property
    def support(self) -> float:
        """The evidence for it. Neighbouring patches overlap, so it grows as the area's root."""
        return self._positive_total(np.array(self.log_odds)) / self._area**0.5

    @property
    def caution(self) -> float:
        """How much higher the bar is for so little tread."""
        return CAUTION * max(0, math.log2(AMPLE_PATCHES / self._area))

    def contradiction_map(self, mark: int) -> np.ndarray:
        """For showing: in 0..1, by patch."""
        return np.clip(-self.log_odds[mark] / FLAT_CONTRADICTION, 0, 1) * self.covered[mark]

    @property
    def _area(self) -> float:
        return float(np.sum(self.covered)) + 1e-6

    def _positive_total(self, log_odds: np.ndarray) -> float:
        return float(np.sum(np.maximum(log_odds, 0) * self.covered))


@dataclass(frozen=True)
class Contest:
    """The inspected leaders of one ranking, and the crowd behind them."""

    scores: np.ndarray  # of every design, best first
    evidence: list[Evidence]  # of the first few

    @property
    def contradictions(self) -> np.ndarray:
        """Each leader's mean weight of evidence against it."""
        return np.array([evidence.contradiction for evidence in self.evidence])

    def against_rivals(self, rank: int) -> AgainstRivals:
        """The first test's inputs, for one of the leaders."""
        own, rivals = self.contradictions[rank], np.delete(self.contradictions, rank)
        crowd = self.scores[NEAR_CROWD].mean()
        return AgainstRivals(self.scores[rank], crowd, own, float(np.median(rivals)))

    def alone(self, rank: int) -> Alone:
        """The second test's inputs."""
        return Alone(self.evidence[rank].support, self.evidence[rank].contradiction)

    def leads(self, rule: Rule) -> list[Lead]:
        """What may be claimed for each of the leaders."""
        family_bar = max(FAMILY_SCORE, np.median(self.scores[FAR_CROWD]) + FAMILY_CLEARANCE)

        def lead(rank: int) -> Lead:
            ahead = _apply(rule.against_rivals, self.against_rivals(rank))
            tests = [ahead - self.evidence[rank].caution]
            if len(self.scores) < FEWEST_FOR_A_CROWD:
                tests.append(_apply(rule.alone, self.alone(rank)))
                # No amount of agreement elsewhere makes up for a plain contradiction.
                tests.append(rule.most_contradiction.item() - self.contradictions[rank])
            if min(tests) > 0 and self.scores[rank] >= NEAR_THE_LEADER * self.scores[0]:
                return "design"
            return "family" if self.scores[rank] >= family_bar else "none"

        return [lead(rank) for rank in range(len(self.evidence))]


@dataclass(frozen=True)
class Assessment:
    """What is claimed for one design, and on what grounds."""

    lead: Lead
    evidence: Evidence


def judge(ranking: Ranking, designs: Sequence[int] | np.ndarray) -> dict[int, Assessment]:
    """Inspect the leaders among these gallery rows, one for each design, and assess them by row.

    Decoys and stand-ins can be among the leaders, and so among the rows that come back.
    """
    rule, rows = ranking.matcher.rule, ranking.with_decoys(designs)
    leaders = rows[:INSPECTED].tolist()
    contest = Contest(
        ranking.scores[rows], [Evidence.of(ranking.inspections(row), rule) for row in leaders]
    )
    assessments = map(Assessment, contest.leads(rule), contest.evidence)
    return dict(zip(leaders, assessments, strict=True))


def verdict(leads: Sequence[Lead]) -> str:
    """One sentence on a search's candidates."""
    if count := leads.count("design"):
        subject = f"{count} candidates stand" if count > 1 else "One candidate stands"
        return f"{subject} out from unrelated designs."
    if "family" in leads:
        return "No candidate stands out: the first share only the mark's family of patterns."
    return "No candidate stands out from unrelated designs."


@torch.inference_mode()
def _apply(part: nn.Module, inputs: np.ndarray | tuple[float, ...]) -> np.ndarray:
    weight = next(part.parameters())
    return part(weight.new_tensor(np.asarray(inputs)))[..., 0].cpu().numpy()
