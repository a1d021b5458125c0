"""The sizes of ShoeRinsics, and the rows of its Table 2 as settings."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Preset:
    """The networks' sizes, and how they train. The defaults are the paper's (section 6.1)."""

    # Ours on pretrained features, the authors' exactly, or theirs in outline at any `widths`.
    decomposer: Literal["pretrained", "authors", "plain"]
    widths: tuple[int, ...]  # of the decomposer, finest level first
    renderer_widths: tuple[int, ...]
    translator_width: int
    translator_blocks: int
    discriminator_widths: tuple[int, ...]
    patch_px: int  # a multiple of 16
    steps: tuple[int, int, int, int]  # in each stage
    batch: int = 8
    translator_batch: int = 8
    mixed_batch: tuple[int, int] = (8, 8)  # renders and photos, in the last stage
    rates: tuple[float, float] = (1e-3, 1e-4)  # for a new network, and for fine-tuning one
    short_run: bool = False  # Muon, weight decay and a falling rate get more from few steps.


PRESETS = {
    "standard": Preset(
        decomposer="pretrained",
        widths=(24, 48, 96, 128),
        renderer_widths=(8, 16, 32, 32),
        translator_width=16,
        translator_blocks=4,
        discriminator_widths=(32, 64, 128),
        patch_px=160,
        steps=(2_400, 700, 400, 3_600),
        batch=6,
        translator_batch=2,
        mixed_batch=(3, 3),
        rates=(3e-3, 2e-3),
        short_run=True,
    ),
    "paper": Preset(
        decomposer="authors",
        widths=(),
        renderer_widths=(32, 64, 128, 256, 256, 256),
        translator_width=64,
        translator_blocks=9,
        discriminator_widths=(64, 128, 256, 512),
        patch_px=128,
        # The paper gives 20M steps for the first two stages; its authors' code runs 100K in each.
        steps=(100_000,) * 4,
    ),
    "middle": Preset(
        decomposer="plain",
        widths=(16, 32, 64, 128, 128),
        renderer_widths=(16, 32, 64, 128, 128),
        translator_width=16,
        translator_blocks=4,
        discriminator_widths=(32, 64, 128),
        patch_px=96,
        steps=(14_000, 8_000, 8_000, 5_500),
    ),
    "small": Preset(
        decomposer="plain",
        widths=(8, 16, 32, 48),
        renderer_widths=(8, 16, 32, 48),
        translator_width=8,
        translator_blocks=2,
        discriminator_widths=(16, 32, 32),
        patch_px=48,
        steps=(2_000,) * 4,
    ),
}


@dataclass(frozen=True)
class Method:
    """Which of the paper's means a run uses. The defaults are the full system."""

    translator: bool = True  # renders are restyled as photos
    renderer: bool = True  # a photo must be redrawn from its parts
    pseudo_albedo: bool = True
    labels: bool = True  # ours: the labels, prints and depth maps that any of the photos have
    colourways: bool = True  # ours: two photos of one design must give one tread
    # How features are aligned: by fooling a discriminator, by reversing its gradient (UDAB),
    # or by fitting a second encoder to the first one's frozen features (ADDA).
    alignment: Literal["none", "adversarial", "reversal", "second-encoder"] = "adversarial"
    integrate_normals: bool = False  # depth comes from the normals, as in RIN
    depth_only: bool = False  # no loss on albedo, normals or light
    whole_images: bool = False  # in place of patches

    @property
    def adapts(self) -> bool:
        """Whether it learns from real photos, and so has a fourth stage."""
        return self.labels or self.translator or self.renderer or self.alignment != "none"


_SYNTHETIC_ONLY = Method(
    translator=False,
    renderer=False,
    pseudo_albedo=False,
    labels=False,
    colourways=False,
    alignment="none",
)

METHODS = {
    "synthetic-only": _SYNTHETIC_ONLY,
    "shoerinsics": Method(),
    "labelled": replace(_SYNTHETIC_ONLY, pseudo_albedo=True, labels=True, colourways=True),
    "without-labels": Method(labels=False, colourways=False),
    "without-colourways": Method(colourways=False),
    "without-discriminator": Method(alignment="none"),
    "without-translator": Method(translator=False),
    "without-renderer": Method(renderer=False),
    "rin": replace(_SYNTHETIC_ONLY, renderer=True, integrate_normals=True),
    "adda": replace(_SYNTHETIC_ONLY, alignment="second-encoder"),
    "udab": replace(_SYNTHETIC_ONLY, alignment="reversal"),
    "cycada": replace(_SYNTHETIC_ONLY, translator=True, alignment="adversarial"),
    "depth-only": replace(_SYNTHETIC_ONLY, depth_only=True),
    "whole-images": replace(_SYNTHETIC_ONLY, whole_images=True),
}
