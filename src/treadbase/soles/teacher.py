"""A large decomposer that labels real photos for the shipped one, and is not shipped itself.

A small network that has seen only renders misreads real rubber. One built on DINOv2 (Oquab et al.
2023) carries much more over from renders to photos, and so can teach it. The recipe is that of
Depth Anything V2 (Yang et al. 2024).
"""

from collections.abc import Sequence

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import nn

from treadbase.networks import backbone
from treadbase.networks.blocks import conv_block, normalise_channels
from treadbase.networks.pretrained import DINOV2
from treadbase.soles.contact_net import ContactNet

PATCH_PX, PRETRAINED_PX = 14, 518  # of DINOv2's patches, and of the pictures that it learned on
JOINING_LEVEL, STRIDE_PX = 3, 16  # where its patches join the U-Net
TAPS = 3  # how many of its layers are read, evenly spaced


class Teacher(ContactNet):
    """A wider `ContactNet` that also reads the first `layers` of DINOv2, which it fine-tunes."""

    def __init__(self, widths: Sequence[int] = (48, 96, 192, 320, 320), layers: int = 9) -> None:
        from transformers import Dinov2Config, Dinov2Model

        super().__init__(widths, stages=2)
        self.settings = {"widths": widths, "layers": layers}
        config = Dinov2Config(num_hidden_layers=layers, image_size=PRETRAINED_PX)
        self.dinov2 = Dinov2Model(config)
        self.join = conv_block(TAPS * config.hidden_size, widths[JOINING_LEVEL], kernel=1)

    def load_dinov2(self) -> None:
        """Start its transformer from the published weights."""
        published = safetensors.torch.load_file(DINOV2.file())
        # The library renames the published tensors to suit its own version.
        kind, config = type(self.dinov2), self.dinov2.config
        self.dinov2 = kind.from_pretrained(None, config=config, state_dict=published)

    def pretrained_parameters(self) -> list[nn.Parameter]:
        """DINOv2's."""
        return list(self.dinov2.parameters())

    def _guides(self, picture: torch.Tensor) -> dict[int, torch.Tensor]:
        rows, columns = (side // STRIDE_PX for side in picture.shape[-2:])
        fitted = F.interpolate(picture, (rows * PATCH_PX, columns * PATCH_PX), mode="bilinear")
        pixels = (fitted - backbone.PIXEL_MEAN) / backbone.PIXEL_SPREAD
        _, *layers = self.dinov2(pixels, output_hidden_states=True).hidden_states
        spacing = len(layers) // TAPS
        taps = [  # each (N, channels, rows, columns), without the class token
            normalise_channels(tokens[:, 1:].unflatten(1, (rows, columns)).permute(0, 3, 1, 2))
            for tokens in layers[spacing - 1 :: spacing]
        ]
        return super()._guides(picture) | {JOINING_LEVEL: self.join(torch.cat(taps, 1))}
