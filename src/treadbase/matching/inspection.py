"""Lay a mark exactly on one reference, and measure each patch of the pair.

The search lets every patch slide to wherever it agrees best, so any herringbone agrees with any
other. Here the mark is redrawn in the reference's frame, bent only by one smooth flow, and
described afresh. Then a rib either lies on a rib or it does not.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch.nn.functional as F

from treadbase import geometry
from treadbase.matching import features
from treadbase.matching.features import by_cell, edges_by_cell, nearby
from treadbase.matching.layout import (
    CELL_PX,
    EVEN,
    PATCH_STEP,
    PATCHES,
    REFERENCE_CELLS,
    REFERENCE_PX,
    STORED_UNIT,
)
from treadbase.matching.placement import Placement
from treadbase.matching.query import Rendition

# The flow is found within a reach, from agreement over a window, and then smoothed. The other
# windows are those of a patch, of one cell's own slide, and of what is not detail. All are in
# cells, and windows are Gaussians' deviations.
FLOW_REACH, FLOW_WINDOW, FLOW_SMOOTHING = 2, 3.5, 3.0
PATCH_WINDOW, NUDGE_WINDOW, DETAIL_WINDOW = 2.5, 1.5, 2.0
SLIDE_COST = 0.04  # of agreement, for each squared cell: of two equal fits, the nearer wins
VOTE_POWER, TRUST_POWER = 4, 3  # High powers make soft maxima, which fall between whole cells.
# For coherence: the blur that removes a sensor's grain, and the length of a clean edge, in cells.
GRAIN_PX, EDGE_WINDOW, COHERENCE_WINDOW = 1.1, 0.6, 2.0


class Measures(NamedTuple):
    """Each is a (row, column) map of means over a patch. The verdict reads them in this order."""

    # How well the two agree.
    exact: np.ndarray
    in_detail: np.ndarray  # in position, and not only in kind
    gain_from_nudging: np.ndarray  # if each cell could move alone
    in_tone: np.ndarray  # in which parts are dark
    at_best_slide: np.ndarray
    in_kind: np.ndarray  # wherever it is placed
    # How much there is to disagree with.
    reference_energy: np.ndarray
    mark_strength: np.ndarray
    mark_energy: np.ndarray  # once its cells are levelled
    mark_plainness: np.ndarray  # the part of that which is not detail
    coherence: np.ndarray
    covered: np.ndarray


@dataclass(frozen=True)
class Inspection:
    """What the verdict is told of one mark on one reference."""

    measures: np.ndarray  # (patch row, patch column, measure)
    covered: np.ndarray  # (patch row, patch column): the share on which the mark lies


@dataclass(frozen=True)
class _Redrawn:
    """A mark in a reference's frame."""

    picture: np.ndarray
    covered: np.ndarray  # (row, column), by cell
    strength: np.ndarray  # (row, column): the length of each cell's features before levelling
    cells: np.ndarray  # (row, column, channel)


def inspect(rendition: Rendition, placement: Placement, stored: np.ndarray) -> Inspection:
    """`stored` is the reference's fine features, as the index holds them."""
    reference = stored.transpose(0, 2, 1).astype(np.float32) / STORED_UNIT
    sliding = _agreements(_laid_flat(placement), reference, FLOW_REACH)
    mark = _redrawn(rendition, placement, _flow(sliding))

    covered = nearby(mark.covered, PATCH_WINDOW) + 1e-3

    def mean(values: np.ndarray) -> np.ndarray:
        return nearby(values, PATCH_WINDOW) / covered

    products = mark.cells * reference
    exact = mean(products.sum(2))
    nudged = mean(nearby(_agreements(mark.cells, reference, 1), NUDGE_WINDOW).max(2))
    mark_detail, reference_detail = _detail(mark.cells), _detail(reference)
    mark_energy = np.square(mark.cells).sum(2)
    measures = Measures(
        exact=exact,
        in_detail=mean((mark_detail * reference_detail).sum(2)),
        gain_from_nudging=nudged - exact,
        in_tone=mean(products[..., EVEN:].sum(2)),
        at_best_slide=nearby(sliding, PATCH_WINDOW).max(2) / covered,
        in_kind=mean(sliding.mean(2)),
        reference_energy=mean(np.square(reference).sum(2) * mark.covered),
        mark_strength=mean(mark.strength),
        mark_energy=mean(mark_energy),
        mark_plainness=mean(mark_energy - np.square(mark_detail).sum(2)),
        coherence=_coherence(mark),
        covered=covered,
    )
    return Inspection(_by_patch(np.dstack(measures)), _by_patch(nearby(mark.covered, 1)))


def _laid_flat(placement: Placement) -> np.ndarray:
    """The cells that the search already has, in the reference's frame and tone."""
    posed = placement.posed
    to_posed = posed.from_rendition @ placement.reference_to_rendition
    cells = features.warped(posed.fine().float(), to_posed, REFERENCE_CELLS).cpu().numpy()
    cells[..., EVEN:] *= -1 if placement.inverted else 1
    return cells * posed.zoom


def _redrawn(rendition: Rendition, placement: Placement, flow: np.ndarray) -> _Redrawn:
    """`flow` is (row, column, 2): how far, in x and y, each pixel looks from its own place."""
    to_rendition = placement.reference_to_rendition @ geometry.resizing(
        REFERENCE_PX, REFERENCE_CELLS
    )
    places = np.indices(REFERENCE_PX, np.float32)[::-1].transpose(1, 2, 0) + flow
    sources = cv2.transform(places, to_rendition[:2])
    picture = cv2.remap(
        rendition.evened, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    usable = cv2.remap(rendition.usable.astype(np.float32), sources, None, cv2.INTER_LINEAR)
    covered = by_cell(usable)
    toned = 1 - picture if placement.inverted else picture

    # The backbone is most of the cost, so it sees only the rows on which the mark lies.
    rows = np.flatnonzero(covered.any(1))
    top, bottom = (rows[0], rows[-1] + 1) if rows.size else (0, 1)
    raw = features.fine_cells(toned[top * CELL_PX : bottom * CELL_PX], covered[top:bottom])
    cells = raw @ placement.posed.projections.fine[0]  # It is already the right way up.
    cells = F.pad(cells, (0, 0, 0, 0, top, len(covered) - bottom))
    strength = cells.norm(dim=-1).cpu().numpy()
    return _Redrawn(picture, covered, strength, features.levelled(cells).cpu().numpy())


def _agreements(mark: np.ndarray, reference: np.ndarray, reach: int) -> np.ndarray:
    """(row, column, slide): each cell's product with the mark's cells within `reach` of it."""
    padded = np.pad(mark, ((reach, reach), (reach, reach), (0, 0)))
    (rows, columns), slides = REFERENCE_CELLS, np.ndindex(2 * reach + 1, 2 * reach + 1)
    return np.dstack(
        [np.vecdot(padded[y : y + rows, x : x + columns], reference) for y, x in slides]
    )


def _flow(sliding: np.ndarray) -> np.ndarray:
    """A smooth flow in pixels, which follows the slides of the parts that agree well."""
    agreement = nearby(sliding, FLOW_WINDOW)
    span = np.arange(-FLOW_REACH, FLOW_REACH + 1, dtype=np.float32)
    slides = np.dstack(np.meshgrid(span, span)).reshape(-1, 2)
    best = np.maximum(agreement.max(2, keepdims=True), 1e-3)
    merit = agreement * (1 - SLIDE_COST * np.square(slides).sum(1)) / best
    votes = np.maximum(merit, 0) ** VOTE_POWER  # (row, column, slide)
    chosen = votes @ slides / (votes.sum(2, keepdims=True) + 1e-9)
    trust = best**TRUST_POWER
    total = nearby(trust, FLOW_SMOOTHING)[..., None] + 1e-6
    return cv2.resize(CELL_PX * nearby(chosen * trust, FLOW_SMOOTHING) / total, REFERENCE_PX[::-1])


def _coherence(mark: _Redrawn) -> np.ndarray:
    """Near 1 where the mark's edges are clean lines, and near 0 where it is only speckle."""
    doubled, energy = edges_by_cell(cv2.GaussianBlur(mark.picture, (0, 0), GRAIN_PX))
    directed = np.linalg.norm(nearby(doubled, EDGE_WINDOW), axis=2)
    total = nearby(energy * mark.covered, COHERENCE_WINDOW) + 1e-6
    return nearby(directed * mark.covered, COHERENCE_WINDOW) / total


def _detail(cells: np.ndarray) -> np.ndarray:
    return cells - cv2.GaussianBlur(cells, (0, 0), DETAIL_WINDOW)


def _by_patch(cells: np.ndarray) -> np.ndarray:
    """The value at each patch's middle."""
    rows, columns = (
        np.minimum(np.arange(count) * PATCH_STEP + PATCH_STEP // 2, side - 1)
        for count, side in zip(PATCHES, REFERENCE_CELLS, strict=True)
    )
    return cells[np.ix_(rows, columns)]
