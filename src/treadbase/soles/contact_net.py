"""The shipped decomposer: a U-Net fed by frozen pretrained features, with a contact head.

It predicts the maps of ShoeRinsics' decomposer (Shafique et al., WACV 2023), and also the chance of
contact, so that no threshold has to be chosen. Features learned on ImageNet stand in for much of
the paper's adaptation from renders to photos.
"""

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

INPUTS = 7  # RGB, two kinds of contrast, the mask, and the place from toe to heel
OUTPUTS = (1, 1, 3, 3)  # depth, contact, albedo and normal
PRETRAINED_LEVELS = (1, 2)  # at strides 4 and 8, where the backbone's first two stages join
GIST_LEVEL, GIST_WIDTH = 2, 64
# Added to brightness before its log, and to its spread before dividing, so that noise stays small.
BLACK_LEVEL, NOISE_LEVEL = 0.06, 0.012
# The other bare factors here only bring a signal to about unit size. The weights depend on them.


class ContactNet(Network):
    """From a `sole_view` to its intrinsics. `widths` are the channels at strides 2, 4, 8, ..."""

    def __init__(self, widths: Sequence[int] = (32, 64, 96, 128, 128)) -> None:
        super().__init__(widths=widths)
        # At each level `down` halves the size, `adapt` adds frozen features, and `think` mixes.
        self.down = nn.ModuleList(
            conv_block(inputs, outputs, kernel=4 if inputs == INPUTS else 3, stride=2)
            for inputs, outputs in pairwise((INPUTS, *widths))
        )
        self.adapt = nn.ModuleList(
            conv_block(backbone.WIDTHS[stage], widths[level], kernel=1)
            for stage, level in enumerate(PRETRAINED_LEVELS)
        )
        self.think = nn.ModuleList(
            [conv_block(widths[0], widths[0]), *(Residual(width) for width in widths[1:])]
        )
        self.decoder = Decoder(widths, residual=True)
        # Each map is predicted as 2 x 2 blocks: full-size layers would double the cost.
        blocks = nn.Conv2d(widths[0], 4 * sum(OUTPUTS), 3, padding=1)
        self.maps = nn.Sequential(blocks, nn.PixelShuffle(2))
        # Whether a line is a rib or a groove depends on the light, which is the same all over.
        # So a gist of the whole picture sets a gain on every channel.
        self.gist = nn.Sequential(
            conv_block(widths[GIST_LEVEL], GIST_WIDTH, kernel=1), nn.AdaptiveAvgPool2d(1)
        )
        self.gains = nn.Sequential(
            nn.Linear(GIST_WIDTH, GIST_WIDTH), nn.GELU(), nn.Linear(GIST_WIDTH, sum(widths))
        )
        self.light = nn.Linear(GIST_WIDTH, LIGHT_CLASSES)

    def forward(self, view: torch.Tensor) -> Intrinsics:
        """`view` is (N, 5, H, W), with H and W multiples of 32."""
        levels = self._encoded(view)
        gist = self.gist(levels[GIST_LEVEL]).flatten(1) * 3  # (N, GIST_WIDTH)
        gains = self.gains(gist)[..., None, None].split(list(self.settings["widths"]), dim=1)
        gated = [level * (1 + gain) for level, gain in zip(levels, gains, strict=True)]
        depth, contact, recolouring, normal = (
            self.maps(self.decoder(gated)).float().split(OUTPUTS, 1)
        )
        return Intrinsics(
            depth=depth.sigmoid(),
            albedo=view[:, :3] + recolouring / 8,
            normal=0.5 + normal / 4,
            light=self.light(gist).float(),
            contact=contact,
        )

    def _encoded(self, view: torch.Tensor) -> list[torch.Tensor]:
        """One (N, width, H / stride, W / stride) map for each level."""
        photo, mask, along = view.split([3, 1, 1], dim=1)
        ratio, contrast = _local_contrast(photo, mask)
        pretrained = backbone.backbone_features(photo + contrast / 8, backbone.DEPTHS[:2])
        inputs = torch.cat([(photo - 0.5) * 2 * mask, ratio, contrast, mask, along * 2 - 1], dim=1)
        levels = [inputs.contiguous(memory_format=torch.channels_last)]
        for level, (down, think) in enumerate(zip(self.down, self.think, strict=True)):
            halved = down(levels[-1])
            if level in PRETRAINED_LEVELS:
                stage = PRETRAINED_LEVELS.index(level)
                halved = halved + self.adapt[stage](normalise_channels(pretrained[stage]))
            levels.append(think(halved))
        return levels[1:]


def _local_contrast(photo: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(N, 1, H, W): brightness relative to its surroundings, and that over its local spread.

    The second makes relief as plain on black or white rubber as on grey.
    """

    def local_mean(values: torch.Tensor) -> torch.Tensor:
        """Over the sole's pixels in a square of 40."""
        sums = F.avg_pool2d(F.avg_pool2d(torch.cat([values * mask, mask], 1), 8), 5, 1, 2)
        total, share = sums.split(1, dim=1)
        return F.interpolate(total / (share + 1e-3), values.shape[-2:], mode="bilinear")

    brightness = torch.log(photo.mean(1, keepdim=True).clamp(min=0) + BLACK_LEVEL)
    ratio = (brightness - local_mean(brightness)) * mask
    spread = local_mean(ratio.abs()) + NOISE_LEVEL
    return 2 * ratio, (ratio / spread).clamp(-5, 5) * 0.7
