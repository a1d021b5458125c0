"""Frozen ConvNeXt features, high-passed and whitened (after Kong et al., IJCV 2019).

The backbone's second stage gives the *fine* cells, which tell a rib from a groove, and at half
size the *coarse* ones. Its third stage gives the *deep* cells, which say more of a pattern's kind.

Turning a picture by a quarter, mirroring it or inverting its tone changes these features almost
linearly. So one pass of the backbone serves eight orientations, each with its own projection,
and both tones: *even* channels ignore the tone, and *odd* ones change sign with it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from treadbase import geometry
from treadbase.formats.images import blur, blur_within
from treadbase.matching import texture
from treadbase.matching.layout import (
    COARSE,
    DEEP_IN_SKETCH,
    EVEN,
    ODD,
    REFERENCE_CELLS,
    REFERENCE_PX,
    STANDARD_TO_REFERENCE,
    STORED_UNIT,
    Description,
)
from treadbase.networks import backbone
from treadbase.networks.runtime import to_batch
from treadbase.networks.weights import Network

# Mirrored or not, then turned clockwise by so many quarters.
ORIENTATIONS = [(mirrored, quarters) for mirrored in (False, True) for quarters in range(4)]
FINE_STAGE, DEEP_STAGE = 1, 2  # of the backbone, from zero

# Each cell loses the mean of those within this many cells, which is 5 cm at either stage. That
# removes what a picture's surface and medium add to all of it.
FINE_HIGH_PASS, DEEP_HIGH_PASS = 12, 6
# Light is whatever varies more slowly than the first, and contrast is measured over the second.
LIGHT_SIGMA_PX, CONTRAST_SIGMA_PX = 6, 14
EVENED_CONTRAST = 0.22  # a standard deviation of grey, like that of the backbone's own photos
# In evening out and in levelling, a part with this share of the typical strength ends up at half.
QUIET_SHARE = 0.3
REFERENCE_BLUR_PX = 0.3  # No mark is as sharp as a lab print.


class Projections(Network):
    """(orientation, the backbone's channel, ours) for each kind of cell. See `train matcher`."""

    fine: torch.Tensor
    coarse: torch.Tensor
    deep: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        ways, widths = len(ORIENTATIONS), backbone.WIDTHS
        self.register_buffer("fine", torch.zeros(ways, widths[FINE_STAGE], EVEN + ODD))
        self.register_buffer("coarse", torch.zeros(ways, widths[FINE_STAGE], COARSE))
        self.register_buffer("deep", torch.zeros(ways, widths[DEEP_STAGE], EVEN + ODD))


@dataclass(frozen=True, eq=False)
class Cells:
    """A picture's high-passed maps, still in the backbone's channels and not projected to ours."""

    fine: torch.Tensor
    deep: torch.Tensor


@dataclass(frozen=True, eq=False)
class Raw:
    """All that one pass of the backbone says of a picture."""

    cells: Cells
    windows: torch.Tensor  # (row, column, channel), for `texture`
    is_covered: torch.Tensor  # (row, column): which of those count

    @classmethod
    def of(cls, picture: np.ndarray, covered: np.ndarray | None = None) -> "Raw":
        """`picture` is evened out. `covered` is the usable share of each fine cell."""
        return cls.of_stages(stages_of(picture), covered)

    @classmethod
    def of_stages(cls, stages: list[torch.Tensor], covered: np.ndarray | None = None) -> "Raw":
        """The same, from the backbone's maps."""
        fine, deep = (_channels_last(stages[stage]) for stage in (FINE_STAGE, DEEP_STAGE))
        cover = _cover(fine, covered)
        deep_cover = F.avg_pool2d(cover[None], 2)[0]
        cells = Cells(
            _high_passed(fine, cover, FINE_HIGH_PASS),
            _high_passed(deep, deep_cover, DEEP_HIGH_PASS),
        )
        return cls(cells, *texture.windows_of(texture.cells_of(stages), deep_cover))


def stages_of(picture: np.ndarray, last: int = DEEP_STAGE) -> list[torch.Tensor]:
    """The backbone's maps of a picture that is evened out."""
    return backbone.backbone_features(to_batch([picture]), backbone.DEPTHS[: last + 1])


def fine_cells(picture: np.ndarray, covered: np.ndarray | None = None) -> torch.Tensor:
    """Those of `Raw.of` alone, in under half the time."""
    fine = _channels_last(stages_of(picture, FINE_STAGE)[FINE_STAGE])
    return _high_passed(fine, _cover(fine, covered), FINE_HIGH_PASS)


def by_cell(pixels: np.ndarray) -> np.ndarray:
    """The mean in each cell of a picture in a reference's frame."""
    cells = REFERENCE_CELLS[::-1]
    return cv2.resize(pixels.astype(np.float32), cells, interpolation=cv2.INTER_AREA)


def edges_by_cell(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (row, column, 2) mean gradient with its angle doubled, and the (row, column) energy.

    With its angle doubled, a gradient adds to that of a rib's other side, and does not cancel it.
    """
    across, down = cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1)
    doubled = np.dstack([across**2 - down**2, 2 * across * down])
    return by_cell(doubled), by_cell(across**2 + down**2)


def nearby(values: np.ndarray, sigma_cells: float) -> np.ndarray:
    """Each cell's Gaussian sum of those around it, with nothing beyond the edge."""
    values = np.ascontiguousarray(values, np.float32)
    return cv2.GaussianBlur(values, (0, 0), sigma_cells, borderType=cv2.BORDER_CONSTANT)


def even_out(image: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Remove uneven light and bring faint parts up, around mid-grey."""
    detail = (image - blur_within(image, usable, LIGHT_SIGMA_PX)) * usable
    contrast = np.sqrt(np.maximum(blur_within(detail**2, usable, CONTRAST_SIGMA_PX), 0))
    floor = QUIET_SHARE * contrast[usable].mean() + 1e-4
    return np.clip(0.5 + EVENED_CONTRAST * detail / (contrast + floor), 0, 1)


def reference_picture(standard: np.ndarray) -> np.ndarray:
    """A print in the standard frame, as the backbone sees it."""
    picture = geometry.warp(standard, STANDARD_TO_REFERENCE, REFERENCE_PX, None)
    return even_out(blur(picture, REFERENCE_BLUR_PX), np.ones(REFERENCE_PX, bool))


def describe(
    cells: Cells, windows: torch.Tensor, projections: Projections
) -> tuple[Description, Description]:
    """What the index stores of a picture in a reference's frame, and of its mirror image.

    `windows` are already projected, and serve both.
    """

    def described(mirrored: bool) -> Description:
        way = ORIENTATIONS.index((mirrored, 0))
        shallow = oriented(cells.fine, mirrored, 0)
        fine = levelled(shallow @ projections.fine[way])
        coarse = levelled(pooled(shallow @ projections.coarse[way]))
        deep = levelled(oriented(cells.deep, mirrored, 0) @ projections.deep[way])
        parts = fine.transpose(1, 2), coarse, deep, sketched(coarse, deep), windows
        return Description(*map(stored, parts))

    return described(False), described(True)


def sketched(coarse: torch.Tensor, deep: torch.Tensor) -> torch.Tensor:
    """Coarse cells beside the strongest even channels of deep ones, at half their size."""
    return levelled(pooled(torch.cat([deep[..., EVEN - DEEP_IN_SKETCH : EVEN], coarse], -1)))


def pooled(maps: torch.Tensor) -> torch.Tensor:
    """Half the size each way, smoothed so that a shift of one cell changes little."""

    def halving(side: int) -> torch.Tensor:
        """(new cell, old cell): a tent over four cells."""
        gaps = torch.arange(0.5, side, 2)[:, None] - torch.arange(side)
        return ((2 - gaps.abs()).clamp(min=0) / 4).to(maps)

    return _filtered(maps, halving(maps.shape[0]), halving(maps.shape[1]))


def levelled(maps: torch.Tensor) -> torch.Tensor:
    """Give cells nearly equal say, while leaving empty ones quiet."""
    length = maps.norm(dim=-1, keepdim=True)
    typical = length.square().sum() / (length.sum() + 1e-6)  # a mean that empty cells do not lower
    return maps / (length + QUIET_SHARE * typical + 1e-6)


def oriented(maps: torch.Tensor, mirrored: bool, quarters: int) -> torch.Tensor:
    """Cells moved as one of the `ORIENTATIONS` moves a picture. Their channels are unchanged."""
    return torch.rot90(maps.flip(1) if mirrored else maps, -quarters)


def resampled(maps: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    """The same ground in another number of cells."""
    if shape == maps.shape[:2]:
        return maps
    return F.interpolate(maps.permute(2, 0, 1)[None], shape, mode="bilinear")[0].permute(1, 2, 0)


def warped(
    maps: torch.Tensor, to_maps: np.ndarray, shape: tuple[int, int], *, sharp: bool = False
) -> torch.Tensor:
    """The cells in another frame of this shape, from which `to_maps` leads. Outside, they are 0."""
    places = geometry.transform(to_maps, np.indices(shape)[::-1].reshape(2, -1).T)
    grid = maps.new_tensor((2 * places + 1) / maps.shape[1::-1] - 1).view(1, *shape, 2)
    mode = "bicubic" if sharp else "bilinear"
    sampled = F.grid_sample(maps.permute(2, 0, 1)[None], grid, mode, align_corners=False)
    return sampled[0].permute(1, 2, 0)


def strongest_window(maps: torch.Tensor, size: tuple[int, int]) -> tuple[torch.Tensor, list[int]]:
    """The part of at most this size that holds most, and the row and column of its first cell."""
    origin = [0, 0]
    for axis, length in enumerate(size):
        if maps.shape[axis] > length:
            energy = maps.float().square().sum((1 - axis, 2))
            origin[axis] = int(energy.unfold(0, length, 1).sum(1).argmax())
            maps = maps.narrow(axis, origin[axis], length)
    return maps, origin


def stored(maps: torch.Tensor) -> np.ndarray:
    """Levelled cells as the index holds them."""
    whole = (maps * STORED_UNIT).round().clamp(-127, 127)
    return whole.to(torch.int8).contiguous().cpu().numpy()


def _channels_last(stage: torch.Tensor) -> torch.Tensor:
    return stage[0].permute(1, 2, 0).float()


def _cover(maps: torch.Tensor, covered: np.ndarray | None) -> torch.Tensor:
    return maps.new_ones(maps.shape[:2]) if covered is None else maps.new_tensor(covered)


def _high_passed(maps: torch.Tensor, weight: torch.Tensor, reach: int) -> torch.Tensor:
    """Less the weighted mean of the cells within `reach`, and then weighted itself."""

    def near(side: int) -> torch.Tensor:
        places = torch.arange(side)
        return ((places[:, None] - places).abs() <= reach).to(maps)

    box, weight = (near(maps.shape[0]), near(maps.shape[1])), weight[..., None]
    return (maps - _filtered(maps * weight, *box) / (_filtered(weight, *box) + 1e-3)) * weight


def _filtered(maps: torch.Tensor, down: torch.Tensor, across: torch.Tensor) -> torch.Tensor:
    """A separable filter, given as an (output, input) matrix for each axis."""
    return across @ (down @ maps.flatten(1)).unflatten(1, maps.shape[1:])
