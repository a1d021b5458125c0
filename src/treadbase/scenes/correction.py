"""From raw intensity to something like reflectance, with no calibration but the scan itself.

A return depends on its laser's gain, on range and on the angle of incidence. On the ground,
angle follows from range, so one curve of range covers both.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from treadbase.scenes.returns import Returns
from treadbase.scenes.surfaces import Surfaces, find_surfaces

# The fall with range is measured in bands that hold equally many returns.
FEWEST_FOR_A_CURVE = 200
RETURNS_PER_BAND = 250
MOST_BANDS = 40
WEAKEST_FALLOFF = 0.25  # making up for more would only enlarge noise
TRUST_POWER = 3  # a return that has fallen to half counts for an eighth

# A laser's gain is measured against the nearest returns of other lasers.
STRIPE_NEIGHBOURS = 24
FEWEST_FOR_A_GAIN = 20
LARGEST_LOG_GAIN = 0.7  # a factor of two
GAIN_ROUNDS = 2
GAIN_STEP = 0.8  # neighbouring lasers move at once, so full steps would overshoot


@dataclass(frozen=True)
class Reflectance:
    """(N,) values, one for each return."""

    value: np.ndarray  # 1 is typical of the street
    trust: np.ndarray  # 0..1; faint returns from far away say little
    surfaces: Surfaces | None  # unknown where intensity came as a picture


class Scan(NamedTuple):
    """A frame's returns, as they were read and as they were corrected."""

    returns: Returns
    reflectance: Reflectance


def corrected(returns: Returns) -> Reflectance:
    """Even out the lasers' gains and the fall with range."""
    intensity = returns.intensity.astype(float)
    if returns.points is None:
        return Reflectance(intensity / returns.typical, np.ones(len(returns)), None)
    if returns.laser is not None:
        intensity = _without_stripes(intensity, returns, returns.laser)

    surfaces = find_surfaces(returns.points)
    distance = np.linalg.norm(returns.points, axis=1)
    falloff = np.ones(len(returns))
    for part, upright in ((surfaces.ground, False), (~surfaces.ground, True)):
        if part.sum() > FEWEST_FOR_A_CURVE:
            falloff[part] = _falloff(intensity[part], distance[part], only_falls=upright)
    value = intensity / np.maximum(falloff, WEAKEST_FALLOFF) / returns.typical
    return Reflectance(value, np.minimum(falloff, 1) ** TRUST_POWER, surfaces)


def _without_stripes(intensity: np.ndarray, returns: Returns, laser: np.ndarray) -> np.ndarray:
    """Give each laser the gain that makes it agree with its neighbours above and below."""
    places = np.c_[returns.rows / 4, returns.columns]  # Squashed, to reach the next scan lines.
    _, near = KDTree(places).query(places, range(1, min(STRIPE_NEIGHBOURS, len(places)) + 1))
    others = laser[near] != laser[:, None]  # (N, neighbours)
    _, laser = np.unique(laser, return_inverse=True)
    for _ in range(GAIN_ROUNDS):
        around = (intensity[near] * others).sum(1) / others.sum(1).clip(1)
        usable = (around > 0) & (intensity > 0)
        if not usable.any():
            break
        ratios = np.log(around[usable] / intensity[usable])
        counts = np.bincount(laser[usable], minlength=laser.max() + 1)
        medians = ndimage.median(ratios, laser[usable], np.arange(len(counts)))
        log_gains = np.where(counts > FEWEST_FOR_A_GAIN, medians, 0)
        log_gains = log_gains.clip(-LARGEST_LOG_GAIN, LARGEST_LOG_GAIN)
        intensity = intensity * np.exp(GAIN_STEP * log_gains)[laser]
    return intensity


def _falloff(intensity: np.ndarray, distance: np.ndarray, only_falls: bool) -> np.ndarray:
    """The typical intensity at each point's range, over that of the nearer half."""
    count = int(np.clip(len(distance) / RETURNS_PER_BAND, 2, MOST_BANDS))
    bands = np.array_split(np.argsort(distance), count)
    ranges = [np.median(distance[band]) for band in bands]
    levels = np.array([_interquartile_mean(intensity[band]) for band in bands])
    near = max(float(np.median(levels[: count // 2])), 1e-6)
    if only_falls:
        # Upright things differ in colour with range, so only a lasting fall is the scanner's.
        levels = np.minimum(np.maximum.accumulate(levels[::-1])[::-1], near)
    return np.interp(distance, ranges, levels) / near


def _interquartile_mean(values: np.ndarray) -> float:
    return np.sort(values)[len(values) // 4 : 3 * len(values) // 4 + 1].mean()
