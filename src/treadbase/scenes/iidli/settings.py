"""IID-LI's sizes, and its supplement's ablations as settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Densifier:
    """The deep image prior that fills in intensity, and how it is fitted."""

    widths: tuple[int, ...] = (16, 16, 32, 32)
    noise_channels: int = 8
    steps: int = 120
    rate: float = 0.02
    guided: bool = True  # it sees the photo, and must redraw it
    height_px: int = 96  # taller frames are densified at this height, then enlarged
    pooled: bool = False  # the quick form in `pooling`, which has sizes of its own


DENSIFIERS = {
    "small": Densifier(height_px=160, pooled=True),
    # The supplement gives no sizes, so these are the deep image prior's own for inpainting.
    "paper": Densifier((128,) * 5, noise_channels=32, steps=6000, rate=0.01, height_px=1024),
}


@dataclass(frozen=True)
class StreetPreset:
    """The networks, their densifier, and how long they train."""

    widths: tuple[int, ...]  # the picture is halved between each and the next
    blocks: int
    discriminator_scales: int
    densifier: Densifier
    crop_px: tuple[int, int]  # high and wide
    batch: int
    rate: float
    steps: int
    height_px: int = 1024  # only taller photos are shrunk
    stretch: float = 1  # the most by which a crop is stretched or squeezed, each way
    held: int = 64  # frames of each folder that are in memory at once
    # The widths of the U-Net in `DividingIidLi`. With none, the network is the published one.
    levels: tuple[int, ...] = ()
    # USI3D's losses need seven more networks, so they may be taken on a corner of one crop,
    # and only once in so many steps.
    usi3d_px: int | None = None
    usi3d_every: int = 1
    # At the paper's 10, a small network keeps its content code stable by blurring the picture.
    content_weight: float = 10
    # At the paper's 1, it fools a small discriminator with stripes.
    adversarial_weight: float = 1
    betas: tuple[float, float] = (0.5, 0.999)
    weight_decay: float = 1e-4


STREET_PRESETS = {
    "paper": StreetPreset(
        widths=(64, 128, 256),
        blocks=4,
        discriminator_scales=3,
        densifier=DENSIFIERS["paper"],
        crop_px=(256, 256),
        batch=1,
        rate=1e-4,
        steps=200_000,
    ),
    "small": StreetPreset(
        widths=(8, 32),
        blocks=1,
        discriminator_scales=2,
        densifier=DENSIFIERS["small"],
        crop_px=(160, 128),  # As high as a frame, since the network learns where its edges are.
        batch=8,
        rate=2e-3,
        steps=30_000,
        height_px=160,
        stretch=1.3,
        held=256,
        levels=(16, 32, 48, 64, 96, 96),
        usi3d_px=32,
        usi3d_every=4,
        content_weight=0.1,
        adversarial_weight=0.1,
        betas=(0.9, 0.99),
        weight_decay=0.03,
    ),
}


@dataclass(frozen=True)
class StreetMethod:
    """What the model is given, and which losses it learns from."""

    lidar: bool = True  # intensity is a fourth input
    densify: bool = True
    gamma: bool = True  # pictures are in linear light, and not in sRGB
    levelled: bool = True  # intensity is corrected, and every photo is given one exposure
    intensity_weight: float = 20
    hue_weight: float = 0


STREET_METHODS = {
    "iid-li": StreetMethod(),
    "usi3d": StreetMethod(lidar=False, densify=False, intensity_weight=0),
    "without-lid": StreetMethod(densify=False),
    "without-intensity-loss": StreetMethod(intensity_weight=0),
    "without-gamma": StreetMethod(gamma=False),
    "without-levelling": StreetMethod(levelled=False),
    "intensity-weight-5": StreetMethod(intensity_weight=5),
    "hue-weight-5": StreetMethod(hue_weight=5),
}
