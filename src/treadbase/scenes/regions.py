"""The default decomposition: the photo says where edges are, and the laser which are albedo's.

The photo is cut into small patches, which are then joined, cheapest first, wherever the laser
sees no difference. A shadow's edge dissolves, because both sides return the same intensity. A
road marking's stays, as sharp as the photo drew it.
"""

import heapq
import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

from treadbase.images import blur, blur_within, shrink_to, to_linear
from treadbase.scenes.correction import Reflectance, corrected
from treadbase.scenes.markings import markings
from treadbase.scenes.returns import Returns

WORKING_PX = 1600
LARGEST_GAP_PX = 20_000
TYPICAL_ALBEDO = 0.17
Value = TypeVar("Value", float, np.ndarray)


@dataclass(frozen=True)
class Settings:
    """Costs are relative to the 1 at which joining stops."""

    laser: float = 1.5  # a difference in log intensity
    both: float = 3.0  # one that the photo shares
    hue: float = 2.0
    upright_edge: float = 0.7  # a difference in brightness, off the ground
    photo_share: float = 0.4  # of an upright region's albedo
    upright_gain: float = 0.1
    foliage: float = 2.5  # leaves are bright to the laser and dark to the eye


class Traits(NamedTuple, Generic[Value]):
    """Of one region, or of each pixel's region."""

    light: Value  # mean log brightness
    green: Value
    red: Value
    clear: Value  # 0..1: how much the hue can be believed
    trust: Value  # the number of returns, less the faint ones
    value: Value  # log reflectance
    ground: Value  # the share of returns on the ground; -1 with none at all
    area: Value


def region_albedo(
    photo: np.ndarray, returns: Returns, settings: Settings | None = None
) -> np.ndarray:
    """Linear RGB albedo, at the photo's size."""
    settings, small = settings or Settings(), shrink_to(photo, WORKING_PX)
    haze = np.minimum(np.percentile(small[::4, ::4], 0.2, axis=(0, 1)), 0.3)
    small = np.maximum((small - haze) / (1 - haze), 0)
    linear = to_linear(small).astype(np.float32)
    # A gentle curve keeps the detail in the shadows.
    labels = felzenszwalb(
        np.sqrt(small), scale=18, sigma=0.7, min_size=max(4, small.size // 50_000)
    )
    seen = corrected(returns)
    places = returns.places(labels.shape)
    sums = _sums(labels, linear, labels[places], seen)
    region = _joined(sums, _neighbours(labels), settings)
    traits = np.array([_traits(row) for row in sums.tolist()], np.float32)[region][labels]
    maps, brightness = Traits(*traits.transpose(2, 0, 1)), np.log(linear.mean(2) + 0.01)
    paint = markings(brightness, maps.ground > 0.5, places, seen.value)
    albedo = _coloured(maps, brightness, paint, settings)
    return cv2.resize(blur(albedo, 0.5), photo.shape[1::-1])


def _sums(labels: np.ndarray, linear: np.ndarray, hit: np.ndarray, seen: Reflectance) -> np.ndarray:
    """For each patch, sums over its pixels and its returns, so that joining two is an addition."""
    count = labels.max() + 1
    red, green, blue = np.log(linear + 0.004).reshape(-1, 3).T
    # Very dark and burnt-out pixels have no hue worth the name.
    clear = (np.minimum(linear.mean(2) / 0.04, 1) * (linear.max(2) < 0.97)).ravel() + 1e-3
    by_pixel = [
        None,
        (red + green + blue) / 3,
        clear,
        clear * (green - (red + blue) / 2),
        clear * (red - blue),
    ]
    by_return = [seen.trust, seen.trust * np.minimum(seen.value, 4), None, seen.ground]
    return np.column_stack(
        [np.bincount(labels.ravel(), values, count) for values in by_pixel]
        + [np.bincount(hit, values, count) for values in by_return]
    )


def _traits(sums: list[float]) -> Traits[float]:
    area, light, clear, green, red, trust, value, hits, ground = sums
    reflectance = math.log((value + 0.5) / (trust + 0.5) + 0.15)
    return Traits(
        light / area,
        green / clear,
        red / clear,
        clear / area,
        trust,
        reflectance,
        ground / hits if hits else -1,
        area,
    )


def _neighbours(labels: np.ndarray) -> list[set[int]]:
    pairs = np.r_[
        np.c_[labels[1:].ravel(), labels[:-1].ravel()],
        np.c_[labels[:, 1:].ravel(), labels[:, :-1].ravel()],
    ]
    neighbours: list[set[int]] = [set() for _ in range(labels.max() + 1)]
    for a, b in np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0).tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    return neighbours


def _cost(a: Traits[float], b: Traits[float], settings: Settings) -> float:
    light, value = a.light - b.light, a.value - b.value
    # Shadows are bluer than sunlight, so red against blue counts for little.
    hue = (abs(a.green - b.green) + 0.25 * abs(a.red - b.red)) * min(a.clear, b.clear)
    if min(a.ground, b.ground) < 0:  # One has no return, so only the photo can speak.
        unseen, other = (a, b) if a.ground < 0 else (b, a)
        if other.ground <= 0.5:
            return settings.hue * hue + 1.5 * abs(light)
        # A gap between scan lines may be ground; something as large as the sky is not.
        return settings.hue * hue + 0.5 * abs(light) + unseen.area / LARGEST_GAP_PX
    sure = math.sqrt(min(a.trust, b.trust, 12) / 12)
    edge = 0.1 + settings.upright_edge * (1 - min(a.ground, b.ground))
    return (
        settings.laser * sure * min(abs(value), 0.55)
        + settings.both * math.sqrt(sure) * max(0, value * min(max(light, -0.8), 0.8))
        + settings.hue * hue
        + edge * min(abs(light), 1.5)
        + 1.2 * (a.ground - b.ground) ** 2
    )


def _joined(sums: np.ndarray, neighbours: list[set[int]], settings: Settings) -> np.ndarray:
    """Each patch's region, which is named for the patch that is left holding its sums."""
    traits = [_traits(row) for row in sums.tolist()]
    queue = [
        (_cost(traits[a], traits[b], settings), a, b)
        for a, near in enumerate(neighbours)
        for b in near
        if a < b
    ]
    heapq.heapify(queue)
    parent = np.arange(len(sums))
    while queue:
        queued, a, b = heapq.heappop(queue)
        if b not in neighbours[a] or (cost := _cost(traits[a], traits[b], settings)) >= 1:
            continue
        if cost > queued + 0.02:  # The regions have grown since.
            heapq.heappush(queue, (cost, a, b))
            continue
        a, b = (a, b) if sums[a, 0] > sums[b, 0] else (b, a)
        sums[a] += sums[b]
        traits[a], parent[b] = _traits(sums[a].tolist()), a
        for other in neighbours[b] - {a}:
            neighbours[other].remove(b)
            neighbours[other].add(a)
            heapq.heappush(queue, (_cost(traits[a], traits[other], settings), a, other))
        neighbours[a] |= neighbours[b]
        neighbours[a] -= {a, b}
        neighbours[b] = set()
    while (parent != parent[parent]).any():
        parent = parent[parent]
    return parent


def _coloured(
    maps: Traits[np.ndarray], brightness: np.ndarray, paint: np.ndarray, settings: Settings
) -> np.ndarray:
    """Turn each pixel's region's traits, given as pictures, into albedo."""
    reach = max(brightness.shape) / 12
    upright = 1 - np.clip(maps.ground, 0, 1)
    measured = np.minimum(maps.trust / 4, 1)
    laser = (
        maps.value
        - settings.foliage * np.clip(maps.green - 0.04, 0, 0.3)
        + settings.upright_gain * upright
    )
    # Off the ground, infrared says less about colour, so brightness among neighbours has a say.
    weight = upright * (0.05 + measured)
    relative = np.clip(maps.light - blur_within(maps.light, weight + 1e-3, reach), -2.5, 2.5)
    share = np.maximum(settings.photo_share * upright, 0.6 * (1 - measured))
    grey = np.log(TYPICAL_ALBEDO) + laser * measured + share * relative

    grey += paint + 0.5 * upright * np.clip(
        brightness - blur(brightness, 1.5), -0.4, 0.4
    )  # fine texture
    hue = np.dstack(
        [maps.red / 2 - maps.green / 3, 2 * maps.green / 3, -maps.red / 2 - maps.green / 3]
    )
    colour = np.exp(hue * np.sqrt(maps.clear)[..., None])
    return np.clip(np.exp(grey)[..., None] * colour / colour.mean(2, keepdims=True), 0.002, 1)
