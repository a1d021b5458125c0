"""One fact that renders understate: on real rubber of one colour, the tops are the brighter parts.

A rib and a groove can look alike, and a network tells them apart by details that differ between
renders and photos. So its belief is weighed against brightness.
"""

import numpy as np
from scipy.special import expit

from treadbase.geometry import signed_distance
from treadbase.images import blur, blur_within


def with_shading(contact: np.ndarray, photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The chance of contact, given a network's and the standing photo."""
    belief, nearby = 2 * contact - 1, blur_within(contact, mask, 10)
    brightness = np.log(photo @ np.full(3, 1 / 3, np.float32) + 0.05)
    ratio = blur(brightness, 1.4) - blur_within(brightness, mask, 10)
    spread = blur_within(np.abs(ratio), mask, 10)
    lit = np.clip(ratio / (spread + 0.008), -2, 2)
    # Brightness says nothing where contrast is as strong as a change of colour, or off the tread.
    trust = np.minimum(nearby / 0.3, 1) / (1 + np.square(np.square(spread / 0.25)))
    evidence = (2 - trust) * belief + 0.3 * (2 * nearby - 1) + trust * lit
    # The outline takes in a sliver of the side wall, which would print as a line round the sole.
    wall = np.clip(1 - signed_distance(mask) / 5, 0, 1)
    return expit(2.5 * (evidence - 3 * wall)) * mask
