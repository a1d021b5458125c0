"""The parts of a U-Net (Ronneberger et al. 2015), and a discriminator. Maps are (N, C, H, W)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import nn


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm and a leaky ReLU. Only the stride changes the size of the map."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


class Residual(nn.Module):
    """Two convolutions, whose result is added to the map that they were given."""

    def __init__(self, width: int) -> None:
        super().__init__()
        first = conv_block(width, width)
        convolution, norm, _ = conv_block(width, width)  # No ReLU, so that it can also subtract.
        self.body = nn.Sequential(first, convolution, norm)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + self.body(maps)


class Encoder(nn.Module):
    """One map for each width: the first at the picture's size, and each other half the last."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        steps = [conv_block(fine, coarse, stride=2) for fine, coarse in pairwise(widths)]
        self.levels = nn.ModuleList([conv_block(inputs, widths[0]), *steps])

    def forward(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        maps = [pictures]
        for level in self.levels:
            maps.append(level(maps[-1]))
        return maps[1:]


class Decoder(nn.Module):
    """Climbs from an `Encoder`'s coarsest map to its finest, adding each on the way."""

    def __init__(self, widths: Sequence[int], *, residual: bool = False) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(
            conv_block(coarse, fine, kernel=1) for fine, coarse in pairwise(widths)
        )
        self.mix = nn.ModuleList(
            Residual(width) if residual else conv_block(width, width) for width in widths[:-1]
        )

    def forward(self, maps: Sequence[torch.Tensor]) -> torch.Tensor:
        """From a map for each width, finest first, to one with the finest's size and width."""
        climbing = maps[-1]
        for level in reversed(range(len(self.mix))):
            skip = maps[level]
            enlarged = F.interpolate(self.narrow[level](climbing), skip.shape[-2:])
            climbing = self.mix[level](skip + enlarged)
        return climbing


class PatchDiscriminator(nn.Sequential):
    """A score for each patch (Isola et al. 2017): strided convolutions, then two plain ones."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__(
            nn.Conv2d(inputs, widths[0], kernel_size=4, stride=2, padding=1),
            nn.LeakyReLU(0.2),
            *(conv_block(fine, coarse, kernel=4, stride=2) for fine, coarse in pairwise(widths)),
            conv_block(widths[-1], widths[-1]),
            nn.Conv2d(widths[-1], 1, 3, padding=1),
        )


def normalise_channels(maps: torch.Tensor) -> torch.Tensor:
    """Give each cell's channels zero mean and unit spread, with nothing learned."""
    return F.layer_norm(maps.permute(0, 2, 3, 1), maps.shape[1:2]).permute(0, 3, 1, 2)


def local_mean(values: torch.Tensor, mask: torch.Tensor, cell_px: int) -> torch.Tensor:
    """Of (N, 1, H, W) values, over the mask's pixels in a square of five cells."""
    sums = F.avg_pool2d(F.avg_pool2d(torch.cat([values * mask, mask], 1), cell_px), 5, 1, 2)
    total, share = sums.split(1, dim=1)
    return F.interpolate(total / (share + 1e-3), values.shape[-2:], mode="bilinear")
