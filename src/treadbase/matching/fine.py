"""Score a placed mark closely, letting each patch slide a little.

A sole stretches, bends and comes in sizes, so no rigid placement fits all of it. For each patch
and each slide, the products of the mark's cells with the reference's are pooled under a Gaussian,
as in the cost volume of optical flow. Each patch keeps its best slide.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F

from treadbase import geometry
from treadbase.matching.layout import COLUMNS, EVEN, PATCH_STEP, PATCHES, STORED_UNIT
from treadbase.networks.runtime import device

REACH = 3  # cells that a patch may slide each way: 1.3 cm
SLIDES = 2 * REACH + 1  # along each axis
PATCH_SIGMA = 3.0  # cells
# A score is this norm of its patches' agreements. Above 1, clear parts outweigh clutter.
SCORE_NORM = 1.5
PLACEMENTS_AT_ONCE = 16
PADDED_COLUMNS = 32  # whole vector registers

# For `_corrections`. A patch's say is its agreement to this power, so that only good ones count.
TRUST_POWER = 3
BARELY_SEEN = 0.005  # of a window
# For each squared cell slid, over the mark's cells. A small mark has no cause to stretch far, and
# its patches would drift along a rib.
SLIDE_COST = 6.0
SHEAR_RIDGE = 8.0  # in squared cells; it keeps a small mark from being sheared on little evidence
REWEIGHTINGS = 4


@dataclass(frozen=True)
class Fits:
    """One entry for each placement."""

    score: np.ndarray
    inverted: np.ndarray  # whether the opposite tone fits better
    agreement: np.ndarray  # (placement, patch row, patch column)
    correction: np.ndarray  # (placement, 3, 3): where a reference's cell found its match


def fit_placements(
    references: Callable[[slice], np.ndarray],
    marks: list[torch.Tensor],
    shifts: np.ndarray,
    inverted: bool | None = None,
) -> Fits:
    """Fit each of `marks`, whose first cell lies at its (row, column) shift on its reference.

    `references` reads the stored fine features of some placements. `inverted` fixes the tone.
    """
    lengths = cache(lambda mark: mark.float().norm(dim=-1))
    parts = []
    for some, volumes in _volumes_by_tone(references, marks, shifts):
        agreement = volumes.amax(-1)
        score = _score(agreement)
        tone = score.argmax(0) if inverted is None else torch.full_like(score[0], inverted).long()
        chosen = tone, torch.arange(len(tone), device=device())
        seen = torch.stack([*map(_share_seen, map(lengths, marks[some]), shifts[some])])
        costs = seen.new_tensor([SLIDE_COST / lengths(mark).numel() for mark in marks[some]])
        slid = _slid(volumes[chosen], seen, costs)
        parts.append((score[chosen], tone > 0, agreement[chosen], *slid))
    scores, tones, agreements, *slides = (
        torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True)
    )
    by_patch = (maps.reshape(len(marks), -1) for maps in slides)
    return Fits(scores, tones, agreements, _corrections(*by_patch))


def unshifted_scores(references: np.ndarray, mark: torch.Tensor) -> np.ndarray:
    """Only the scores, of a mark that lies on each of the references, in its own tone."""
    marks, shifts = [mark] * len(references), np.zeros((len(references), 2), int)
    groups = _volumes_by_tone(references.__getitem__, marks, shifts)
    return torch.cat([_score(same.amax(-1)) for _, (same, _) in groups]).cpu().numpy()


def _volumes_by_tone(
    references: Callable[[slice], np.ndarray], marks: list[torch.Tensor], shifts: np.ndarray
) -> Iterator[tuple[slice, torch.Tensor]]:
    """A few placements at a time, with (tone, placement, patch row, patch column, slide)."""
    # Many placements share a pose, and so the very same tensor.
    evens = cache(lambda mark: _with_rows_below(mark[..., :EVEN]))
    odds = cache(lambda mark: _with_rows_below(mark[..., EVEN:]))
    for start in range(0, len(marks), PLACEMENTS_AT_ONCE):
        some = slice(start, start + PLACEMENTS_AT_ONCE)
        stored = torch.from_numpy(references(some)).to(device())
        stored = F.pad(stored, (0, PADDED_COLUMNS - COLUMNS))
        even = _volume(stored[:, :, :EVEN], [*map(evens, marks[some])], shifts[some])
        odd = _volume(stored[:, :, EVEN:], [*map(odds, marks[some])], shifts[some])
        yield some, torch.stack([even + odd, even - odd])


def _score(agreement: torch.Tensor) -> torch.Tensor:
    """Of (..., patch row, patch column)."""
    return agreement.clamp(min=0).norm(SCORE_NORM, (-2, -1))


def _slid(
    volume: torch.Tensor, seen: torch.Tensor, costs: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each patch's agreement and slide, where it agrees best for the amount of mark that it sees.

    By agreement alone, patches would slide inwards to see more, and so swell a small mark.
    """
    steps = torch.arange(-REACH, REACH + 1, device=volume.device) ** 2
    nearness = (1 - costs[:, None, None, None] * (steps[:, None] + steps).flatten()).clamp(min=0)
    slide = (nearness * volume / (seen + BARELY_SEEN)).argmax(-1, keepdim=True)
    unslid = seen[..., SLIDES**2 // 2, None]
    agreement = volume.gather(-1, slide) * unslid / (seen.gather(-1, slide) + BARELY_SEEN)
    return agreement[..., 0], slide[..., 0]


def _share_seen(cover: torch.Tensor, shift: np.ndarray) -> torch.Tensor:
    """(patch row, patch column, slide): how much of each patch's window a mark's cover fills."""

    def windows(axis: int) -> torch.Tensor:
        """(patch x slide, the mark's cell)"""
        looking_at = _centres(PATCHES[axis])[:, None] + torch.arange(-REACH, REACH + 1)
        return _gaussian(looking_at.flatten(), torch.arange(cover.shape[axis]) + int(shift[axis]))

    seen = windows(0) @ cover @ windows(1).T
    return seen.view(PATCHES[0], SLIDES, PATCHES[1], SLIDES).transpose(1, 2).flatten(2)


def _corrections(agreement: np.ndarray, slide: np.ndarray) -> np.ndarray:
    """(placement, 3, 3): the affine map, in cells, that best explains how agreeing patches slid.

    It is least squares, reweighted a few times so that patches which went their own way drop out.
    Both arguments are (placement, patch), and a slide is its row x SLIDES + its column.
    """
    centres = np.indices(PATCHES)[::-1].reshape(2, -1).T * PATCH_STEP + (PATCH_STEP - 1) / 2
    down, across = np.divmod(slide, SLIDES)
    moves = np.dstack([across, down]) - float(REACH)  # (placement, patch, 2)
    trust = np.maximum(agreement.astype(float), 1e-6) ** TRUST_POWER
    middles = trust @ centres / trust.sum(1, keepdims=True)  # (placement, 2)
    terms = np.dstack([centres - middles[:, None], np.ones(trust.shape)])  # (placement, patch, 3)
    weight = trust
    for _ in range(REWEIGHTINGS):
        weighted = terms * (weight / weight.sum(1, keepdims=True))[..., None]
        normal = weighted.mT @ terms + np.diag([SHEAR_RIDGE, SHEAR_RIDGE, 0])
        solution = np.linalg.solve(normal, weighted.mT @ moves)  # (placement, 3, 2)
        missed = terms @ solution - moves
        weight = trust / (1 + np.vecdot(missed, missed))
    to_move = np.pad(solution.mT, ((0, 0), (0, 1), (0, 0)))
    return np.eye(3) + to_move @ np.stack([geometry.translation(*-middle) for middle in middles])


def _with_rows_below(mark: torch.Tensor) -> torch.Tensor:
    """(row, column, PATCH_STEP x channel), so that one product sums a patch's rows.

    It gains `PATCH_STEP - 1` rows at the top, whose lower rows reach into the mark.
    """
    padded = F.pad(mark, (0, 0, 0, 0, PATCH_STEP - 1, PATCH_STEP - 1))
    rows = len(mark) + PATCH_STEP - 1
    return torch.cat([padded[below : below + rows] for below in range(PATCH_STEP)], 2)


def _products(reference: torch.Tensor, mark: torch.Tensor, shift: np.ndarray) -> torch.Tensor:
    """(patch row, row slide, column slide, column): the products of cells, summed down a patch.

    `reference` is (row, channel, column), and `mark` is from `_with_rows_below`.
    """
    products = torch.zeros(PATCHES[0], SLIDES, SLIDES, COLUMNS, device=mark.device)
    # Where the mark's first cell lies in the reference's frame, with room to slide all round it.
    top, left = (shift + REACH - np.array([PATCH_STEP - 1, 0])).tolist()
    first = max(0, (top - SLIDES) // PATCH_STEP + 1)
    last = min(PATCHES[0], (top + len(mark) - 1) // PATCH_STEP + 1)
    if first >= last or not -mark.shape[1] < left < COLUMNS + 2 * REACH:
        return products
    # Only the patch rows that it reaches are worked out. Negative padding cuts off what overhangs.
    above, below = top - first * PATCH_STEP, (last - 1) * PATCH_STEP + SLIDES - top - len(mark)
    framed = F.pad(mark, (0, 0, left, COLUMNS + 2 * REACH - left - mark.shape[1], above, below))
    # (patch row, row slide x column, PATCH_STEP x channel)
    mark_bands = framed.unfold(0, SLIDES, PATCH_STEP).permute(0, 3, 1, 2).flatten(1, 2)
    # (patch row, PATCH_STEP x channel, column)
    reference_bands = reference[first * PATCH_STEP : last * PATCH_STEP].to(mark)
    reference_bands = reference_bands.reshape(last - first, -1, PADDED_COLUMNS)

    # Every column against every column is more work than needed, but far faster as one product.
    pairs = torch.bmm(mark_bands, reference_bands).unflatten(1, (SLIDES, -1))[..., :COLUMNS]
    products[first:last] = pairs.unfold(2, COLUMNS, 1).diagonal(dim1=3, dim2=4)
    return products


def _volume(
    references: torch.Tensor, marks: list[torch.Tensor], shifts: np.ndarray
) -> torch.Tensor:
    """(placement, patch row, patch column, slide): each patch's mean agreement at each slide."""
    products = torch.stack([*map(_products, references, marks, shifts)])
    down, across = _patch_windows()
    pooled = down @ (products @ across).flatten(2)
    return pooled.unflatten(2, (SLIDES * SLIDES, PATCHES[1])).transpose(2, 3)


@cache
def _patch_windows() -> tuple[torch.Tensor, torch.Tensor]:
    """The Gaussian pooling: (patch row, patch row) down, and (column, patch column) across."""
    rows, columns = map(_centres, PATCHES)
    return _gaussian(rows, rows) / STORED_UNIT, _gaussian(torch.arange(COLUMNS), columns)


def _centres(patches: int) -> torch.Tensor:
    return torch.arange(patches) * PATCH_STEP + (PATCH_STEP - 1) / 2


def _gaussian(places: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """(place, centre), in cells."""
    bell = torch.exp(-((places[:, None] - centres) ** 2) / (2 * PATCH_SIGMA**2))
    return (bell / (PATCH_SIGMA * (2 * torch.pi) ** 0.5)).to(device())
