"""One mark, at one scale, through the cascade of passes over a gallery."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from treadbase import geometry
from treadbase.marks.recipe import Facts
from treadbase.matching import fine, second_look
from treadbase.matching.alignment import Alignment
from treadbase.matching.coarse import KEPT_POSES, PEAK, CoarseScan
from treadbase.matching.gallery import Baseline, Gallery, best
from treadbase.matching.layout import CELLS_TO_STANDARD
from treadbase.matching.matcher import Matcher
from treadbase.matching.placement import Placement
from treadbase.matching.poses import ZOOMS, Poses
from treadbase.matching.query import Rendition
from treadbase.matching.second_look import DEEP_WEIGHT, SAMENESS_WEIGHT
from treadbase.matching.sketch import SketchScan
from treadbase.matching.texture import TextureScan
from treadbase.networks.runtime import has_fast_bytes

WORTH_PRUNING = 1.5  # times as many as would be kept. Dropping fewer is not worth the risk.


@dataclass(frozen=True)
class Sieve:
    """How many references go on from a pass."""

    fewest: int
    share: float  # of the library

    def keeps(self, library: int, upright: bool) -> int:
        """An upright mark has a sixth of the poses, so the next pass can afford more."""
        return max(self.fewest, int(self.share * library)) * (3 if upright else 1)


AFTER_TEXTURE, AFTER_SKETCH = Sieve(2000, 0.3), Sieve(400, 0.02)
AFTER_USUAL_SIZE = Sieve(100, 0.004)  # Only so many are tried at the other sizes too.
# The head of the short list, whose second and third poses are aligned too.
CAREFUL_SHARE, MOST_CAREFUL = 0.25, 60
RIGID_SHARE = 0.4  # of a fitted score: sliding patches alone would forget the layout
LOOKED_AT_AGAIN = 30
TEXTURE_WEIGHT = 0.5  # beside 1 for the layout, each in standard deviations


@dataclass(frozen=True)
class _Fit:
    """A reference's best placement, once its patches have slid."""

    peak: np.void  # a `PEAK`
    inverted: bool
    agreement: np.ndarray  # (patch row, patch column)
    correction: np.ndarray  # 3 x 3, in cells


class Cascade:
    """Making one scans the `wanted` rows, and `refine` finishes it.

    `scores` joins each row's `texture` with its `layout`, which is the opinion of the last pass
    that saw it. All passes speak in standard deviations above unrelated references, so their
    scores can be ranked together. A row that was dropped can thus come before one that was kept
    and then did badly, but not near the top.
    """

    def __init__(
        self,
        matcher: Matcher,
        gallery: Gallery,
        rendition: Rendition,
        facts: Facts,
        wanted: np.ndarray,
    ) -> None:
        self.gallery, self.rendition, self.facts = gallery, rendition, facts
        self.poses = Poses(matcher.projections, matcher.steering, rendition, facts.upright)
        self.baseline = Baseline(gallery)
        self.layout = np.zeros(len(gallery))
        self._peaks = np.zeros((len(gallery), KEPT_POSES), PEAK)
        self._scanned = np.zeros(len(gallery), bool)
        self._fits: dict[int, _Fit] = {}

        def sifted(rows: np.ndarray, sieve: Sieve) -> np.ndarray:
            kept = sieve.keeps(len(wanted), facts.upright)
            return best(self.scores, rows, kept) if len(rows) > WORTH_PRUNING * kept else rows

        self._by_view = self._texture_by_view(matcher, wanted)
        self.texture = self.baseline.standardised(self._by_view.max(1))
        rows = sifted(wanted, AFTER_TEXTURE)
        self._sketch_scores = self._sketched(rows)
        self.layout = self._sketch_scores.copy()
        rows = sifted(rows, AFTER_SKETCH)
        self._scan(rows, ZOOMS[:1])
        self._scan(sifted(rows, AFTER_USUAL_SIZE), ZOOMS[1:])

    @property
    def scores(self) -> np.ndarray:
        return self.baseline.standardised(self.layout + TEXTURE_WEIGHT * self.texture)

    def refine(self, short_list: np.ndarray) -> None:
        """Replace the scans' scores by close ones. `short_list` is best first."""
        self.ensure_scanned(short_list)
        self._fit(short_list)
        self._take_texture_as_fitted(short_list)
        self._look_again(best(self.scores, short_list, LOOKED_AT_AGAIN))

    def ensure_scanned(self, rows: np.ndarray) -> None:
        """Find the poses of rows that the first pass dropped, but another cascade has favoured."""
        if (missing := rows[~self._scanned[rows]]).size:
            self._peaks[missing] = self._peaks_of(missing, ZOOMS)
            self._scanned[missing] = True

    def placement(self, row: int) -> Placement:
        """How the mark lies on a reference."""
        self.ensure_scanned(np.array([row]))
        peak, sliding, inverted = self._peaks[row, 0], np.eye(3), bool(self.facts.inverted)
        if fit := self._fits.get(row):
            peak, sliding, inverted = fit.peak, fit.correction, fit.inverted
        posed = self.poses.all[peak["pose"]]
        to_posed = geometry.translation(*-peak["shift"][::-1]) @ sliding
        return Placement(posed, np.linalg.inv(posed.from_rendition) @ to_posed, inverted)

    def alignment(self, row: int) -> Alignment:
        """The same, in the frames that callers know."""
        placement, fit = self.placement(row), self._fits.get(row)
        cells_to_prepared = (
            np.linalg.inv(self.rendition.from_prepared) @ placement.reference_to_rendition
        )
        matrix = cells_to_prepared @ np.linalg.inv(CELLS_TO_STANDARD)
        return Alignment(matrix, placement.inverted, fit.agreement if fit else None)

    def _texture_by_view(self, matcher: Matcher, rows: np.ndarray) -> np.ndarray:
        views = [matcher.texture.of_mark(windows) for windows in self.poses.windows]
        unrelated = self.gallery.index.read("texture", self.gallery.slots[self.baseline.unrelated])
        rows, scores = self._with_unrelated(rows), np.zeros((len(self.gallery), len(views)))
        scores[rows] = self.gallery.scan(TextureScan(views, unrelated), rows)
        return scores

    def _take_texture_as_fitted(self, short_list: np.ndarray) -> None:
        """Among several views one may suit by chance, so take that in which the layout fits."""
        rows, as_fitted = self._with_unrelated(short_list), np.zeros(len(self.gallery))
        views = [self.poses.nearest_view(self._fits[row].peak["pose"]) for row in rows.tolist()]
        as_fitted[rows] = self._by_view[rows, views]
        self.texture[rows] = self.baseline.standardised(as_fitted)[rows]

    def _sketched(self, rows: np.ndarray) -> np.ndarray:
        """The other rows are taken to be as usual."""
        rows, scores = self._with_unrelated(rows), np.full(len(self.gallery), np.nan)
        for members, poses in self._by_foot(rows, self.poses.rough):
            sketches = [self.poses.all[number].sketch() for number in poses]
            scan = SketchScan(sketches, in_bytes=has_fast_bytes())
            scores[members] = self.gallery.scan(scan, members)
        return np.nan_to_num(self.baseline.standardised(scores))

    def _scan(self, rows: np.ndarray, zooms: Sequence[float]) -> None:
        """Try these sizes too, and keep each row's best peaks so far."""
        rows = self._with_unrelated(rows)
        peaks = np.concatenate([self._peaks[rows], self._peaks_of(rows, zooms)], 1)
        highest = np.argsort(-peaks["score"], kind="stable")[:, :KEPT_POSES]
        self._peaks[rows], self._scanned[rows] = np.take_along_axis(peaks, highest, 1), True
        self.layout[self._scanned] = self._rigid_scores()[self._scanned]

    def _peaks_of(self, rows: np.ndarray, zooms: Sequence[float]) -> np.ndarray:
        tried = [n for n, posed in enumerate(self.poses.all) if posed.zoom in zooms]
        peaks = np.zeros_like(self._peaks)
        for members, poses in self._by_foot(rows, tried):
            scan = CoarseScan([self.poses.all[number].coarse for number in poses])
            found = self.gallery.scan(scan, members)
            found["pose"] = np.array(poses)[found["pose"]]
            peaks[members] = found
        return peaks[rows]

    def _by_foot(
        self, rows: np.ndarray, poses: list[int]
    ) -> Iterator[tuple[np.ndarray, list[int]]]:
        """Rows, and the poses to try on them. Where both feet are known, one mirroring will do."""
        same_foot = self.gallery.feet[rows] * self.facts.apparent_foot
        for relation, mirrorings in (0, {False, True}), (1, {False}), (-1, {True}):
            if (members := rows[same_foot == relation]).size:
                yield members, [n for n in poses if self.poses.all[n].mirrored in mirrorings]

    def _fit(self, short_list: np.ndarray) -> None:
        careful = short_list[: min(int(len(short_list) * CAREFUL_SHARE), MOST_CAREFUL)]
        members = self._with_unrelated(short_list)
        # Every member at its best peak, and then each careful one at its others.
        rows = np.concatenate([members, np.repeat(careful, KEPT_POSES - 1)])
        peaks = np.concatenate([self._peaks[members, 0], self._peaks[careful, 1:].ravel()])
        slots = self.gallery.slots[rows]
        posed = cache(lambda number: self.poses.all[number].fine())
        fits = fine.fit_placements(
            lambda some: self.gallery.index.read("fine", slots[some]),
            [posed(number) for number in peaks["pose"].tolist()],
            peaks["shift"],
            self.facts.inverted,
        )
        scores = np.zeros(len(self.gallery))
        for number in np.argsort(fits.score, kind="stable").tolist():  # A row's best comes last.
            row = int(rows[number])
            scores[row], inverted = fits.score[number], bool(fits.inverted[number])
            self._fits[row] = _Fit(
                peaks[number], inverted, fits.agreement[number], fits.correction[number]
            )
        sliding = self.baseline.standardised(scores)
        fitted = RIGID_SHARE * self._rigid_scores() + (1 - RIGID_SHARE) * sliding
        self.layout[members] = fitted[members]

    def _look_again(self, leaders: np.ndarray) -> None:
        rows = self._with_unrelated(leaders)
        placements = [self.placement(row) for row in rows.tolist()]
        deep, sameness = np.zeros((2, len(self.gallery)))
        index, slots = self.gallery.index, self.gallery.slots[rows]
        deep[rows] = second_look.deep_agreements(index.read("deep", slots), placements)
        sameness[rows] = second_look.sameness(index.read("fine", slots), placements)
        deep, sameness = (self.baseline.standardised(measure)[rows] for measure in (deep, sameness))
        self.layout[rows] += DEEP_WEIGHT * deep + SAMENESS_WEIGHT * sameness

    def _rigid_scores(self) -> np.ndarray:
        """Among many poses some fit by chance. The sketch has deep cells, so others fool it."""
        return (self.baseline.standardised(self._peaks["score"][:, 0]) + self._sketch_scores) / 2

    def _with_unrelated(self, rows: np.ndarray) -> np.ndarray:
        return np.union1d(rows, self.baseline.unrelated)
