"""Paint and kerbs: thin bright things on the ground, too narrow for a region of their own."""

import cv2
import numpy as np

from treadbase.images import blur, blur_within


def markings(
    brightness: np.ndarray,
    ground: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
    value: np.ndarray,
) -> np.ndarray:
    """How much lighter than its surroundings each pixel of a marking is, in log units.

    A fleck of sunlight is thin and bright too, so a shape counts only if its returns, at
    `places`, are also stronger than those beside it.
    """
    width = max(brightness.shape) // 80 * 2 + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width // 4 * 2 + 1))
    smooth = blur(brightness, 0.8)
    # Closing first fills the asphalt's grain, which would lower the level that paint rises from.
    level = cv2.morphologyEx(
        cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((3, 3))), cv2.MORPH_OPEN, disc
    )
    rise = np.maximum(smooth - level, 0) * ground
    count, shapes = cv2.connectedComponents((rise > 0.2).astype(np.uint8))

    plain, values = np.zeros((2, *brightness.shape), np.float32)
    plain[places], values[places] = (shapes[places] == 0) & ground[places], value
    excess = np.clip(value - blur_within(values, plain, width / 2)[places], -1, 1)
    total, hits = (np.bincount(shapes[places], weights, count) for weights in (excess, None))
    confirmed = (total > 0.3 * np.sqrt(hits + 1)) & (total > 0.04 * hits)
    confirmed[0] = False
    return np.minimum(rise, 1.1) * blur(confirmed[shapes], 0.5)
