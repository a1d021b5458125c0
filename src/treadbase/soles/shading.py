"""One fact that renders understate: on real rubber of one colour, the tops are the brighter parts.

A rib and a groove can look alike, and a network tells them apart by details that differ between
renders and photos. So its belief is weighed against brightness.
"""

import numpy as np
from scipy.special import expit

from treadbase.images import blur, blur_within


def with_shading(contact: np.ndarray, photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The chance of contact, given a network's and the standing photo."""
    belief = 2 * contact - 1
    brightness = np.log(photo @ np.full(3, 1 / 3, np.float32) + 0.05)
    ratio = blur(brightness, 1.4) - blur_within(brightness, mask, 10)
    spread = blur_within(np.abs(ratio), mask, 10)
    lit = np.clip(ratio / (spread + 0.008), -2, 2)
    # Contrast this strong is a change of colour, which says nothing about height.
    one_colour = 1 / (1 + np.square(np.square(spread / 0.25)))
    evidence = (2 - one_colour) * belief + 0.3 * blur_within(belief, mask, 10) + one_colour * lit
    return expit(2.5 * evidence) * mask
