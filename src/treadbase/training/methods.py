"""ShoeRinsics' sizes, and the rows of its Table 2 as settings."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Preset:
    widths: tuple[int, ...]
    translator_width: int
    translator_blocks: int
    discriminator_widths: tuple[int, ...]
    patch_px: int
    batch: int
    steps: tuple[int, int, int, int]


PRESETS = {
    # The paper gives 20M steps for the first two stages; its authors' code runs 100K in each.
    "paper": Preset(
        (32, 64, 128, 256, 256, 256), 64, 9, (64, 128, 256, 512), 128, 8, (100_000,) * 4
    ),
    "small": Preset((8, 16, 32, 48), 8, 2, (16, 32, 32), 48, 8, (2_000,) * 4),
}


@dataclass(frozen=True)
class Method:
    """The defaults are the full system."""

    translator: bool = True
    renderer: bool = True
    pseudo_albedo: bool = True
    # How features are aligned: by fooling a discriminator, by reversing its gradient (UDAB),
    # or by fitting a second encoder to the first one's frozen features (ADDA).
    alignment: Literal["none", "adversarial", "reversal", "second-encoder"] = "adversarial"
    integrate_normals: bool = False
    depth_only: bool = False
    whole_images: bool = False

    @property
    def adapts(self) -> bool:
        return self.translator or self.renderer or self.alignment != "none"


METHODS = {
    "synthetic-only": Method(False, False, False, "none"),
    "shoerinsics": Method(),
    "without-discriminator": Method(alignment="none"),
    "without-translator": Method(translator=False),
    "without-renderer": Method(renderer=False),
    "rin": Method(False, True, False, "none", integrate_normals=True),
    "adda": Method(False, False, False, "second-encoder"),
    "udab": Method(False, False, False, "reversal"),
    "cycada": Method(True, False, False, "adversarial"),
    "depth-only": Method(False, False, False, "none", depth_only=True),
    "whole-images": Method(False, False, False, "none", whole_images=True),
}
