"""The network that finds a sole, and tells a sole view from other views of a shoe."""

import torch
from torch import nn

from treadbase.networks import backbone
from treadbase.networks.blocks import Decoder, conv_block, normalise_channels
from treadbase.networks.weights import Network

# The first look takes in the whole photo; the second, the standing sole with a margin.
WHOLE_SHAPE, CLOSE_SHAPE, CLOSE_LENGTH_PX = (224, 224), (352, 192), 310


class OutlineNet(Network):
    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 48, 48, 48)
        self.edges = nn.Sequential(conv_block(3, 16, kernel=4, stride=2), conv_block(16, 16))
        self.adapt = nn.ModuleList(
            nn.Sequential(conv_block(a, b, kernel=1), nn.Dropout2d(0.15))
            for a, b in zip(backbone.WIDTHS, widths[1:], strict=True)
        )
        self.decoder = Decoder(widths, residual=True)
        self.mask = nn.Sequential(nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))
        self.view = nn.Sequential(nn.Dropout(0.3), nn.Linear(backbone.WIDTHS[-1], 1))

    @staticmethod
    def describe(photos: torch.Tensor) -> list[torch.Tensor]:
        """The frozen part, apart so that training can reuse it."""
        return [normalise_channels(maps) for maps in backbone.backbone_features(photos)]

    def forward(
        self, photos: torch.Tensor, described: list[torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits: (N, 1, H, W) that a pixel is sole, and (N,) that the picture shows a sole."""
        levels = [adapt(maps) for adapt, maps in zip(self.adapt, described, strict=True)]
        mask = self.mask(self.decoder([self.edges(photos * 4 - 2), *levels]))
        return mask.float(), self.view(described[-1].mean((2, 3))).float()[:, 0] * 2
