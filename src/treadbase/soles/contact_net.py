"""The shipped decomposer: a U-Net fed by frozen pretrained features, with a contact head.

It predicts the maps of ShoeRinsics' decomposer (Shafique et al., WACV 2023), and also the chance of
contact, so that no threshold has to be chosen. A `Survey` of the whole sole tells it which level
touches the ground.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from treadbase.conventions import LIGHT_CLASSES
from treadbase.networks import backbone
from treadbase.networks.blocks import Decoder, Residual, conv_block, local_mean, normalise_channels
from treadbase.soles.intrinsics import Intrinsics, SoleNetwork
from treadbase.soles.survey import Glance, Surroundings, Survey

INPUTS = 7  # RGB, two kinds of contrast, the mask, and the place from toe to heel
OUTPUTS = (1, 1, 3, 3)  # depth, contact, albedo and normal
PRETRAINED_LEVELS = (1, 2)  # at strides 4 and 8, where the backbone's first two stages join
GIST_LEVEL, GIST_WIDTH = 2, 64
SURVEY_LEVEL = 3  # at stride 16, where the survey's cells join
# Added to brightness before its log, and to its spread before dividing, so that noise stays small.
BLACK_LEVEL, NOISE_LEVEL = 0.06, 0.012
# The other bare factors here only bring a signal to about unit size. The weights depend on them.


class ContactNet(SoleNetwork):
    """From a `sole_view` to its intrinsics. `widths` are the channels at strides 2, 4, 8, ...

    With a `survey_width` of 0 it sees only each pixel's neighbourhood.
    """

    def __init__(
        self, widths: Sequence[int], survey_width: int = 0, integrate: bool = False
    ) -> None:
        super().__init__(widths=widths, survey_width=survey_width, integrate=integrate)
        self.feature_width = widths[0]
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
        self.survey = Survey(survey_width) if survey_width else None
        if self.survey:
            self.survey_cells = nn.Conv2d(survey_width, widths[SURVEY_LEVEL], 1)
            self.survey_gist = nn.Linear(survey_width, GIST_WIDTH)
            self.rough_contact = nn.Conv2d(survey_width, 1, 1)

    @property
    def encoder(self) -> nn.Module:  # type: ignore[override]
        """The layers before the decoder."""
        return nn.ModuleList([self.down, self.adapt, self.think])

    def forward(self, view: torch.Tensor, around: Surroundings | None = None) -> Intrinsics:
        """H and W are multiples of 32."""
        levels = self._encoded(view)
        gist = self.gist(levels[GIST_LEVEL]).flatten(1) * 3  # (N, GIST_WIDTH)
        light, rough_contact = self.light(gist).float(), None
        if self.survey:
            cells = self.survey(around.glance if around else Glance.of(view))
            rough_contact = self.rough_contact(cells).float()
            gist = gist + self.survey_gist(cells.mean((2, 3)))
            if around:
                cells = around.under_patches(cells, levels[SURVEY_LEVEL].shape[-2:])
            levels[SURVEY_LEVEL] = levels[SURVEY_LEVEL] + self.survey_cells(cells)
        gains = self.gains(gist)[..., None, None].split(list(self.settings["widths"]), dim=1)
        gated = [level * (1 + gain) for level, gain in zip(levels, gains, strict=True)]
        features = self.decoder(gated)
        depth, contact, recolouring, normal = self.maps(features).float().split(OUTPUTS, 1)
        return Intrinsics(
            depth=depth.sigmoid(),
            albedo=view[:, :3] + recolouring / 8,
            normal=0.5 + normal / 4,
            light=light,
            contact=contact,
            rough_contact=rough_contact,
            features=features,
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
    brightness = torch.log(photo.mean(1, keepdim=True).clamp(min=0) + BLACK_LEVEL)
    ratio = (brightness - local_mean(brightness, mask, cell_px=8)) * mask
    spread = local_mean(ratio.abs(), mask, cell_px=8) + NOISE_LEVEL
    return 2 * ratio, (ratio / spread).clamp(-5, 5) * 0.7
