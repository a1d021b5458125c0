"""Rank a gallery for a mark, or for several marks of one shoe, each at one or more scales."""

from collections.abc import Sequence

import numpy as np
import torch

from treadbase.marks.mark import Mark
from treadbase.matching.alignment import Alignment
from treadbase.matching.cascade import Cascade
from treadbase.matching.gallery import FEWEST_UNRELATED, Baseline, Gallery, best
from treadbase.matching.inspection import Inspection, inspect
from treadbase.matching.matcher import Matcher
from treadbase.matching.query import renditions

# The short list is this share of the references, within these limits.
SHORT_LIST_SHARE, SHORTEST_LIST, LONGEST_LIST = 0.004, 100, 1000
OTHER_SCALE_PENALTY = 2  # times what a reference would gain at its best scale


class Ranking:
    """`scores` has, for each row of the gallery, the standard deviations above unrelated ones.

    Only the `wanted` rows are ranked. Any decoys that pad a small gallery follow its own rows.
    """

    @torch.inference_mode()
    def __init__(
        self,
        matcher: Matcher,
        gallery: Gallery,
        marks: Sequence[Mark],
        wanted: np.ndarray | None = None,
    ) -> None:
        self.matcher, self.gallery = matcher, gallery.padded(matcher)
        self._decoys = np.arange(len(gallery), len(self.gallery))
        wanted = np.append(np.arange(len(gallery)) if wanted is None else wanted, self._decoys)

        def cascades_of(mark: Mark) -> list[Cascade]:
            facts = mark.recipe.facts
            return [Cascade(matcher, self.gallery, one, facts, wanted) for one in renditions(mark)]

        self._cascades = [cascades_of(mark) for mark in marks]  # by mark, and then by scale
        self._refine(wanted)
        self.scores = self._combined()
        # By mark, and then by row.
        self._best_scales = [np.argmax([c.scores for c in own], 0) for own in self._cascades]
        self._inspections: dict[int, list[Inspection]] = {}

    def with_decoys(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """These rows and any decoys, best first.

        A filter can leave a large library too few to make a crowd. Unrelated rows then stand in.
        """
        among = np.append(np.asarray(rows, int), self._decoys)
        if len(among) < FEWEST_UNRELATED:
            among = np.union1d(among, Baseline(self.gallery).unrelated)
        return best(self.scores, among, len(among))

    @torch.inference_mode()
    def expect(self, rows: Sequence[int]) -> None:
        """Say which alignments will be asked for, so that any which were pruned share one scan."""
        for mark, cascades in enumerate(self._cascades):
            for cascade in cascades:
                cascade.ensure_scanned(
                    np.array([r for r in rows if self._cascade(mark, r) is cascade], int)
                )

    @torch.inference_mode()
    def alignment(self, mark: int, row: int) -> Alignment:
        """How a reference lies on one of the marks."""
        return self._cascade(mark, row).alignment(row)

    @torch.inference_mode()
    def inspections(self, row: int) -> list[Inspection]:
        """A close look at a reference, for each mark."""
        if row not in self._inspections:
            [stored] = self.gallery.index.read("fine", self.gallery.slots[[row]])
            cascades = [self._cascade(mark, row) for mark in range(len(self._cascades))]
            self._inspections[row] = [
                inspect(cascade.rendition, cascade.placement(row), stored) for cascade in cascades
            ]
        return self._inspections[row]

    def _refine(self, wanted: np.ndarray) -> None:
        """Each cascade aligns the references that suit it, or that the other marks suggest."""
        length = int(np.clip(SHORT_LIST_SHARE * len(wanted), SHORTEST_LIST, LONGEST_LIST))
        jointly = self._combined()
        for cascades in self._cascades:
            at_any_scale = _best_of(cascades)
            for cascade in cascades:
                # A reference that suits another scale better is left to that scale.
                promise = jointly - OTHER_SCALE_PENALTY * (at_any_scale - cascade.scores)
                cascade.refine(best(promise, wanted, length if len(cascades) == 1 else length // 2))

    def _combined(self) -> np.ndarray:
        """Summed so that, if the marks are independent, chance still has a spread of one."""
        by_mark = [_best_of(cascades) for cascades in self._cascades]
        return np.sum(by_mark, axis=0) / np.sqrt(len(by_mark))

    def _cascade(self, mark: int, row: int) -> Cascade:
        """The scale at which a mark fits a reference best."""
        return self._cascades[mark][self._best_scales[mark][row]]


def _best_of(cascades: list[Cascade]) -> np.ndarray:
    return np.max([cascade.scores for cascade in cascades], axis=0)
