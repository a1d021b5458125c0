"""The shipped decomposer: a U-Net fed by frozen pretrained features, with a contact head."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import nn

from treadbase.conventions import LIGHT_CLASSES
from treadbase.networks import backbone
from treadbase.networks.blocks import Decoder, Residual, conv_block, normalise_channels
from treadbase.networks.weights import Network
from treadbase.soles.intrinsics import Intrinsics


class ContactNet(Network):
    def __init__(self, widths: Sequence[int] = (32, 64, 96, 128, 128)) -> None:
        super().__init__(widths=widths)
        self.down = nn.ModuleList(
            conv_block(a, b, kernel=4 if a == 7 else 3, stride=2) for a, b in pairwise((7, *widths))
        )
        self.adapt = nn.ModuleList(
            conv_block(a, b, kernel=1)
            for a, b in zip(backbone.WIDTHS[:2], widths[1:], strict=False)
        )
        self.think = nn.ModuleList(
            [conv_block(widths[0], widths[0]), *(Residual(width) for width in widths[1:])]
        )
        self.decoder = Decoder(widths, residual=True)
        # Eight maps, each predicted as 2 x 2 blocks: full-size layers would double the cost.
        self.maps = nn.Sequential(nn.Conv2d(widths[0], 32, 3, padding=1), nn.PixelShuffle(2))
        # Whether a line is a rib or a groove depends on the light, which is the same all over.
        self.gist = nn.Sequential(conv_block(widths[2], 64, kernel=1), nn.AdaptiveAvgPool2d(1))
        self.gains = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, sum(widths)))
        self.light = nn.Linear(64, LIGHT_CLASSES)

    def forward(self, view: torch.Tensor) -> Intrinsics:
        photo, mask, along = view.split([3, 1, 1], dim=1)
        ratio, contrast = _local_contrast(photo, mask)
        pretrained = backbone.backbone_features(photo + contrast / 8, backbone.DEPTHS[:2])
        x = torch.cat([(photo - 0.5) * 2 * mask, ratio, contrast, mask, along * 2 - 1], dim=1)
        x = x.contiguous(memory_format=torch.channels_last)
        levels = []
        for level, (down, think) in enumerate(zip(self.down, self.think, strict=True)):
            x = down(x)
            if level in (1, 2):
                x = x + self.adapt[level - 1](normalise_channels(pretrained[level - 1]))
            levels.append(x := think(x))
        gist = self.gist(levels[2]).flatten(1) * 3
        gains = self.gains(gist)[..., None, None].split(list(self.settings["widths"]), dim=1)
        levels = [level * (1 + gain) for level, gain in zip(levels, gains, strict=True)]
        depth, contact, albedo, normal = (
            self.maps(self.decoder(levels)).float().split([1, 1, 3, 3], 1)
        )
        light = self.light(gist).float()
        return Intrinsics(depth.sigmoid(), photo + albedo / 8, 0.5 + normal / 4, light, contact)


def _local_contrast(photo: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Brightness relative to its surroundings, and that again in units of its local spread.

    The second makes relief as plain on black or white rubber as on grey.
    """

    def local_mean(values: torch.Tensor) -> torch.Tensor:
        both = F.avg_pool2d(F.avg_pool2d(torch.cat([values * mask, mask], 1), 8), 5, 1, 2)
        mean = both[:, :1] / (both[:, 1:] + 1e-3)
        return F.interpolate(mean, values.shape[-2:], mode="bilinear")

    brightness = torch.log(photo.mean(1, keepdim=True).clamp(min=0) + 0.06)
    ratio = (brightness - local_mean(brightness)) * mask
    return 2 * ratio, (ratio / (local_mean(ratio.abs()) + 0.012)).clamp(-5, 5) * 0.7
