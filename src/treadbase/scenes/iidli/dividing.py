"""IID-LI in a form that a CPU can train: it draws the shade, and divides the photo by it.

The published decoders must draw every leaf and brick anew, which takes days to learn. Here the
albedo starts as the photo, so texture and colour are there from the first step. A U-Net stands in
for the photo's content encoder and for the two decoders. In logs, it says for each pixel

    albedo = kept * (photo - light) + (1 - kept) * (plain + painted * rise)

Where `kept` is 1, as on a wall or a tree, the photo's contrast stays and only a smooth `light` is
taken out. Where it is 0, as across a shadow on a road, the albedo is `plain` however the photo
varies, but for `painted` markings, which `rise` above the photo around them.
The albedo's hue is the photo's, less a tint that daylight could have.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from treadbase.networks.blocks import Decoder, Encoder
from treadbase.scenes.iidli.inputs import TYPICAL_PHOTO, Given
from treadbase.scenes.iidli.network import CODE_SIZE, Model, PictureDecoder, Separation
from treadbase.scenes.tones import TYPICAL_ALBEDO

INPUTS = 7  # brightness, its rise, two hues, intensity, its validity, and the ground
KEPT_AT_FIRST = 1.5  # as a logit
WIDEST_MARKING_PX = 15
LEAST_RISE = 0.1  # any less is the asphalt's grain
# The hues that daylight can have, in log units: from blue shade to warm sun, and a little green.
WARMTH = (-1.1, 0.3)
GREENNESS = (-0.12, 0.12)


class Division(NamedTuple):
    """A `Separation`, with what the network drew to make it. Each is (N, C, H, W), in logs."""

    separation: Separation
    grey: torch.Tensor  # the albedo's brightness, where 0 is typical
    kept: torch.Tensor
    slope: torch.Tensor  # the share of the photo's finest contrast that it has, markings' too
    light: torch.Tensor
    tint: torch.Tensor  # the two hues of the shade


class DividingIidLi(Model):
    """`levels` are the widths of the U-Net, whose decoder is deeper if `residual`."""

    def __init__(self, levels: Sequence[int], residual: bool = False, **common: Any) -> None:
        super().__init__(levels=levels, residual=residual, **common)
        self.encoder, self.decoder = Encoder(INPUTS, levels), Decoder(levels, residual=residual)
        self.prior = nn.Linear(levels[-1], CODE_SIZE)
        self.style = nn.Linear(2 * CODE_SIZE, levels[-1])
        self.last = nn.Conv2d(levels[0], 6, 1)
        nn.init.zeros_(self.last.get_parameter("bias"))
        self.photo = PictureDecoder(self.widths, self.blocks, norm=False)
        self.add_domains(norm=False)

    def separate(self, given: Given[torch.Tensor]) -> Separation:
        return self.divide(given).separation

    def divide(self, given: Given[torch.Tensor]) -> Division:
        """Of a batch."""
        brightness, hue = log_tones(given.photo / TYPICAL_PHOTO)
        known = (given.valid > 0).float()
        scan = torch.cat([known * (given.intensity / TYPICAL_ALBEDO).log(), known, given.ground], 1)
        rise = (brightness - _opened(brightness) - LEAST_RISE).relu()
        seen = [brightness / 2, rise, hue, scan * self.settings["lidar"]]
        maps = self.encoder(torch.cat(seen, 1).contiguous(memory_format=torch.channels_last))
        prior = self.prior(maps[-1].mean((2, 3)))
        codes = self.split(prior)
        styled = maps[-1] + self.style(codes)[..., None, None]
        drawn = self.last(self.decoder([*maps[:-1], styled])).float().contiguous()
        kept, light, plain, painted, warm, green = drawn.split(1, 1)

        kept = (2 * kept + KEPT_AT_FIRST).sigmoid()
        painted = (3 * painted).sigmoid() * (rise > 0)
        grey = kept * (brightness - light) + (1 - kept) * (plain + painted * rise)
        tint = torch.cat([_within(warm, WARMTH), _within(green, GREENNESS)], 1)
        albedo = TYPICAL_ALBEDO * grey.exp() * colour_of(hue - tint)
        content = maps[len(self.widths) - 1]
        separation = Separation(content, prior, codes, albedo, given.photo / albedo)
        return Division(separation, grey, kept, kept + (1 - kept) * painted, light, tint)


def log_tones(image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Log brightness and two hues of (N, 3, H, W) RGB, as `Tones` has them."""
    red, green, blue = image.log().split(1, 1)
    return image.mean(1, keepdim=True).log(), torch.cat([red - blue, green - (red + blue) / 2], 1)


def colour_of(hue: torch.Tensor) -> torch.Tensor:
    """RGB of those hues, whose channels average 1."""
    warm, green = hue.split(1, 1)
    colour = torch.cat([warm / 2 - green / 3, 2 * green / 3, -warm / 2 - green / 3], 1).exp()
    return colour / colour.mean(1, keepdim=True)


def _opened(brightness: torch.Tensor) -> torch.Tensor:
    """Without thin bright things: the least in each square, and then the most."""
    for sign, axis in product((-1, 1), (2, 3)):
        padding = (WIDEST_MARKING_PX // 2,) * 2
        edges = (0, 0, *padding) if axis == 2 else (*padding, 0, 0)
        padded = F.pad(sign * brightness, edges, "replicate")
        brightness = sign * padded.unfold(axis, WIDEST_MARKING_PX, 1).amax(-1)
    return brightness


def _within(value: torch.Tensor, ends: tuple[float, float]) -> torch.Tensor:
    """Limited smoothly, with 0 left at 0."""
    end = torch.where(value < 0, -ends[0], ends[1])
    return end * (value / end).tanh()
