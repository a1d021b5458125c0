"""Correlate references with each pose of a mark at every shift, on half-size maps.

Correlation is a product of spectra, summed over the channels. The maps are so small that their
Fourier transforms are fastest as plain matrix products, which also run in reduced precision and
on a GPU. Complex numbers are not available in reduced precision, so each is held as two reals,
on an axis called "part" below. A "wave" is a frequency.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from treadbase.matching import features
from treadbase.matching.index import Descriptions, in_runs
from treadbase.matching.layout import COARSE_SHAPE
from treadbase.networks.runtime import device

COARSE_ROWS, COARSE_COLUMNS, CHANNELS = COARSE_SHAPE  # of a reference
KEPT_POSES = 3
# One of a reference's best poses. `shift` is the fine row and column of the pose's first cell.
PEAK = np.dtype([("score", float), ("pose", int), ("shift", int, 2)])

# The correlation is circular, over a grid. This much room beyond a reference lets a mark overhang.
ROOM_ROWS, ROOM_COLUMNS = 3, 2
# A mark no wider than this is taken to be one shoe's, cut close. Its grid need hold no more than
# a long sole, and the mark's own width with some to spare for turning.
CLOSE_CUT_COLUMNS, CLOSE_CUT_ROWS, TURNING_COLUMNS = 20, 40, 4
# References are taken in vector-sized groups, as many as keep a step's output in the cache.
GROUP, MOST_GROUPS, CACHED_VALUES = 16, 4, 3_000_000


class CoarseScan:
    """Gives each reference's `KEPT_POSES` best peaks, best first, over some poses of a mark."""

    def __init__(self, coarse_maps: Sequence[torch.Tensor]) -> None:
        self.grid = _grid_for(coarse_maps)
        windows = [features.strongest_window(maps, self.grid) for maps in coarse_maps]
        self.origins = np.array([origin for _, origin in windows])
        self.sizes = np.array([window.shape[:2] for window, _ in windows])
        canvas = torch.zeros(len(windows), *self.grid, CHANNELS, device=device())
        for sheet, (window, _) in zip(canvas, windows, strict=True):
            sheet[: window.shape[0], : window.shape[1]] = window

        # (column wave x row wave, pose, channel)
        spectra = torch.fft.rfft2(canvas, dim=(1, 2)).permute(2, 1, 0, 3).flatten(0, 1)
        real, imaginary = (part.to(coarse_maps[0].dtype) for part in (spectra.real, spectra.imag))
        # (wave, part x pose, part x channel), which multiplies by each pose's conjugate.
        self.conjugates = _as_complex_product(real, -imaginary).flatten(1, 2).cpu()

    def __call__(self, index: Descriptions, slots: np.ndarray) -> np.ndarray:
        """(slot, KEPT_POSES) of `PEAK`."""
        conjugates = self.conjugates.to(device())
        fourier = _Fourier.on(self.grid, like=conjugates)
        groups = CACHED_VALUES // (conjugates.shape[0] * conjugates.shape[1] * GROUP)
        step = GROUP * min(max(groups, 1), MOST_GROUPS)

        def peaks_of(stored: np.ndarray) -> np.ndarray:
            products = torch.bmm(conjugates, fourier.forward(torch.from_numpy(stored).to(device())))
            # (shift, pose, reference), with the shifts column by column
            surfaces = fourier.inverse(products).view(math.prod(self.grid), -1, len(stored))
            score, pose, at = (part.T.cpu().numpy() for part in _highest(surfaces))
            peaks = np.empty(score.shape, PEAK)
            peaks["score"], peaks["pose"], peaks["shift"] = score, pose, self._shift(pose, at)
            return peaks

        return in_runs(peaks_of, index, "coarse", slots, step)

    def _shift(self, pose: np.ndarray, at: np.ndarray) -> np.ndarray:
        """The grid is circular, so a point on it may mean several shifts. Take the central one."""
        column, row = np.divmod(at, self.grid[0])
        shift = np.dstack([row, column])
        centred = (np.array([COARSE_ROWS, COARSE_COLUMNS]) - self.sizes[pose]) / 2
        shift -= np.round((shift - centred) / self.grid).astype(int) * self.grid
        return 2 * (shift - self.origins[pose])


@dataclass(frozen=True)
class _Fourier:
    """A real 2-D transform and its inverse, as one matrix for each axis and direction."""

    across: torch.Tensor  # (column wave x part, column)
    down: torch.Tensor  # (row wave x part, part x row)
    down_back: torch.Tensor  # (part x row, row wave x part)
    across_back: torch.Tensor  # (column, column wave x part)

    @classmethod
    def on(cls, grid: tuple[int, int], like: torch.Tensor) -> "_Fourier":
        """From a reference's cells to the grid's waves, and back to the whole grid."""
        height, width = grid
        across, down = _waves(width // 2 + 1, width), _waves(height, height)
        # Real maps need only half of the column waves. Each but the constant stands for two.
        doubled = torch.cat([across[:1], 2 * across[1:]]) / (height * width)
        # (row wave x part, part, row)
        down = _as_complex_product(down.real, down.imag).transpose(0, 1).reshape(-1, 2, height)
        matrices = (
            _by_part(across[:, :COARSE_COLUMNS]),
            down[..., :COARSE_ROWS].flatten(1),
            down.flatten(1).T,
            _by_part(doubled).T,
        )
        return cls(*(matrix.to(like).contiguous() for matrix in matrices))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """(reference, row, column, channel) to (wave, part x channel, reference)."""
        column_waves = len(self.across) // 2
        by_column = maps.permute(2, 1, 0, 3).contiguous().to(self.across).view(COARSE_COLUMNS, -1)
        by_row = (self.across @ by_column).view(column_waves, 2 * COARSE_ROWS, -1)
        spectra = torch.bmm(self.down.expand(column_waves, -1, -1), by_row)
        spectra = spectra.view(-1, 2, len(maps), CHANNELS)  # (wave, part, reference, channel)
        by_reference = spectra.transpose(1, 2).flatten(2)  # (wave, reference, part x channel)
        return by_reference.mT

    def inverse(self, spectra: torch.Tensor) -> torch.Tensor:
        """(wave, part x pose, reference) to (column, row x pose x reference)."""
        column_waves = len(self.across) // 2
        by_row_wave = spectra.view(column_waves, len(self.down_back), -1)
        by_row = torch.bmm(self.down_back.expand(column_waves, -1, -1), by_row_wave)
        return self.across_back @ by_row.view(2 * column_waves, -1)


def _grid_for(coarse_maps: Sequence[torch.Tensor]) -> tuple[int, int]:
    """Its width is odd, so that there is no highest wave to treat apart."""
    rows = max(maps.shape[0] for maps in coarse_maps)
    widths = [maps.shape[1] for maps in coarse_maps]
    columns = max(widths)
    if min(widths) <= CLOSE_CUT_COLUMNS:
        # Turned across the reference, most of such a mark overhangs it anyway.
        rows, columns = min(rows, CLOSE_CUT_ROWS), min(columns, min(widths) + TURNING_COLUMNS)
    columns = max(columns, COARSE_COLUMNS + ROOM_COLUMNS)
    return max(rows, COARSE_ROWS + ROOM_ROWS), columns // 2 * 2 + 1


def _highest(surfaces: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """From (shift, pose, reference): the best poses' scores, numbers and shifts, by reference."""
    # Integers compare faster, and a positive float's bits order as it does. Negative floats stay
    # below them, and their own order does not matter, since every surface has a positive peak.
    bits = surfaces.view(torch.int16 if surfaces.itemsize == 2 else torch.int32)
    score, pose = bits.amax(0).view(surfaces.dtype).float().topk(KEPT_POSES, dim=0)
    return score, pose, bits.gather(1, pose.expand(len(bits), -1, -1)).argmax(0)


def _waves(count: int, period: int) -> torch.Tensor:
    """(wave, cell): the first rows of a discrete Fourier transform."""
    turns = torch.outer(torch.arange(count), torch.arange(period)) / period
    return torch.exp(-2j * torch.pi * turns)


def _by_part(matrix: torch.Tensor) -> torch.Tensor:
    """A complex (output, input) matrix as (output x part, input), to multiply reals by."""
    return torch.stack([matrix.real, matrix.imag], 1).flatten(0, 1)


def _as_complex_product(real: torch.Tensor, imaginary: torch.Tensor) -> torch.Tensor:
    """A complex (..., output, input) matrix as (..., part, output, part x input)."""
    gives_real = torch.cat([real, -imaginary], -1)
    gives_imaginary = torch.cat([imaginary, real], -1)
    return torch.stack([gives_real, gives_imaginary], -3)
