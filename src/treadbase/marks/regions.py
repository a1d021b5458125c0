"""Divide the marked parts of a picture into regions that one shoe could have left.

A toe and a heel that printed apart are joined, and marks that cross are parted.
"""

import cv2
import numpy as np
import scipy  # Its slower parts load only if they are used.
from scipy import ndimage

from treadbase import geometry
from treadbase.marks.sighting import SEEN

SOLE_CM = np.array([11.5, 31.0])  # the width and length of a large sole
ROOM = np.array([1.3, 1.2])  # how much larger than that one mark may seem
RIM = 0.65  # A region ends where the chance falls to this share of the highest.
SMALLEST_CM2, SMALLEST_REMAINDER_CM2 = 9.0, 45.0
MOST_REGIONS = 6
CERTAIN = 0.97  # The finder is seldom this sure of a label, a leaf or the side of a shoe.
IN_LINE = 1.15  # A patch that widens a group by less than this lies end to end with it.
# A region longer than the first, whose certain part is a sole's length, ends the third beyond that.
OVERLONG_CM, SHORT_SOLE_CM, UNSURE_END_CM = 34.0, 24.0, 1.5
EMPTY_COST = 0.35  # of bare floor under a sole's shape, against marked floor under it
OUTLINE_POINTS = 16


def shoe_regions(chance: np.ndarray, cells_per_cm: float) -> list[np.ndarray]:
    """Masks over the grid of `chance`, the likeliest mark first."""
    labels, count = ndimage.label(chance > RIM * max(chance.max(), SEEN))
    patches = [labels == label for label in range(1, count + 1)]
    patches = [p for p in patches if chance[p].max() > SEEN and p.sum() > 2 * cells_per_cm**2]
    regions = [
        _trimmed(region, chance, cells_per_cm)
        for group in _joined(sorted(patches, key=np.sum, reverse=True), chance, cells_per_cm)
        for region in _parted(group, chance, cells_per_cm)
        if region.sum() > SMALLEST_CM2 * cells_per_cm**2
    ]
    return sorted(regions, key=lambda region: -np.sum(chance[region] ** 3))[:MOST_REGIONS]


def outline_of(region: np.ndarray, margin: float) -> np.ndarray:
    """A convex polygon around a region, with few enough points to drag."""
    grown = geometry.signed_distance(region) > -margin
    corners = [[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]]
    points = cv2.findNonZero(grown.astype(np.uint8)).reshape(-1, 1, 2) + np.array(corners)
    polygon = hull = cv2.convexHull(points.reshape(-1, 2).astype(np.float32))
    tolerance = 0.2
    while len(polygon) > OUTLINE_POINTS:
        polygon, tolerance = cv2.approxPolyDP(hull, tolerance, True), tolerance * 1.3
    return polygon.reshape(-1, 2)


def fits_one_shoe(points: np.ndarray, px_per_cm: float) -> bool:
    """Whether these (x, y) points could all lie under one sole."""
    return bool((sides_of(points) / px_per_cm <= ROOM * SOLE_CM).all())


def sides_of(points: np.ndarray) -> np.ndarray:
    """The width and length of the narrowest rectangle around points."""
    return np.sort(cv2.minAreaRect(points.astype(np.float32))[1])


def _joined(patches: list[np.ndarray], chance: np.ndarray, cells_per_cm: float) -> list[np.ndarray]:
    def belong_together(group: np.ndarray, patch: np.ndarray) -> bool:
        both = np.argwhere(group | patch)
        in_line = sides_of(both)[0] < IN_LINE * sides_of(np.argwhere(group))[0]
        is_a_heel = in_line and chance[patch].max() > CERTAIN
        # Any other joining is stricter than parting: two shoes side by side are not far apart.
        return fits_one_shoe(both, cells_per_cm / (1 if is_a_heel else ROOM[1]))

    groups: list[np.ndarray] = []
    for patch in patches:
        if (group := next((g for g in groups if belong_together(g, patch)), None)) is None:
            groups.append(patch.copy())
        else:
            group |= patch
    return groups


def _parted(group: np.ndarray, chance: np.ndarray, cells_per_cm: float) -> list[np.ndarray]:
    """Cover a region with soles, the best first. Where two cross, both keep the shared part."""
    if fits_one_shoe(np.argwhere(group), cells_per_cm):
        return [group]
    shapes = [_sole_shape(degrees, cells_per_cm) for degrees in range(0, 180, 6)]
    uncovered, parts = group.copy(), list[np.ndarray]()
    while uncovered.sum() > SMALLEST_REMAINDER_CM2 * cells_per_cm**2 and len(parts) < MOST_REGIONS:
        worth = np.select([uncovered, group], [chance, 0.2 * chance], -EMPTY_COST)
        gains = np.array([scipy.signal.fftconvolve(worth, shape, "same") for shape in shapes])
        best, row, column = map(int, np.unravel_index(gains.argmax(), gains.shape))
        placing = geometry.translation(column, row) @ geometry.centred(
            np.eye(3), shapes[best].shape, (1, 1)
        )
        sole = geometry.warp(shapes[best], placing, group.shape) > 0.5
        if parts and (sole & uncovered).sum() < SMALLEST_REMAINDER_CM2 * cells_per_cm**2:
            break
        parts.append(sole & group)
        uncovered &= ~sole
    return parts or [group]


def _trimmed(region: np.ndarray, chance: np.ndarray, cells_per_cm: float) -> np.ndarray:
    """Without a label or a smear that runs on from one end of a whole sole."""
    points = np.argwhere(region)
    along_cm = points @ np.linalg.eigh(np.cov(points.T))[1][:, -1] / cells_per_cm
    sure_cm = along_cm[chance[region] > CERTAIN]
    if np.ptp(along_cm) < OVERLONG_CM or not sure_cm.size or np.ptp(sure_cm) < SHORT_SOLE_CM:
        return region
    trimmed = region.copy()
    trimmed[region] = np.abs(along_cm - along_cm.clip(min(sure_cm), max(sure_cm))) < UNSURE_END_CM
    return trimmed


def _sole_shape(degrees: float, cells_per_cm: float) -> np.ndarray:
    """A rectangle of a sole's size with rounded ends, turned about the middle of its picture."""
    half_width, half_length = SOLE_CM * cells_per_cm / 2
    reach = int(half_length) + 1
    places = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    across, along = np.tensordot(geometry.rotation(degrees)[:2, :2], places, 1)
    return ((across / half_width) ** 4 + (along / half_length) ** 4 < 1).astype(np.float32)
