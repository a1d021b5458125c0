"""From the samples that a picture file stores to the grey or sRGB pixels that a viewer shows."""

from dataclasses import dataclass
from typing import Literal

import cv2
import imagecodecs
import numpy as np

Space = Literal["gray", "rgb", "cmyk"]
CHANNELS: dict[Space, int] = {"gray": 1, "rgb": 3, "cmyk": 4}

# Floats, and signed or 32-bit integers, state no white. Programs that write them use these.
USUAL_WHITES = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
# Processing leaves floats a little over white, and a few of them anywhere at all.
OVERSHOOT, BRIGHT_PERCENTILE = 1.25, 99.5
# A usual white that is this many times the bright samples would leave the picture near black.
TOO_DARK = 8
SRGB = imagecodecs.cms_profile("srgb")
# sRGB's white and primaries, each as x, y and luminance, with no tone curve.
WHITE, PRIMARIES = (0.3127, 0.329, 1), (0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1)
LINEAR: dict[Space, bytes] = {
    "gray": imagecodecs.cms_profile("gray", whitepoint=WHITE, gamma=1.0),
    "rgb": imagecodecs.cms_profile("rgb", whitepoint=WHITE, primaries=PRIMARIES, gamma=1.0),
}


@dataclass(frozen=True)
class Samples:
    """A picture as its file stores it."""

    colour: np.ndarray  # (H, W, channels of the space), of any type
    space: Space
    alpha: np.ndarray | None = None  # (H, W, 1)
    profile: bytes | None = None  # ICC
    white: int | None = None  # the largest value, where the type has room for more
    white_is_zero: bool = False
    premultiplied: bool = False

    @classmethod
    def interleaved(
        cls, values: np.ndarray, profile: bytes | None, bits: int | None = None
    ) -> "Samples":
        """Grey or RGB, either of which may end in alpha. `bits` may be fewer than the type's."""
        values = np.atleast_3d(values)
        space: Space = "gray" if values.shape[2] < 3 else "rgb"
        colour, alpha = np.split(values, [CHANNELS[space]], axis=2)
        return cls(
            colour, space, alpha if alpha.size else None, profile, 2**bits - 1 if bits else None
        )


def displayed(samples: Samples) -> np.ndarray:
    """(H, W) or (H, W, 3) pixels of 8 or 16 bits, with any transparency over white."""
    colour = _full_range(samples.colour, samples.white)
    white = np.iinfo(colour.dtype).max
    alpha = None if samples.alpha is None else _full_range(samples.alpha, samples.white)
    if alpha is not None and samples.premultiplied:
        colour = cv2.divide(colour, alpha.repeat(colour.shape[2], 2), scale=white)
    if samples.white_is_zero:
        colour = white - colour
    pixels = _in_srgb(np.atleast_3d(colour), samples.space, samples.profile)
    if alpha is not None and alpha.min() < white:
        pixels = white - _product(white - pixels, alpha)
    return pixels[..., 0] if samples.space == "gray" else pixels


def _full_range(values: np.ndarray, white: float | None) -> np.ndarray:
    """As 8 or 16 bits, in which the largest value is white."""
    white = white or _white_of(values)
    if values.dtype in (np.uint8, np.uint16) and white == np.iinfo(values.dtype).max:
        return np.ascontiguousarray(values)
    scaled = np.nan_to_num(values.astype(np.float32), copy=False).clip(0, white)
    scaled *= 65535 / white
    return scaled.round(out=scaled).astype(np.uint16)


def _white_of(values: np.ndarray) -> float:
    if values.dtype in (np.uint8, np.uint16):
        return np.iinfo(values.dtype).max
    if values.dtype.kind in "iu":
        brightest = int(values.max())
        white = next((white for white in USUAL_WHITES if brightest <= white), brightest)
        return min(white, np.iinfo(values.dtype).max)
    finite = values[np.isfinite(values)]
    bright = float(np.percentile(finite, BRIGHT_PERCENTILE)) if finite.size else 0
    if bright <= OVERSHOOT:
        return 1
    fitting = (white for white in USUAL_WHITES if white / TOO_DARK < bright <= white * OVERSHOOT)
    return next(fitting, bright)


def _in_srgb(colour: np.ndarray, space: Space, profile: bytes | None) -> np.ndarray:
    """(H, W, 1 or 3). Like a viewer, this ignores a profile that is damaged or does not fit."""
    if profile:
        try:
            rgb = imagecodecs.cms_transform(
                colour[..., 0] if space == "gray" else colour,
                profile,
                SRGB,
                colorspace=space,
                outcolorspace="rgb",
                intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
                flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
            )
            return np.ascontiguousarray(rgb[..., 1:2]) if space == "gray" else rgb
        except imagecodecs.CmsError:
            pass
    if space == "cmyk":
        unprinted = np.iinfo(colour.dtype).max - colour
        return _product(unprinted[..., :3], unprinted[..., 3:])
    return colour


def _product(pixels: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Each channel times an (H, W, 1) share, in which the type's largest value stands for 1."""
    shares = share.repeat(pixels.shape[2], 2)
    scale = 1 / np.iinfo(share.dtype).max
    return np.atleast_3d(cv2.multiply(np.ascontiguousarray(pixels), shares, scale=scale))
