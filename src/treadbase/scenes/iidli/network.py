"""USI3D (Liu et al., CVPR 2020) with LiDAR intensity as a fourth input (Sato et al., CVPR 2023).

Photos, albedos and shades each have an auto-encoder that parts *content* from a *prior* code. A
photo's content is decoded twice, with its prior code split into an albedo's and a shade's.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from treadbase.networks.weights import Network
from treadbase.scenes.iidli.inputs import Given

CODE_SIZE = 8  # of a prior code
PRIOR_HALVINGS = 4
# The (N, C, h, w) content, and the (N, CODE_SIZE) prior code.
Codes = tuple[torch.Tensor, torch.Tensor]


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, padding_mode="reflect")


class _Norm(nn.GroupNorm):
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        # On a CPU, its gradient is many times slower with the channels last.
        return super().forward(maps.contiguous()).contiguous(memory_format=torch.channels_last)


def _instance_norm(width: int, wanted: bool) -> nn.Module:
    return _Norm(width, width, affine=False) if wanted else nn.Identity()


def _signed(image: torch.Tensor) -> torch.Tensor:
    """To -1..1. In linear light, most of a street would crowd at the dark end."""
    return (image + 1e-3).sqrt() * 2 - 1


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class _Block(nn.Module):
    """A residual block; given gains and offsets, its instance norm is adaptive."""

    def __init__(self, width: int, norm: bool) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(_conv(width, width, 3), _instance_norm(width, norm)) for _ in range(2)
        )

    def forward(self, maps: torch.Tensor, style: torch.Tensor | None = None) -> torch.Tensor:
        """`style` is (N, 4 * width): a gain and an offset for each of the two convolutions."""
        if style is None:
            return maps + self.second(self.first(maps).relu())
        gain, offset, next_gain, next_offset = style[..., None, None].chunk(4, 1)
        hidden = (self.first(maps) * (1 + gain) + offset).relu()
        return maps + self.second(hidden) * (1 + next_gain) + next_offset


class PictureDecoder(nn.Module):
    """That of MUNIT (Huang et al. 2018): a content map and a prior code to a picture."""

    def __init__(self, widths: Sequence[int], blocks: int, norm: bool) -> None:
        super().__init__()
        deep = widths[-1]
        self.styles = _mlp(CODE_SIZE, deep, 4 * deep * blocks)
        self.blocks = nn.ModuleList(_Block(deep, norm) for _ in range(blocks))
        self.picture = nn.Sequential()
        for coarse, fine in pairwise(widths[::-1]):
            layer_norm = _Norm(1, fine) if norm else nn.Identity()
            self.picture.extend(
                [nn.Upsample(scale_factor=2), _conv(coarse, fine, 5), layer_norm, nn.ReLU()]
            )
        self.picture.append(_conv(widths[0], 3, 7))

    def decode(self, content: torch.Tensor, prior: torch.Tensor) -> torch.Tensor:
        """(N, 3, H, W) pictures in 0..1: the content, in the style that the prior code sets."""
        styles = self.styles(prior).chunk(len(self.blocks), 1)
        for block, style in zip(self.blocks, styles, strict=True):
            content = block(content, style)
        return 0.5 + self.picture(content).float().tanh() / 2


class AutoEncoder(PictureDecoder):
    """The decoder, with MUNIT's two encoders."""

    def __init__(self, inputs: int, widths: Sequence[int], blocks: int, norm: bool) -> None:
        super().__init__(widths, blocks, norm)
        width, deep = widths[0], widths[-1]
        self.content = nn.Sequential(
            _conv(inputs, width, 7), _instance_norm(width, norm), nn.ReLU()
        )
        for fine, coarse in pairwise(widths):
            halving = _conv(fine, coarse, 4, stride=2)
            self.content.extend([halving, _instance_norm(coarse, norm), nn.ReLU()])
        self.content.extend(_Block(deep, norm) for _ in range(blocks))

        self.prior = nn.Sequential(_conv(inputs, width, 7), nn.ReLU())
        prior_widths = [*widths, *[deep] * PRIOR_HALVINGS][: 1 + PRIOR_HALVINGS]
        for fine, coarse in pairwise(prior_widths):
            self.prior.extend([_conv(fine, coarse, 4, stride=2), nn.ReLU()])
        self.prior.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(deep, CODE_SIZE)])

    def encode(self, image: torch.Tensor) -> Codes:
        """Of (N, C, H, W) pictures in 0..1."""
        return self.content(_signed(image)), self.prior(_signed(image))


class Separation(NamedTuple):
    """A batch of photos' albedos and shades, and the codes that they were made from."""

    content: torch.Tensor  # (N, C, h, w)
    prior: torch.Tensor  # (N, CODE_SIZE)
    codes: torch.Tensor  # (N, 2 * CODE_SIZE): the prior, split into an albedo's and a shade's
    albedo: torch.Tensor  # (N, 3, H, W)
    shade: torch.Tensor


class Model(Network):
    """What both forms of IID-LI have, and USI3D's losses need.

    Some settings say only how the inputs are made, so that this travels with the weights.
    """

    photo: PictureDecoder

    def __init__(
        self,
        widths: Sequence[int],  # of the auto-encoders
        blocks: int,
        height_px: int,
        lidar: bool,
        densify: bool,
        gamma: bool,
        levelled: bool = False,
        densifier: Mapping[str, Any] | None = None,
        **of_the_form: Any,
    ) -> None:
        super().__init__(
            widths=widths,
            blocks=blocks,
            height_px=height_px,
            lidar=lidar,
            densify=densify,
            gamma=gamma,
            levelled=levelled,
            densifier=densifier,
            **of_the_form,
        )
        self.widths, self.blocks = widths, blocks

    def add_domains(self, norm: bool) -> None:
        """The auto-encoders of albedos and shades, and the maps to their prior codes and back."""
        self.albedo, self.shade = (AutoEncoder(3, self.widths, self.blocks, norm) for _ in range(2))
        self.split = _mlp(CODE_SIZE, self.widths[-1], 2 * CODE_SIZE)
        self.merge = _mlp(2 * CODE_SIZE, self.widths[-1], CODE_SIZE)

    def separate(self, given: Given[torch.Tensor]) -> Separation:
        """Albedo and shade. USI3D looks only at the photo."""
        raise NotImplementedError


class IidLi(Model):
    """As published: three auto-encoders."""

    photo: AutoEncoder

    def __init__(self, instance_norm: bool = True, **common: Any) -> None:
        super().__init__(instance_norm=instance_norm, **common)
        channels = 3 + self.settings["lidar"]
        self.photo = AutoEncoder(channels, self.widths, self.blocks, instance_norm)
        self.add_domains(instance_norm)
        # The unknown relations of intensity to albedo and to shade: log gains, and offsets.
        self.log_gains = nn.Parameter(torch.zeros(2))
        self.offsets = nn.Parameter(torch.zeros(2))

    def separate(self, given: Given[torch.Tensor]) -> Separation:
        seen = [given.photo, given.intensity] if self.settings["lidar"] else [given.photo]
        content, prior = self.photo.encode(torch.cat(seen, 1))
        codes = self.split(prior)
        albedo = self.albedo.decode(content, codes[:, :CODE_SIZE])
        shade = self.shade.decode(content, codes[:, CODE_SIZE:])
        return Separation(content, prior, codes, albedo, shade)


class MultiScaleDiscriminator(nn.Module):
    """Tells made albedos, or shades, from real ones."""

    def __init__(self, width: int, scales: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList()
        for _ in range(scales):
            layers = nn.Sequential()
            for fine, coarse in pairwise((3, width, 2 * width, 4 * width, 8 * width)):
                layers.extend([nn.Conv2d(fine, coarse, 4, stride=2, padding=1), nn.LeakyReLU(0.2)])
            self.scales.append(layers.append(nn.Conv2d(8 * width, 1, 1)))

    def forward(self, image: torch.Tensor, target: float | torch.Tensor) -> torch.Tensor:
        """The least-squares distance of its scores from `target`, summed over scales."""
        total = image.new_zeros(())
        for scale in self.scales:
            total = total + ((scale(_signed(image)).float() - target) ** 2).mean()
            # On CUDA, some versions of torch get this gradient wrong for channels last.
            image = F.avg_pool2d(
                image.contiguous(), 3, stride=2, padding=1, count_include_pad=False
            )
        return total
