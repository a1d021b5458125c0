"""Tell a lab print's own ink from the rulers, labels and edges that share its scan.

The finder that outlines marks says roughly where the sole is, but it misses rims, rails and plain
heels. So it only starts the print off. All ink within the print's hull or near it is then taken
in, unless it is plainly something else. Leaving a scrap of ruler does little harm, whereas wiped
tread looks like damage.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from treadbase import geometry
from treadbase.conventions import SOLE_LENGTH_CM
from treadbase.errors import InputError
from treadbase.formats.images import blur
from treadbase.marks import regions
from treadbase.marks.sighting import SEEN, Sighting

FAINTEST_CONTRAST = 0.04
INKED = 0.25  # of the way from paper to the darkest ink
# A piece of ink is the sole's if this share of it lies there, and it is more than a speck.
MOSTLY, SPECK_PX = 0.6, 3
LARGE_PIECE = 1 / 20  # of the sole's area
FOLLOWED = 1 / 6  # of the root of that area: how far ink may be followed beyond the sole
ROOMY = 1.25  # times a sole's size, so that a misjudged scale does not part one
RIM_CM = 0.5  # how far a sole may reach beyond where the finder is sure of it, or beyond its ink
# A body of tread has no gap wider than the first, and is everywhere wider than the second.
WIDEST_GROOVE_CM, WIDEST_RULER_CM = 1.6, 3.5
MOST_MISSED = 0.2  # of that body. If the finder would drop more, it has mistaken a plain tread.
MAYBE_TREAD, RULED_OUT = 0.2, 0.05  # The finder's chance is below the second on most rulers.
SOLE_WIDTH_CM, STOUTEST_SOLE = 10.5, 2.1  # The second is a whole sole's least length over width.
CLOSE_CUT_ASPECT = 2.1  # A scan this many times as tall as wide was cut to one print.
LEAST_SPAN, WHOLE_SPAN = 0.75, 0.9  # of such a scan: what a sole spans at least, and as a rule
# Ink with gaps up to the first is one thing. Clutter is a strip, at least as long as the second and
# as slender as the third, that lies mostly farther than the fourth from the print; or twice as far,
# where the finder has not ruled it out.
GAP_CM, SHORTEST_STRIP_CM, SLENDER, APART_CM = 1.1, 5.5, 2.5, 0.75
THICKEST_RIM_CM, BOWED_CM = 0.7, 0.15  # But a line that is thin and bowed is a sole's rim,
ENCLOSED = 0.8  # and so much of no ruler lies within the print's hull.
STIPPLE_CM = 0.25  # the widest gap in a faint fringe that hangs on to the print
NEAR_CM = 1.0  # Any other ink that comes this near the print's hull is part of the print.
HAIRLINE_CM = 0.4, 1.0  # A stroke thinner and longer than this may be twice as far: a broken rim.
LUG_CM2 = 0.5  # So is this much ink at any distance, while part of the sole may be missing.


@dataclass(frozen=True)
class Ink:
    """Masks over a scan, and its tones. On a dark ground the paper is the darker of the two."""

    sole: np.ndarray  # what is kept
    printed: np.ndarray  # the sole's own ink, which sets its length and angle
    foreign: np.ndarray  # ink that is wiped off
    paper_grey: float
    ink_grey: float


def is_cut_close(scan: np.ndarray) -> bool:
    """Whether a scan has the shape of one upright print."""
    return len(scan) > CLOSE_CUT_ASPECT * scan.shape[1]


def ink_within(scan: np.ndarray, outlined: np.ndarray) -> Ink:
    """A person's outline is the print, whether or not all of it is inked."""
    if not outlined.any():
        raise InputError("the print is blank")
    paper, ink = _tones(scan, outlined)
    inked = (scan - paper) / (ink - paper) > INKED
    return Ink(outlined, outlined, inked & ~outlined, paper, ink)


def ink_found(scan: np.ndarray, sighting: Sighting) -> Ink:
    """The likeliest print on a grey scan."""
    found = _sole_in(scan, sighting)
    paper, ink = _tones(scan, found)
    darkness = (scan - paper) / (ink - paper)
    # Film and grey paper are darker all over than their lightest spot.
    inked = darkness > INKED + max(0, np.percentile(darkness[_rim(found)], 30))
    chance = geometry.warp(sighting.chance, sighting.to_picture, scan.shape, None)
    if not (printed := _own_ink(inked, found, chance)).any():
        raise InputError("the print is blank")

    width_px, length_px = _sides(printed)
    length_px = max(length_px, LEAST_SPAN * len(scan) * is_cut_close(scan))
    px_per_cm = max(width_px / SOLE_WIDTH_CM, length_px / SOLE_LENGTH_CM)
    printed |= _fringes(inked & ~printed, printed, px_per_cm)
    strips, loose = _sorted_out(inked & ~printed, printed, chance, px_per_cm)
    within = hull(printed := _gathered(printed, loose, px_per_cm))
    is_short = _sides(printed)[1] < LEAST_SPAN * len(scan)
    if is_cut_close(scan) and is_short and _is_too_stout(printed):
        # Part of the sole is still missing, so nothing can safely be wiped.
        everything = np.ones_like(inked)
        return Ink(everything, inked, ~everything, paper, ink)
    clutter = np.zeros_like(inked)
    for points in strips:
        clutter[tuple(points.T)] = within[tuple(points.T)].mean() < ENCLOSED
    around = found | _grown(within, RIM_CM * px_per_cm)
    wiped = _grown(clutter, SPECK_PX) & (chance < SEEN)
    sole = around & ~wiped | _grown(printed, SPECK_PX)
    return Ink(sole, printed, inked & ~sole, paper, ink)


def hull(mask: np.ndarray) -> np.ndarray:
    """The smallest convex mask around this one."""
    corners = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, 1) > 0


def _sole_in(scan: np.ndarray, sighting: Sighting) -> np.ndarray:
    """The likeliest print's area, with a rim; all of a scan in which none can be told."""
    # A scan holds a whole sole, which is surer of its scale than the tread's pattern is.
    px_per_cm = min(sighting.px_per_cm(), max(scan.shape) / SOLE_LENGTH_CM)
    cells_per_cm = px_per_cm / geometry.scale_of(sighting.to_picture)
    sole = np.zeros(scan.shape, bool)
    for region in regions.shoe_regions(sighting.chance, ROOMY * cells_per_cm)[:1]:
        sole = blur(geometry.warp(region, sighting.to_picture, scan.shape, None), 2) > 0.5
        sole = _grown(ndimage.binary_fill_holes(sole), RIM_CM * px_per_cm)

    bodies = _tread_bodies(scan, px_per_cm)
    touched = [body for body in bodies if (body & sole).any()] or bodies[:1]
    own = np.any([np.zeros_like(sole), *touched], axis=0)
    if (own & ~sole).sum() > MOST_MISSED * own.sum():
        sole |= _grown(own, RIM_CM * px_per_cm)
    return sole if sole.any() else ~sole


def _tread_bodies(scan: np.ndarray, px_per_cm: float) -> list[np.ndarray]:
    """The broad areas that are full of edges, largest first."""
    contrast = cv2.morphologyEx(blur(scan, 0.7), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    edges = contrast > np.percentile(contrast, 99) / 4
    bridging, narrowest = WIDEST_GROOVE_CM * px_per_cm / 2, WIDEST_RULER_CM * px_per_cm / 2
    cores = geometry.filled_regions(_grown(_grown(edges, bridging), -bridging - narrowest))
    return [_grown(core, narrowest) for core in cores]


def _tones(scan: np.ndarray, sole: np.ndarray) -> tuple[float, float]:
    """The paper's grey and the ink's. The paper is what lies at the sole's edge."""
    darkest, lightest = np.percentile(blur(scan, 0.75)[sole], [0.2, 99.8])
    if lightest - darkest < FAINTEST_CONTRAST:
        raise InputError("the print is blank")
    dark_paper = np.percentile(scan[_rim(sole)], 70) < (darkest + lightest) / 2
    return (darkest, lightest) if dark_paper else (lightest, darkest)


def _own_ink(inked: np.ndarray, sole: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Whole pieces of ink that seem to be the sole's; of a large one that leaves it, that part."""
    labels, count = ndimage.label(inked)
    areas = np.bincount(labels.ravel(), minlength=count + 1)
    on_sole = np.bincount(labels[sole], minlength=count + 1)
    may_be_tread = np.bincount(labels.ravel(), chance.ravel()) > MAYBE_TREAD * areas
    may_be_tread[_across_a_corner(labels)] = False
    whole = ((on_sole > MOSTLY * areas) | may_be_tread) & (areas > SPECK_PX)
    large = on_sole > LARGE_PIECE * sole.sum()
    # A lifter's edge that touches the print is one piece with it, so none is followed far.
    near = _grown(sole, FOLLOWED * np.sqrt(sole.sum()))
    return inked & ((whole[labels] & near) | (large[labels] & sole))


def _fringes(rest: np.ndarray, printed: np.ndarray, px_per_cm: float) -> np.ndarray:
    """Ink that hangs on to the print and is too short for a strip, which might else take it in."""
    stipple_px = STIPPLE_CM * px_per_cm
    labels, _ = ndimage.label(_grown(rest, stipple_px / 2))
    reach_px = [max(r.stop - r.start, c.stop - c.start) for r, c in ndimage.find_objects(labels)]
    is_short = np.r_[False, np.array(reach_px) < SHORTEST_STRIP_CM * px_per_cm]
    is_short[_across_a_corner(labels)] = False
    return rest & is_short[labels] & np.isin(labels, labels[rest & _grown(printed, stipple_px)])


def _sorted_out(
    rest: np.ndarray, printed: np.ndarray, chance: np.ndarray, px_per_cm: float
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The (row, column)s of each thing in the rest of the ink: the strips, and then the others."""
    pieces, _ = ndimage.label(rest, np.ones((3, 3)))
    rest = rest & (np.bincount(pieces.ravel()) > SPECK_PX)[pieces]
    from_print_px, bridging = -geometry.signed_distance(printed), GAP_CM * px_per_cm / 2
    # A lifter's edge is whole by itself, and must not take in the tread beside it.
    edges = rest & np.isin(pieces, _across_a_corner(pieces))
    gaps = _grown(_grown(rest & ~edges, bridging), -bridging) & ~_grown(edges, SPECK_PX)
    joined = rest | gaps & (from_print_px > SPECK_PX)
    things, _ = ndimage.label(joined, np.ones((3, 3)))
    depth_px = geometry.signed_distance(np.pad(joined, 1))[1:-1, 1:-1]
    at_corners = _across_a_corner(things)

    strips, loose = [], []
    for number, places in ndimage.value_indices(things, ignore_value=0).items():
        points = np.column_stack(places)
        width_cm, length_cm = regions.sides_of(points) / px_per_cm
        thickness_cm = 2 * depth_px[places].max() / px_per_cm
        is_long = length_cm > max(SHORTEST_STRIP_CM, SLENDER * thickness_cm)
        apart_cm = APART_CM * (1 if np.median(chance[places]) < RULED_OUT else 2)
        is_apart = np.median(from_print_px[places]) > apart_cm * px_per_cm
        is_a_rim = thickness_cm < THICKEST_RIM_CM and width_cm > thickness_cm + BOWED_CM
        is_strip = number in at_corners or (is_long and is_apart and not is_a_rim)
        if is_strip and thickness_cm < WIDEST_RULER_CM:
            strips.append(points)
        elif rest[places].any():
            loose.append(points[rest[places]])
    return strips, loose


def _gathered(printed: np.ndarray, loose: list[np.ndarray], px_per_cm: float) -> np.ndarray:
    """The print with the loose ink that belongs to it. Each addition may bring more in reach."""
    printed = printed.copy()
    while loose:
        too_stout = _is_too_stout(printed)
        too_short = is_cut_close(printed) and _sides(printed)[1] < WHOLE_SPAN * len(printed)
        from_hull_cm = -geometry.signed_distance(hull(printed)) / px_per_cm
        corners = cv2.convexHull(np.argwhere(printed)).reshape(-1, 2)
        left = []
        for points in loose:
            away_cm = from_hull_cm[tuple(points.T)]
            width_cm, length_cm = regions.sides_of(points) / px_per_cm
            is_hairline = width_cm < HAIRLINE_CM[0] and length_cm > HAIRLINE_CM[1]
            near_cm = NEAR_CM * (2 if is_hairline else 1)
            is_near = away_cm.min() < near_cm and np.median(away_cm) < near_cm + NEAR_CM
            may_belong = too_short or (
                too_stout and regions.fits_one_shoe(np.r_[corners, points], px_per_cm)
            )
            if is_near or (may_belong and len(points) > LUG_CM2 * px_per_cm**2):
                printed[tuple(points.T)] = True
            else:
                left.append(points)
        if len(left) == len(loose):
            break
        loose = left
    return printed


def _is_too_stout(printed: np.ndarray) -> bool:
    width_px, length_px = _sides(printed)
    return length_px < STOUTEST_SOLE * width_px


def _across_a_corner(labels: np.ndarray) -> np.ndarray:
    """The labels that reach both an end of the scan and a side, as a lifter's edge does."""
    return np.intersect1d(labels[[0, -1]], labels[:, [0, -1]])


def _sides(mask: np.ndarray) -> np.ndarray:
    return regions.sides_of(cv2.findNonZero(mask.astype(np.uint8)))


def _rim(mask: np.ndarray) -> np.ndarray:
    from_edge_px = geometry.signed_distance(np.pad(mask, 1))[1:-1, 1:-1]
    return (from_edge_px > 0) & (from_edge_px < SPECK_PX)


def _grown(mask: np.ndarray, by_px: float) -> np.ndarray:
    return geometry.signed_distance(mask) > -by_px
