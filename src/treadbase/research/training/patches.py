"""Batches of patches, cut from whole examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator

from treadbase.conventions import LIGHT_CLASSES
from treadbase.networks.runtime import device, to_batch
from treadbase.networks.window import Window
from treadbase.research.training.examples import CHANNELS, Example, Examples
from treadbase.soles.intrinsics import Intrinsics
from treadbase.soles.survey import CELL_PX, Glance, Surroundings

KEPT = 60  # examples in memory
PIXELS_USED = 230_000  # from each example before it is replaced: about one and a half soles
Place = tuple[slice, slice]


@dataclass(frozen=True)
class Batch:
    """(N, C, H, W) patches in 0..1, and the soles that they were cut from."""

    view: torch.Tensor
    labels: torch.Tensor  # the shares of pad, tread and hollow; none where it is not known
    depth: torch.Tensor
    albedo: torch.Tensor
    normal: torch.Tensor
    soles: list[Example]
    places: list[Place]

    @classmethod
    def cut(cls, soles: list[Example], places: list[Place]) -> "Batch":
        """One patch from each sole."""
        stack = to_batch([sole.maps[place] for sole, place in zip(soles, places, strict=True)])
        view, labels, depth, albedo, normal = (stack / 255).split([*CHANNELS.values()], dim=1)
        return cls(view, labels, depth, albedo, normal, soles, places)

    def __len__(self) -> int:
        return len(self.soles)

    def __add__(self, other: "Batch") -> "Batch":
        maps = {name: torch.cat([getattr(self, name), getattr(other, name)]) for name in CHANNELS}
        return Batch(**maps, soles=self.soles + other.soles, places=self.places + other.places)

    @property
    def photo(self) -> torch.Tensor:
        """(N, 3, H, W)"""
        return self.view[:, :3]

    @property
    def mask(self) -> torch.Tensor:
        """(N, 1, H, W)"""
        return self.view[:, 3:4]

    @property
    def light(self) -> torch.Tensor:
        """(N,) classes."""
        return torch.tensor([sole.light for sole in self.soles], device=device())

    def mask_where(self, known: Sequence[bool]) -> torch.Tensor:
        """The mask, but empty for each patch that is not `known`."""
        return self.mask * torch.tensor(known, device=device())[:, None, None, None]

    def with_a_colourway(self) -> tuple["Batch", int | None]:
        """With one more patch if any has a colourway: the same place in that. And which it was."""
        for number, (sole, place) in enumerate(zip(self.soles, self.places, strict=True)):
            if sole.colourway:
                return self + Batch.cut([sole.colourway], [place]), number
        return self, None

    def with_photo(self, photo: torch.Tensor) -> "Batch":
        """The same truth under other pictures."""
        return replace(self, view=torch.cat([photo, self.view[:, 3:]], 1))

    def truth(self) -> Intrinsics:
        """Of renders, as the renderer takes it."""
        light = F.one_hot(self.light, LIGHT_CLASSES).float()
        return Intrinsics(self.depth, self.albedo, self.normal, light)

    def surroundings(self) -> Surroundings:
        """What a survey needs of the whole soles."""
        fine = torch.cat([sole.glance.fine for sole in self.soles])
        coarse = torch.cat([sole.glance.coarse for sole in self.soles])
        corners = [(rows.start // CELL_PX, cols.start // CELL_PX) for rows, cols in self.places]
        return Surroundings(Glance(fine, coarse), corners)

    def whole_labels(self) -> torch.Tensor:
        """(N, 3, rows, columns): the labels within each whole sole, averaged over each cell."""
        first, sparse = CHANNELS["view"], np.s_[1::2, 1::2]
        labels = to_batch([sole.maps[sparse][..., first : first + 3] for sole in self.soles])
        masks = to_batch([sole.mask[sparse] for sole in self.soles])
        return F.avg_pool2d(labels * masks / 255, CELL_PX // 2)


class Patches:
    """Draws `count` squares of `side_px` a step, or about as many pixels of `whole` soles."""

    def __init__(self, examples: Examples, count: int, side_px: int, whole: bool = False) -> None:
        self.window = Window(examples, KEPT, pace=count * side_px**2 / PIXELS_USED)
        self.count = max(1, count * side_px**2 // PIXELS_USED) if whole else count
        self.side_px, self.whole = side_px, whole

    def draw(self, rng: Generator, step: int) -> Batch:
        """The batch for one step."""
        soles = [self.window.draw(rng, step) for _ in range(self.count)]
        return Batch.cut(soles, [self._place(rng, sole.mask) for sole in soles])

    def _place(self, rng: Generator, mask: np.ndarray) -> Place:
        """A square on the survey's grid that is at least half sole, if twenty tries find one."""
        if self.whole:
            return np.s_[0:, 0:]
        for _ in range(20):
            top, left = CELL_PX * rng.integers((np.array(mask.shape) - self.side_px) // CELL_PX + 1)
            place = slice(top, top + self.side_px), slice(left, left + self.side_px)
            if mask[place].mean() >= 0.5:
                break
        return place
