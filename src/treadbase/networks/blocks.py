"""Convolutional building blocks."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import nn


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv_block(width, width), *list(conv_block(width, width))[:2])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.body(x)


class Encoder(nn.Module):
    """One map for each width, each half the size of the last."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        steps = [conv_block(a, b, stride=2) for a, b in pairwise(widths)]
        self.levels = nn.ModuleList([conv_block(inputs, widths[0]), *steps])

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        return [x := level(x) for level in self.levels]


class Decoder(nn.Module):
    """Climbs from the coarsest map to the finest, adding each on the way."""

    def __init__(self, widths: Sequence[int], *, residual: bool = False) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(conv_block(b, a, kernel=1) for a, b in pairwise(widths))
        self.mix = nn.ModuleList(Residual(a) if residual else conv_block(a, a) for a in widths[:-1])

    def forward(self, maps: Sequence[torch.Tensor]) -> torch.Tensor:
        x = maps[-1]
        for level in reversed(range(len(self.mix))):
            skip = maps[level]
            x = self.mix[level](skip + F.interpolate(self.narrow[level](x), skip.shape[-2:]))
        return x


class PatchDiscriminator(nn.Sequential):
    """A score for each patch (Isola et al. 2017): strided convolutions, then two plain ones."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__(
            nn.Conv2d(inputs, widths[0], 4, 2, 1),
            nn.LeakyReLU(0.2),
            *(conv_block(a, b, kernel=4, stride=2) for a, b in pairwise(widths)),
            conv_block(widths[-1], widths[-1]),
            nn.Conv2d(widths[-1], 1, 3, padding=1),
        )


def normalise_channels(maps: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(maps.permute(0, 2, 3, 1), maps.shape[1:2]).permute(0, 3, 1, 2)
