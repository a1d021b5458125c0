"""A mark described in every pose that is to be tried.

The backbone sees a whole mark once, and a small one at a few angles. Other angles are steered from
those. Quarter turns, mirroring and sizes cost no more passes either: each only moves the cells,
and picks a projection.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch

from treadbase import geometry
from treadbase.matching import features
from treadbase.matching.features import ORIENTATIONS, Cells, Projections, Raw
from treadbase.matching.layout import CELL_PX, PX_PER_CM
from treadbase.matching.query import Rendition
from treadbase.matching.steering import Steering
from treadbase.networks.runtime import fast_dtype

# The angles that are tried. With the quarter turns, the second make a whole circle.
UPRIGHT_DEGREES = (0, 16, -16, 8, -8)
ANY_DEGREES = (0, 45, 22.5, -22.5, 11.25, -11.25, 33.75, -33.75)
UPRIGHT_ROUGH, ANY_ROUGH = 3, 4  # So many of the first will do for the sketch.
# The backbone has these views of a mark, or else its upright angles, for as many cells as it can
# afford.
ANY_VIEWS = (0, 90, 45, -45, 22.5, -22.5)
UPRIGHT_CELLS, ANY_CELLS = 2400, 3600  # A whole sole has 1,500.
WIDEST_CM = 17  # A view that is wider cannot be toe up, and is passed over.
ACROSS_CM = 22  # A pose that is wider overhangs the sole by more than half.
# Shoes come in sizes, and a photo has none. Nearer sizes are left to the fine alignment.
ZOOMS = (1.0, 0.91, 1.1)


@dataclass(frozen=True, eq=False)
class Frame:
    """The smallest frame of whole coarse cells that holds a mark at some angle."""

    degrees: float
    from_rendition: np.ndarray  # from its pixels to fine cells
    covered: np.ndarray  # the usable share of each fine cell

    @classmethod
    def around(cls, rendition: Rendition, degrees: float) -> "Frame":
        corners = geometry.transform(geometry.rotation(degrees), rendition.hull)
        low, high = corners.min(0), corners.max(0)
        columns, rows = (2 * np.maximum(1, np.round((high - low) / CELL_PX / 2))).astype(int)
        about_middle = geometry.translation(*-(low + high) / 2) @ geometry.rotation(degrees)
        shape = int(rows), int(columns)
        to_cells = geometry.centred(geometry.scaling(1 / CELL_PX) @ about_middle, (1, 1), shape)
        return cls(degrees, to_cells, geometry.warp(rendition.usable, to_cells, shape))

    def seen(self, rendition: Rendition) -> Raw:
        """One pass of the backbone."""
        height, width = (CELL_PX * side for side in self.covered.shape)
        to_picture = geometry.resizing(self.covered.shape, (height, width)) @ self.from_rendition
        picture = cv2.warpAffine(
            rendition.evened,
            to_picture[:2],
            (width, height),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        return Raw.of(picture, self.covered)


@dataclass(frozen=True, eq=False)
class Turn:
    """The mark turned by less than a quarter."""

    frame: Frame
    cells: Cells

    @cached_property
    def pooled(self) -> torch.Tensor:
        """The fine cells at the coarse size."""
        return features.pooled(self.cells.fine)


@dataclass(frozen=True, eq=False)
class PosedMark:
    """A mark in one pose. Its cells can be laid on a reference's with only a shift."""

    projections: Projections
    turn: Turn
    mirrored: bool
    quarters: int
    zoom: float

    @property
    def way(self) -> int:
        """Its number among the `ORIENTATIONS`, which picks its projections."""
        return ORIENTATIONS.index((self.mirrored, self.quarters))

    @property
    def cells(self) -> tuple[int, int]:
        """Even both ways, so that coarse cells cover the same ground as fine ones."""
        source = self.turn.frame.covered.shape
        rows, columns = (max(2, round(n * self.zoom / 2) * 2) for n in source)
        return (columns, rows) if self.quarters % 2 else (rows, columns)

    @cached_property
    def from_rendition(self) -> np.ndarray:
        """From the rendition's pixels to this pose's fine cells."""
        source = self.turn.frame.covered.shape
        turned = source[::-1] if self.quarters % 2 else source
        mirroring = geometry.scaling(-1 if self.mirrored else 1, 1)
        orienting = geometry.centred(
            geometry.rotation(90 * self.quarters) @ mirroring, source, turned
        )
        return geometry.resizing(turned, self.cells) @ orienting @ self.turn.frame.from_rendition

    def fine(self) -> torch.Tensor:
        """(row, column, even and odd channels)"""
        return self._posed(self.turn.cells.fine @ self.projections.fine[self.way], reduction=1)

    @cached_property
    def coarse(self) -> torch.Tensor:
        """(row, column, channel), at half size."""
        return self._posed(self.turn.pooled @ self.projections.coarse[self.way], reduction=2)

    @cached_property
    def deep(self) -> torch.Tensor:
        """(row, column, even and odd channels), at half size and still as its turn lies."""
        return features.levelled(self.turn.cells.deep @ self.projections.deep[self.way])

    def sketch(self) -> torch.Tensor:
        """(row, column, channel), at quarter size."""
        deep = self._posed(self.turn.cells.deep @ self.projections.deep[self.way], reduction=2)
        return features.sketched(self.coarse.float(), deep.float()).to(fast_dtype())

    def _posed(self, projected: torch.Tensor, reduction: int) -> torch.Tensor:
        rows, columns = self.cells
        maps = features.oriented(projected, self.mirrored, self.quarters)
        maps = features.resampled(maps, (rows // reduction, columns // reduction))
        # Agreement by chance grows as the root of the number of cells, and so as the zoom.
        return (features.levelled(maps) / self.zoom).to(fast_dtype())


class Poses:
    """`all` has every turn, in every orientation that is allowed, at every size."""

    def __init__(
        self, projections: Projections, steering: Steering, rendition: Rendition, upright: bool
    ) -> None:
        self._views = _affordable_views(rendition, upright)
        raws = [frame.seen(rendition) for frame in self._views]
        seen = [Turn(frame, raw.cells) for frame, raw in zip(self._views, raws, strict=True)]
        angles = self._views[0].degrees + np.array(UPRIGHT_DEGREES if upright else ANY_DEGREES)
        turns = [_turn_at(angle, seen, steering, rendition) for angle in angles]

        orientations = [(m, quarters) for m, quarters in ORIENTATIONS if not (upright and quarters)]
        self.all = [
            PosedMark(projections, turn, mirrored, quarters, zoom)
            for zoom in ZOOMS
            for turn in turns
            for mirrored, quarters in orientations
        ]
        rough_turns = UPRIGHT_ROUGH if upright else ANY_ROUGH
        self.rough = _lengthwise(self.all[: rough_turns * len(orientations)])
        # For `texture`, (window, channel) in each view. It bears an upright mark's small turns.
        self.windows = [raw.windows[raw.is_covered] for raw in raws[: 1 if upright else None]]

    def nearest_view(self, pose: int) -> int:
        """Which of the `windows` lie most nearly as a pose does, or upside down."""
        degrees = self.all[pose].turn.frame.degrees + 90 * self.all[pose].quarters
        gaps = [(degrees - view.degrees + 90) % 180 - 90 for view in self._views]
        return int(np.abs(gaps[: len(self.windows)]).argmin())


def _lengthwise(poses: list[PosedMark]) -> list[int]:
    """The numbers of all but those that lay one shoe's long mark across the sole."""
    widths_cm = np.array([posed.cells[1] for posed in poses]) * CELL_PX / PX_PER_CM
    may_be_several = widths_cm.min() > WIDEST_CM
    return np.flatnonzero(may_be_several | (widths_cm <= ACROSS_CM)).tolist()


def _affordable_views(rendition: Rendition, upright: bool) -> list[Frame]:
    """There is at least one."""
    # With its long side up a mark needs the smallest frame, and is likeliest to be toe up.
    _, (width, height), degrees = cv2.minAreaRect(rendition.hull)
    first = 0 if upright else 90 * (width > height) - degrees
    views, budget = (UPRIGHT_DEGREES, UPRIGHT_CELLS) if upright else (ANY_VIEWS, ANY_CELLS)
    frames = [Frame.around(rendition, first + angle) for angle in views]
    frames[1:] = [f for f in frames[1:] if f.covered.shape[1] * CELL_PX <= WIDEST_CM * PX_PER_CM]
    spent = np.cumsum([frame.covered.size for frame in frames])
    return frames[: max(1, int(np.sum(spent <= budget)))]


def _turn_at(degrees: float, seen: list[Turn], steering: Steering, rendition: Rendition) -> Turn:
    """Steered from the nearest that was seen. It may be whole quarters off the angle asked for."""

    def gap(turn: Turn) -> float:
        return (degrees - turn.frame.degrees + 45) % 90 - 45

    source = min(seen, key=lambda turn: round(abs(gap(turn))))
    if np.isclose(gap(source), 0):
        return source
    frame = Frame.around(rendition, source.frame.degrees + gap(source))
    to_source = source.frame.from_rendition @ np.linalg.inv(frame.from_rendition)
    rows, columns = frame.covered.shape
    cells = steering.turned(source.cells, gap(source), to_source, (rows, columns))
    return Turn(frame, cells)
