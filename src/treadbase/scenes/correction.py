"""From raw intensity to something like reflectance, with no calibration but the scan itself.

A return depends on its laser's gain, on range and on the angle of incidence. On the ground,
angle follows from range, so one curve of range covers both.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from treadbase.scenes.returns import Returns

GROUND_WITHIN_M = 0.2


@dataclass(frozen=True)
class Reflectance:
    """For each return."""

    value: np.ndarray  # 1 is typical of the scene
    trust: np.ndarray  # 0..1; faint returns from far away say little
    ground: np.ndarray


def corrected(returns: Returns) -> Reflectance:
    intensity, count, typical = returns.intensity.astype(float), len(returns), returns.typical
    if returns.points is None:
        return Reflectance(intensity / typical, np.ones(count), np.zeros(count, bool))
    if returns.laser is not None:
        intensity = _without_stripes(intensity, returns, returns.laser)
    ground, distance = _on_ground(returns.points), np.linalg.norm(returns.points, axis=1)
    falloff = np.ones(count)
    for part in (ground, ~ground):
        if part.sum() > 200:
            falloff[part] = _falloff(intensity[part], distance[part], only_falls=part is not ground)
    return Reflectance(
        intensity / falloff.clip(0.25) / typical, np.minimum(falloff, 1) ** 3, ground
    )


def _without_stripes(intensity: np.ndarray, returns: Returns, laser: np.ndarray) -> np.ndarray:
    """Give each laser the gain that makes it agree with its neighbours above and below."""
    places = np.c_[returns.rows / 4, returns.columns]
    _, near = KDTree(places).query(places, min(24, len(places)))
    others = laser[near] != laser[:, None]
    _, laser = np.unique(laser, return_inverse=True)
    for _ in range(2):
        around = (intensity[near] * others).sum(1) / others.sum(1).clip(1)
        usable = (around > 0) & (intensity > 0)
        ratios = np.log(around[usable] / intensity[usable])
        counts = np.bincount(laser[usable], minlength=laser.max() + 1)
        if not usable.any():
            break
        gains = ndimage.median(ratios, laser[usable], np.arange(len(counts)))
        intensity = intensity * np.exp(0.8 * np.where(counts > 20, gains, 0).clip(-0.7, 0.7))[laser]
    return intensity


def _on_ground(points: np.ndarray) -> np.ndarray:
    """Near the roughly level plane below the camera that holds the most points."""
    rng, sample = np.random.default_rng(0), points[:: 1 + len(points) // 3000]
    a, b, c = sample[rng.integers(len(sample), size=(3, 300))]
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 1:2]) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
    heights = (normals * a).sum(1)
    support = (
        (np.abs(sample @ normals.T - heights) < 0.08).mean(0)
        * (normals[:, 1] > 0.9)
        * (heights > 0.3)
    )
    if support.max() < 0.08:
        return np.zeros(len(points), bool)
    gap = np.abs(points @ normals[support.argmax()] - heights[support.argmax()])
    return gap < GROUND_WITHIN_M + 0.006 * points[:, 2]


def _falloff(intensity: np.ndarray, distance: np.ndarray, only_falls: bool) -> np.ndarray:
    """The typical intensity at each point's range, over that of the nearer half."""
    order = np.argsort(distance)
    bands = np.array_split(order, int(np.clip(len(order) / 250, 2, 40)))
    ranges = [np.median(distance[band]) for band in bands]
    levels = np.array(
        [np.sort(intensity[b])[len(b) // 4 : 3 * len(b) // 4 + 1].mean() for b in bands]
    )
    near = max(float(np.median(levels[: len(levels) // 2])), 1e-6)
    if only_falls:
        # Upright things differ in colour with range, so only a lasting fall is the scanner's.
        levels = np.minimum(np.maximum.accumulate(levels[::-1])[::-1], near)
    return np.interp(distance, ranges, levels) / near
