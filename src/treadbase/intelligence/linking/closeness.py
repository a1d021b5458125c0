"""How closely two marks agree where they overlap, in what is peculiar to them.

Any two herringbones agree in kind. So the mark is redrawn on the other and described afresh, each
loses what is the same from cell to cell, and each is whitened by its own covariance. What is left
is the layout.

Two clear marks can contradict each other too, where their edges run across one another.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from scipy import ndimage

from treadbase import geometry
from treadbase.formats.images import blur
from treadbase.intelligence.linking.profile import Profile
from treadbase.matching import features
from treadbase.matching.features import Projections, by_cell, nearby
from treadbase.matching.layout import CELL_PX, EVEN, REFERENCE_CELLS, REFERENCE_PX
from treadbase.matching.query import Rendition

TEXTURE_CELLS = 2.0  # the deviation of the Gaussian within which a pattern counts as the same
WHITENING_FLOOR = 0.5  # of the mean variance, so that channels of mere noise are not raised
# Neighbouring cells are alike, so evidence grows more slowly than the overlap's root.
OVERLAP_POWER, TYPICAL_OVERLAP_CELLS = 0.25, 500
FEWEST_CELLS, MARGIN_CELLS = 8, 2
# The blur that removes a sensor's grain, the length of an edge, and the size of a part of a sole.
GRAIN_PX, EDGE_CELLS, PART_CELLS = 1.1, 0.8, 3.0
BARE, RIM_CELLS = 0.1, 3  # of the typical strength of edges; and how far an outline reaches in
LEAST_TEXTURE = 0.17  # No real pair has much less, so the odds were not fitted for it.


@dataclass(frozen=True)
class Closeness:
    """Of one aligned pair."""

    layout: float  # the correlation of what is peculiar to each, weighed by the overlap
    texture: float  # the share of the two that is the same from cell to cell, and so proves little
    contradiction: float  # how plainly their edges cross, in the part where they most do


@torch.inference_mode()
def closeness(
    projections: Projections,
    mark: Rendition,
    to_other: np.ndarray,
    inverted: bool,
    other: Profile,
) -> Closeness | None:
    """`to_other` leads from the mark's picture to the other's. None if they hardly overlap."""
    covered = by_cell(geometry.warp(mark.usable, to_other, REFERENCE_PX))
    other_covered = by_cell(other.usable)
    both = covered * other_covered
    shared = np.argwhere(both > 0.1)
    if len(shared) < FEWEST_CELLS:
        return None
    top, left = np.maximum(shared.min(0) - MARGIN_CELLS, 0)
    bottom, right = np.minimum(shared.max(0) + 1 + MARGIN_CELLS, REFERENCE_CELLS)
    box = np.s_[top:bottom, left:right]

    redrawn = cv2.warpAffine(
        1 - mark.evened if inverted else mark.evened,
        (geometry.translation(-left * CELL_PX, -top * CELL_PX) @ to_other)[:2],
        (int(right - left) * CELL_PX, int(bottom - top) * CELL_PX),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )
    raw = features.fine_cells(redrawn, covered[box])
    cells = features.levelled(raw @ projections.fine[0]).cpu().numpy()
    # (row, column, channel). Each is already weighted by its own cover, and gains the other's.
    own = cells * other_covered[box][..., None]
    others = other.description.fine.transpose(0, 2, 1)[box] * covered[box][..., None]

    overlap = both[box]
    own_detail, others_detail = _detail(own, overlap), _detail(others, overlap)
    laid = geometry.warp(_evened(mark.picture, mark.usable), to_other, REFERENCE_PX)
    edges, other_edges = _Edges.of(laid), _Edges.of(_evened(other.picture, other.usable))
    # The search chose the tone that suits the odd channels, so those agree even for strangers.
    products = (_whitened(own_detail) * _whitened(others_detail))[:, :EVEN].sum(1)
    is_bare = (np.minimum(edges.strength, other_edges.strength) < BARE) & (both > 0.5)
    # Any two soles agree where they end, at bare ground or at outlines that were drawn alike.
    is_outline = _around(is_bare) | (_around(covered < 0.5) & _around(other_covered < 0.5))
    correlation = products[~is_outline[box].ravel()].sum()
    weight = (overlap.sum() / TYPICAL_OVERLAP_CELLS) ** OVERLAP_POWER

    detail_share = (_share(own_detail, own) + _share(others_detail, others)) / 2
    crossing = np.maximum(-np.vecdot(edges.direction, other_edges.direction), 0)
    contradiction = nearby(crossing * both, PART_CELLS).max()
    texture = max(1 - detail_share, LEAST_TEXTURE)
    return Closeness(float(correlation * weight), texture, float(contradiction))


@dataclass(frozen=True)
class _Edges:
    """By cell."""

    direction: np.ndarray  # (row, column, 2), with its angle doubled, as long as it is clean
    strength: np.ndarray  # as a share of what is typical

    @classmethod
    def of(cls, evened: np.ndarray) -> "_Edges":
        doubled, energy = (nearby(part, EDGE_CELLS) for part in features.edges_by_cell(evened))
        typical = energy.sum() / (np.sum(energy > 1e-6) + 1e-6) + 1e-9
        quietened = energy + features.QUIET_SHARE * typical
        return cls(doubled / quietened[..., None], energy / typical)


def _around(cells: np.ndarray) -> np.ndarray:
    return ndimage.binary_dilation(cells, iterations=RIM_CELLS)


def _evened(picture: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Around zero, which it is wherever it is not usable."""
    return blur((features.even_out(picture, usable) - 0.5) * usable, GRAIN_PX)


def _detail(cells: np.ndarray, cover: np.ndarray) -> np.ndarray:
    share = cover / (nearby(cover, TEXTURE_CELLS) + 1e-3)
    return cells - nearby(cells, TEXTURE_CELLS) * share[..., None]


def _whitened(cells: np.ndarray) -> np.ndarray:
    """(cell, channel), of unit length in all."""
    flat = cells.reshape(-1, cells.shape[2])
    variances, axes = np.linalg.eigh(flat.T @ flat)
    gains = (variances / (variances.mean() + 1e-9) + WHITENING_FLOOR) ** -0.5
    white = flat @ ((axes * gains) @ axes.T)
    return white / (np.linalg.norm(white) + 1e-9)


def _share(part: np.ndarray, whole: np.ndarray) -> float:
    return float(np.square(part).sum() / (np.square(whole).sum() + 1e-9))
