"""Two more opinions on each of the best references, once the mark has been aligned with it.

The first is the agreement of deep cells, whose mistakes differ from those of fine ones. The second
is how much the reference resembles itself a little further on, under the mark. A tread that is
the same everywhere agrees with any stain of about its grain, so it must agree more to count.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from treadbase import geometry
from treadbase.matching import features
from treadbase.matching.fine import PATCH_SIGMA, SCORE_NORM
from treadbase.matching.layout import DEEP_SHAPE, EVEN, REFERENCE_CELLS, STORED_UNIT
from treadbase.matching.placement import Placement

# Beside 1 for the layout so far, each in standard deviations. They were chosen on 150 real marks
# and a fragment of each.
DEEP_WEIGHT, SAMENESS_WEIGHT = 0.25, -0.35
SAMENESS_CELLS = 2  # how far further on: 9 mm, which is beyond the cells' own overlap
DEEP_CELLS = DEEP_SHAPE[:2]


def deep_agreements(stored: np.ndarray, placements: Sequence[Placement]) -> list[float]:
    """Scored as `fine` does, but with no sliding. `stored` has each reference's deep cells."""
    deep_to_fine = geometry.resizing(DEEP_CELLS, REFERENCE_CELLS)

    def agreement(reference: np.ndarray, placement: Placement) -> float:
        mark, frame = placement.posed.deep, placement.posed.turn.frame
        to_mark = geometry.resizing(frame.covered.shape, mark.shape) @ _to_turn(placement)
        laid = features.warped(mark, to_mark @ deep_to_fine, DEEP_CELLS).cpu().numpy()
        laid[..., EVEN:] *= -1 if placement.inverted else 1
        cells = np.vecdot(laid, reference.astype(np.float32)) / STORED_UNIT
        patches = cv2.GaussianBlur(cells, (0, 0), PATCH_SIGMA / 2, borderType=cv2.BORDER_CONSTANT)
        return float(np.linalg.norm(np.maximum(patches, 0).ravel(), SCORE_NORM))

    return [*map(agreement, stored, placements)]


def sameness(stored: np.ndarray, placements: Sequence[Placement]) -> list[float]:
    """The correlation of each reference's fine cells with those further on, under the mark."""

    def correlation(reference: np.ndarray, placement: Placement) -> float:
        from_turn = np.linalg.inv(_to_turn(placement))
        covered = geometry.warp(placement.posed.turn.frame.covered, from_turn, REFERENCE_CELLS)
        cells, step = reference.astype(np.float32), SAMENESS_CELLS  # (row, channel, column)
        down = _weighted_sum(cells[step:], cells[:-step], covered[step:])
        across = _weighted_sum(cells[..., step:], cells[..., :-step], covered[:, step:])
        return (down + across) / (2 * _weighted_sum(cells, cells, covered) + 1e-6)

    return [*map(correlation, stored, placements)]


def _to_turn(placement: Placement) -> np.ndarray:
    """From the reference's fine cells to those of the mark's turn."""
    return placement.posed.turn.frame.from_rendition @ placement.reference_to_rendition


def _weighted_sum(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> float:
    """Of the products of two (row, channel, column) maps, under a (row, column) weight."""
    return float(np.sum(np.einsum("rkc,rkc->rc", first, second) * weight))
