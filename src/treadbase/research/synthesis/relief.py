"""A sole's shape, and how a mould turns a flat pattern into it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from treadbase.formats.images import blur
from treadbase.research.synthesis.fields import LENGTH_MM, X, Y, ramp
from treadbase.research.synthesis.randomness import log_uniform
from treadbase.soles.integration import normals_of

# Rubber gives about this much under a person's weight.
CONTACT_MM = 0.35


@dataclass(frozen=True)
class Relief:
    """(H, W) arrays over the standard frame."""

    mask: np.ndarray  # the sole, with any midsole and upper that show
    depth: np.ndarray  # 0..1, as under a person's weight; low is contact
    contact: np.ndarray  # what prints
    height_mm: np.ndarray  # towards the camera, with the curvature that a step flattens
    parts: np.ndarray  # whole numbers: the pieces that may differ in colour

    def normals(self) -> np.ndarray:
        """(H, W, 3) unit vectors, with x to the right, y up and z towards the camera."""
        return normals_of(self.height_mm)


def mould(rng: Generator, field: np.ndarray, depth_mm: float) -> np.ndarray:
    """Millimetres below the ground plane: flat tops where `field` is positive, drafted walls."""
    # How far a wall leans, in mm for each mm of depth: mostly steep, and sometimes a V.
    draft = log_uniform(rng, 0.04, 0.5) if rng.random() < 0.85 else rng.uniform(0.6, 1.8)
    wall_mm = 0.3 + depth_mm * draft
    if rng.random() < 0.15:
        # Grooves with a round bottom.
        return depth_mm * (1 - np.exp(np.minimum(field, 0) / wall_mm * 1.5))
    recess = depth_mm * np.clip(-field / wall_mm, 0, 1)
    if rng.random() < 0.12:
        # A chamfer around each top.
        recess += rng.uniform(0.2, 0.7) * (1 - ramp(field + 0.2, rng.uniform(0.6, 1.6)))
    return recess


def curvature_mm(rng: Generator, edge_mm: np.ndarray) -> np.ndarray:
    """How far toe spring, heel bevel, a rounded edge and camber lift an unloaded sole."""
    toe = np.maximum(1 - Y / rng.uniform(50, 100), 0) ** 2 * rng.uniform(2, 22)
    heel = np.maximum(1 - (LENGTH_MM - Y) / 50, 0) ** 2 * rng.uniform(0, 10)
    edge = np.exp(-np.maximum(blur(edge_mm, 4), 0) / rng.uniform(3, 12)) * rng.uniform(0, 2.5)
    camber = (X / 50) ** 2 * rng.uniform(0, 2)
    return toe + heel + edge + camber
