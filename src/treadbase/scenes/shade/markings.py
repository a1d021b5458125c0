"""Paint and kerbs: thin bright things on the ground, too narrow for patches of their own."""

import cv2
import numpy as np

from treadbase.formats.images import blur, blur_within
from treadbase.scenes.tones import Tones, ramp

WIDEST_SHARE = 1 / 40  # of the photo's longer side
LEAST_RISE = 0.25  # above the road, in log brightness
MOST_RISE = 1.3
SUNLIT_PERCENTILE = 85
SHADED_BY = (0.3, 0.8)  # below the sunlit ground: from surely in the sun, to surely not
# How much stronger a shape's returns must be than those beside it, in standard errors.
PROOF_IN_SUN = -0.5
PROOF_IN_SHADE = 3
PROOF_IF_WARMER = 3
WARMER_BY = (0.1, 0.4)  # than the ground beside it: from surely not, to surely so
LEAST_EXCESS_IN_SHADE = 0.35  # of a typical return, however many agree


def markings(
    tones: Tones,
    ground: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
    value: np.ndarray,
    noise: float,
) -> np.ndarray:
    """How much lighter than its surroundings each pixel of a marking is, in log units.

    A fleck of sunlight is thin and bright too, but it lies in shade and is warmer than that
    shade. Such a shape counts only if its returns, at `places`, are stronger than those beside it.
    """
    if not ground.any():
        return np.zeros_like(tones.light)
    width = int(max(ground.shape) * WIDEST_SHARE) | 1
    level, rise = level_and_rise(tones, ground, width)
    count, shapes = cv2.connectedComponents((rise > LEAST_RISE).astype(np.uint8))
    bare = ((shapes == 0) & ground).astype(np.float32)

    # Each return, less the mean of those on bare ground near it.
    bare_hits, values = np.zeros((2, *ground.shape), np.float32)
    bare_hits[places], values[places] = bare[places], value
    excess = np.clip(value - blur_within(values, bare_hits, width / 2)[places], -1, 1)
    hits = np.bincount(shapes[places], minlength=count)
    total_excess = np.bincount(shapes[places], excess, count)

    area = np.bincount(shapes.ravel(), minlength=count).clip(1)

    def mean(picture: np.ndarray) -> np.ndarray:
        return np.bincount(shapes.ravel(), picture.ravel(), count) / area

    sunlit = np.percentile(level[ground], SUNLIT_PERCENTILE)
    warmth = tones.hue[..., 0]
    shaded = ramp(mean(sunlit - level), SHADED_BY)
    warmer = ramp(mean(warmth - blur_within(warmth, bare, width / 2)), WARMER_BY)
    needed = PROOF_IN_SUN + (PROOF_IN_SHADE - PROOF_IN_SUN) * shaded + PROOF_IF_WARMER * warmer
    painted = (
        (total_excess > needed * noise * np.sqrt(hits + 1))
        & (total_excess >= LEAST_EXCESS_IN_SHADE * shaded * hits)
        & (area > width / 3)
    )
    painted[0] = False  # Shape 0 is everything else.
    return np.minimum(rise, MOST_RISE) * blur(painted[shapes], 0.5)


def level_and_rise(tones: Tones, ground: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The brightness around things thinner than `width`, and the rise of those on the ground."""
    light = blur(tones.light, 0.7)
    # Closing first fills the asphalt's grain, which would lower the level that paint rises from.
    filled = cv2.morphologyEx(light, cv2.MORPH_CLOSE, np.ones((3, 3)))
    foreshortened = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width // 2 | 1))
    level = cv2.morphologyEx(filled, cv2.MORPH_OPEN, foreshortened)
    return level, np.maximum(light - level, 0) * ground
