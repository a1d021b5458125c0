"""Give the ground back its pattern where no shadow falls.

A scanner is too coarse to show kerbs, slabs and worn paint, so the network learns to take
them for shade. But daylight on the ground is smooth, apart from the edges of shadows, and those
are far stronger than such patterns. All values are logs.
"""

import cv2
import numpy as np

from treadbase.formats.images import blur, blur_within
from treadbase.scenes.tones import ramp

# As shares of the picture's height.
THIN, NEAR_AN_EDGE = 0.03, 0.045
NOISE_PX = 1.2
# Each pair runs from surely not, to surely so.
SHADOW_CONTRAST = (0.7, 1.2)  # the shade nearby varies by so much at a shadow's edge
SHADED_BY = (0.5, 1.1)  # below the sunlit ground
WARMER_BY = (0.12, 0.35)  # than the ground around it, for a bright thing to be a fleck of sun
PLAIN_CONTRAST = (0.1, 0.25)  # Anything fainter is more likely sheen.
SUNLIT_PERCENTILE = 85


def pattern_in(shade: np.ndarray, warmth: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """What of an (H, W) shade is the ground's own pattern. `warmth` is the photo's first hue."""
    if not ground.any():
        return np.zeros_like(shade)
    calm, warmth, reach_px = blur(shade, NOISE_PX), blur(warmth, NOISE_PX), THIN * len(shade)
    without_thin = cv2.morphologyEx(calm, cv2.MORPH_OPEN, _patch(THIN, shade))
    below_the_sun = np.percentile(without_thin[ground], SUNLIT_PERCENTILE) - without_thin
    warmer = warmth - blur_within(warmth, ground, reach_px)
    may_be_sun = np.maximum(ramp(below_the_sun, SHADED_BY), ramp(warmer, WARMER_BY))
    light = (without_thin + (calm - without_thin) * may_be_sun).astype(np.float32)

    nearby = _patch(NEAR_AN_EDGE, shade)
    brightest = cv2.dilate(np.where(ground, light, light.min()), nearby)
    darkest = cv2.erode(np.where(ground, light, light.max()), nearby)
    even = ground * (1 - ramp(brightest - darkest, SHADOW_CONTRAST))

    level = blur_within(without_thin, even + 1e-3, reach_px)
    level += blur_within(np.clip(calm - level, -0.2, 0.2), even + 1e-3, reach_px / 2)
    return blur(even, 2) * ramp(np.abs(calm - level), PLAIN_CONTRAST) * (shade - level)


def _patch(share: float, picture: np.ndarray) -> np.ndarray:
    """Wider than high, as the ground is foreshortened."""
    side = round(share * len(picture)) | 1
    return np.ones((side, 2 * side + 1), np.uint8)
