"""Link two items through the library: a heel and a toe share no tread, but lead to one design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from treadbase import geometry
from treadbase.conventions import FRAME_HEIGHT, FRAME_WIDTH
from treadbase.intelligence.linking.odds import LibraryMeasures
from treadbase.intelligence.linking.profile import KEPT_DESIGNS, Candidates, Summary
from treadbase.library.store import Store
from treadbase.matching.verdict import FEWEST_FOR_A_CROWD, NEAR_CROWD

# A search's belief in a design grows by this much, in log odds, for each point of its score.
SHARPNESS = 1.5
ABSENT_SCORE = 4.0  # a leader with this score is as likely as that the design is not there
SLIGHTEST_CHANCE = 1e-4
# Until there are many more items than this, a library is taken to explain this share of them.
PRIOR_ITEMS, PRIOR_COVERAGE = 20, 0.4
NO_DESIGN = 0
# A leader this far ahead of its crowd is as clear as any, and a small chance that two searches
# mean one design is enough for them not to be rivals.
CLEAREST_LEAD, RIVALRY_POWER = 4.0, 4

FRAME = FRAME_HEIGHT, FRAME_WIDTH
OTHER_FOOT = geometry.centred(geometry.scaling(-1, 1), FRAME, FRAME)


@dataclass(frozen=True, eq=False)
class Way:
    """How two items lie on each other, by way of a design that both lead to."""

    reference: int
    matrix: np.ndarray  # from the new item's original pixels to the other's
    inverted: bool
    stands_out: bool  # that design, for both


class Through:
    """A new item's search beside those of others, in terms of the library's designs of today."""

    def __init__(
        self, store: Store, own: Candidates, others: Sequence[Summary | Candidates]
    ) -> None:
        self._store, self._own = store, own
        searches = [own, *others]
        # All are (search, place), with the new item's search first.
        scores = _padded([search.scores for search in searches], -np.inf)
        stands_out = _padded([search.stands_out for search in searches], False)
        references = _padded([search.references for search in searches], 0)
        designs = _designs_of(store, references)
        with_absent = np.column_stack([scores, np.full(len(scores), ABSENT_SCORE)])
        beliefs = softmax(SHARPNESS * with_absent, axis=1)[:, :-1]
        listed = np.ma.masked_invalid(scores)
        typical = listed.mean(1).filled(0)
        leads = (listed - listed.min(1, keepdims=True)).filled(0)
        leads /= np.linalg.norm(leads, axis=1, keepdims=True) + 1e-9

        # (other, own place, other's place)
        same = (designs[0, :, None] == designs[1:, None]) & (designs[0, :, None] != NO_DESIGN)

        def in_common(values: np.ndarray) -> np.ndarray:
            return np.einsum("o,rop,rp->r", values[0], same, values[1:])

        self._same, self._beliefs = same, beliefs
        wide = np.array([search.among >= FEWEST_FOR_A_CROWD for search in searches])
        covered = stands_out[wide].any(1).sum() + PRIOR_ITEMS * PRIOR_COVERAGE
        ahead = (listed[:, 0] - listed[:, NEAR_CROWD].mean(1)).filled(0).clip(0, CLEAREST_LEAD)
        one_design = in_common(beliefs)
        self.measures = LibraryMeasures(
            catalogue=wide[0] & wide[1:],
            both_stand_out=in_common(stands_out),
            shared=np.log(one_design + SLIGHTEST_CHANCE),
            kinship=in_common(leads),
            lookalikes=typical[0] + typical[1:],
            coverage=np.full(len(others), covered / (wide.sum() + PRIOR_ITEMS)),
            rivalry=np.minimum(ahead[0], ahead[1:]) * (1 - one_design) ** RIVALRY_POWER,
        )

    def way(self, row: int, other: Candidates) -> Way | None:
        """Through the design that the two agree on most, if any."""
        chances = np.outer(self._beliefs[0], self._beliefs[1 + row]) * self._same[row]
        own, (mine, theirs) = self._own, np.unravel_index(chances.argmax(), chances.shape)
        if not chances.any() or theirs >= len(other.references):
            return None
        ids = int(own.references[mine]), int(other.references[theirs])
        found = {r.id: r for r in self._store.with_ids(ids) if r.slot is not None}
        if found.keys() != set(ids):
            return None  # It has just been removed.
        first, second = found[ids[0]], found[ids[1]]
        # Two references of a design lie alike in the standard frame, but may show either foot.
        feet = OTHER_FOOT if (first.foot or 0) * (second.foot or 0) < 0 else np.eye(3)
        between = np.linalg.inv(second.from_original) @ feet @ first.from_original
        matrix = other.matrices[theirs] @ between @ np.linalg.inv(own.matrices[mine])
        inverted = bool(own.inverted[mine] != other.inverted[theirs])
        stands_out = bool(own.stands_out[mine] and other.stands_out[theirs])
        return Way(first.id, matrix, inverted, stands_out)


def _padded(lists: Sequence[np.ndarray], filling: float) -> np.ndarray:
    table = np.full((len(lists), KEPT_DESIGNS), filling)
    for row, values in zip(table, lists, strict=True):
        row[: len(values)] = values
    return table


def _designs_of(store: Store, references: np.ndarray) -> np.ndarray:
    """Designs are merged and split, and references removed, after a profile is made."""
    held = store.searchable({})
    design_of = np.full(max(references.max(), held.ids.max(initial=0)) + 1, NO_DESIGN)
    design_of[held.ids] = held.designs
    return design_of[references]
