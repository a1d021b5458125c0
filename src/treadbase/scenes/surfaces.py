"""What the cloud's own shape says about each return: its normal, and whether it is ground."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 20  # enough to span two scan lines, without which a plane is undetermined

# The ground plane, by RANSAC.
PLANE_TRIALS = 300
PLANE_SAMPLE = 3000  # points that vote
ON_PLANE_M = 0.08
LEAST_PLANE_SHARE = 0.08  # of the points; with less, the street is taken to have no ground
LEVEL_COSINE = 0.9  # it may tilt by 26 degrees to the camera
LOWEST_CAMERA_M = 0.3

# Which points belong to it.
GROUND_WITHIN_M = 0.2  # a kerb's height
GROUND_SAG = 0.006  # more for each metre ahead, since no road is a plane
TERRACE_WITHIN_M = 0.5  # flat and level, it is ground even this far from the plane
TERRACE_COSINE = 0.95
TERRACE_SCATTER = 0.3
KNEE_HEIGHT_M = 0.8
FOOT_RADIUS_M = 0.1


@dataclass(frozen=True)
class Surfaces:
    """For each return, in the camera's frame: x right, y down, z ahead."""

    normal: np.ndarray  # (N, 3), towards the camera
    scatter: np.ndarray  # 0 on a plane, to 1 in foliage
    thickness_m: np.ndarray  # how far its neighbours stray from their plane
    ground: np.ndarray


def find_surfaces(points: np.ndarray) -> Surfaces:
    """Fit a plane to the neighbours of each of the (N, 3) points."""
    _, near = KDTree(points).query(points, range(1, min(NEIGHBOURS, len(points)) + 1))
    offsets = points[near] - points[near].mean(1, keepdims=True)  # (N, neighbours, 3)
    # The axis along which they vary least is the normal.
    variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets / near.shape[1])
    thickness, breadth, _ = np.sqrt(np.abs(variances)).T
    normal = axes[..., 0] * -np.sign((axes[..., 0] * points).sum(1, keepdims=True))
    scatter = np.minimum(thickness / (breadth + 1e-9), 1)
    flat_and_level = (normal[:, 1] < -TERRACE_COSINE) & (scatter < TERRACE_SCATTER)
    return Surfaces(normal, scatter, thickness, _ground(points, flat_and_level))


def _ground(points: np.ndarray, flat_and_level: np.ndarray) -> np.ndarray:
    height = _height_above_ground(points)
    if height is None:
        return np.zeros(len(points), bool)
    ground = np.abs(height) < GROUND_WITHIN_M + GROUND_SAG * np.abs(points[:, 2])
    ground |= flat_and_level & (np.abs(height) < TERRACE_WITHIN_M)

    # The foot of a wall or a tyre is as low as the ground, but has points straight above it.
    from_above = points[:, ::2]
    knees = from_above[~ground & (height > GROUND_WITHIN_M) & (height < KNEE_HEIGHT_M)]
    to_a_knee, _ = KDTree(knees).query(from_above, distance_upper_bound=FOOT_RADIUS_M)
    return ground & (to_a_knee > FOOT_RADIUS_M)


def _height_above_ground(points: np.ndarray) -> np.ndarray | None:
    """Above the roughly level plane below the camera that holds the most points (RANSAC)."""
    sample = points[:: 1 + len(points) // PLANE_SAMPLE]
    # Each trial is the plane through three points: its downward normal, and its drop from here.
    a, b, c = sample[np.random.default_rng(0).integers(len(sample), size=(3, PLANE_TRIALS))]
    downs = np.cross(b - a, c - a)
    downs *= np.sign(downs[:, 1:2]) / (np.linalg.norm(downs, axis=1, keepdims=True) + 1e-9)
    drops = (downs * a).sum(1)
    plausible = (downs[:, 1] > LEVEL_COSINE) & (drops > LOWEST_CAMERA_M)
    support = (np.abs(sample @ downs.T - drops) < ON_PLANE_M).mean(0) * plausible
    best = support.argmax()
    return drops[best] - points @ downs[best] if support[best] >= LEAST_PLANE_SHARE else None
