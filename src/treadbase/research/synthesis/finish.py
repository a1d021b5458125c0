"""What real photos show, and the renderers' light does not explain."""

import numpy as np
from numpy.random import Generator

from treadbase.formats.images import blur_within
from treadbase.research.synthesis.randomness import log_uniform


def deepened(rng: Generator, render: np.ndarray, depth: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """An (H, W, 3) render whose grooves are darker, and its tops lighter, than they came out.

    Brightness follows relief much more closely in shops' photos than in renders. A network that
    is not shown this takes real grooves for ribs.
    """
    below_surroundings = depth - blur_within(depth, mask, log_uniform(rng, 4, 24))
    # Rubber scatters its own colour into its grooves, so a pale one's are less dark, and a bright
    # one's are more vivid.
    strength = rng.uniform(0.1, 1.8) * (1.1 - render)
    return render * np.exp(-below_surroundings[..., None] * strength)
