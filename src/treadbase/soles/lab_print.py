"""Cut a lab print out of its scan and put it upright, and tell which foot a print looks like.

Only the sole's own ink, which `lab_ink.py` picks out, sets the print's length and angle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from treadbase import geometry
from treadbase.conventions import SOLE_LENGTH_CM, SOLE_LENGTH_PX
from treadbase.errors import InputError
from treadbase.formats.images import blur, shrink_to
from treadbase.marks.finder import SHIPPED_FINDER, Finder
from treadbase.marks.ruler import read_ruler
from treadbase.marks.sighting import look, sight
from treadbase.soles.framing import to_upright
from treadbase.soles.lab_ink import FAINTEST_CONTRAST, hull, ink_found, ink_within, is_cut_close
from treadbase.soles.outline import FRAME, HALF_TURN, MIN_LENGTH_PX

WORKING_PX = 600  # the long side on which the print is told from the rest
INKED_PIXEL = 0.3  # of a pixel that is resampled, for it to stay inked
CLOSE_CUT_SPAN = 0.8  # A print that spans this much of a close-cut scan is taken to fill it.
CLOSE_CUT_LOOK_PX = 352
# With other ink beyond its ends, over this share of the scan, it must be filled nearly whole.
CLUTTER_SHARE, CLUTTERED_SPAN = 0.002, 0.95
UPSIDE_DOWN = 0.06  # of its width, by which a heel must outspan a ball to overrule an upright scan
FEWEST_FOREIGN_CM2 = 3.0  # of ink off the sole, for a ruler to be looked for
SHORTEST_SOLE_CM, LONGEST_SOLE_CM = 13.0, 42.0  # A ruler that gives any other length was misread.
# A print is cut into twelfths from the toe. These hold the ball, and what is as far from the heel.
BANDS, BALL_BANDS, OPPOSITE_BANDS = 12, slice(2, 5), slice(7, 10)
INKED_COLUMN = 0.04  # of a band's height, for a column to count towards its width
# For the foot, it is cut into tenths. A waist this share of the length off the axis is an arch.
TOE_TENTH, WAIST_TENTH, HEEL_TENTH, PLAIN_ARCH = 1, 5, 8, 0.025
STANDARD_PX_PER_CM = SOLE_LENGTH_PX / SOLE_LENGTH_CM


@dataclass(frozen=True)
class StandardPrint:
    """A lab print, cleaned, with its toe up."""

    picture: np.ndarray  # black on white, in the standard frame
    from_scan: np.ndarray
    px_per_cm: float | None  # of the scan, where a ruler on it gives that


def standard_print(
    scan: np.ndarray,
    outline: Sequence[Sequence[float]] | None = None,
    turn: bool = False,
    finder: Finder = SHIPPED_FINDER,
) -> StandardPrint:
    """Find the print in a grey scan, or within `outline`. `turn` puts its other end up.

    Rulers, borders, captions and a lifter's edges are wiped off, and are no part of its length.
    """
    if max(scan.shape) < MIN_LENGTH_PX:
        raise InputError(f"the print is only {max(scan.shape)} px long; {MIN_LENGTH_PX} are needed")
    small = shrink_to(scan, WORKING_PX)
    to_small = geometry.resizing(scan.shape, small.shape)
    if np.ptp(np.percentile(blur(small, 0.5), [0.2, 99.8])) < FAINTEST_CONTRAST:
        raise InputError("the print is blank")
    tall = is_cut_close(small)
    if outline:
        corners = geometry.transform(to_small, np.array(outline)).round().astype(np.int32)
        ink = ink_within(small, cv2.fillPoly(np.zeros(small.shape, np.uint8), [corners], 1) > 0)
    elif tall:
        ink = ink_found(small, look(small, CLOSE_CUT_LOOK_PX / len(small), finder.tread))
    else:
        ink = ink_found(small, sight(small, finder.tread))

    if tall and not outline and _fills_the_scan(ink.printed, ink.foreign):
        # It is taken as it is, since the toe and heel may be too faint to find.
        matrix = geometry.centred(geometry.scaling(SOLE_LENGTH_PX / len(small)), small.shape, FRAME)
    else:
        matrix = to_upright(hull(ink.printed), FRAME, SOLE_LENGTH_PX)
    if _toe_is_down(geometry.warp(ink.printed, matrix, FRAME) > INKED_PIXEL, matrix) != turn:
        matrix = HALF_TURN @ matrix

    from_scan = matrix @ to_small
    upright = geometry.warp(scan, from_scan, FRAME, fill=ink.paper_grey)
    darkness = np.clip((upright - ink.paper_grey) / (ink.ink_grey - ink.paper_grey), 0, 1)
    picture = 1 - darkness * blur(geometry.warp(ink.sole, matrix, FRAME, None), 2)
    foreign_cm2 = ink.foreign.sum() * (geometry.scale_of(matrix) / STANDARD_PX_PER_CM) ** 2
    px_per_cm = _true_scale(scan, from_scan, finder) if foreign_cm2 > FEWEST_FOREIGN_CM2 else None
    return StandardPrint(picture.astype(np.float32), from_scan, px_per_cm)


def _fills_the_scan(printed: np.ndarray, foreign: np.ndarray) -> bool:
    first, last = np.flatnonzero(printed.any(1))[[0, -1]]
    beyond = np.r_[foreign[:first], foreign[last + 1 :]]
    uncluttered = beyond.sum() < CLUTTER_SHARE * printed.size
    return bool(last - first > (CLOSE_CUT_SPAN if uncluttered else CLUTTERED_SPAN) * len(printed))


def _toe_is_down(printed: np.ndarray, to_standard: np.ndarray) -> bool:
    """The ball is wider than the place as far from the heel. If unsure, the top end is the toe."""
    inked = [np.flatnonzero(band.mean(0) > INKED_COLUMN) for band in np.array_split(printed, BANDS)]
    widths = np.array([np.ptp(columns) if columns.size else 0 for columns in inked])
    lower_end_wider = (widths[OPPOSITE_BANDS].mean() - widths[BALL_BANDS].mean()) / max(
        widths.max(), 1
    )
    as_scanned = to_standard[1, 1] / geometry.scale_of(to_standard)
    return bool(lower_end_wider > UPSIDE_DOWN * as_scanned)


def _true_scale(scan: np.ndarray, from_scan: np.ndarray, finder: Finder) -> float | None:
    length_px = SOLE_LENGTH_PX / geometry.scale_of(from_scan)
    possible = length_px / LONGEST_SOLE_CM, length_px / SHORTEST_SOLE_CM
    reading = read_ruler(scan, possible, finder.ruler)
    return reading.px_per_cm if reading else None


def apparent_foot(sole: np.ndarray) -> int:
    """-1 if a standard mask looks like a left foot's print on a floor, 1 a right, 0 if unsure.

    The arch is cut from the inner side, so the waist lies outside the line from toe to heel.
    """
    tenths = np.array_split(sole, 10)
    bands = [tenths[number] for number in (TOE_TENTH, WAIST_TENTH, HEEL_TENTH)]
    if not all(band.any() for band in bands):
        return 0

    def middle(band: np.ndarray) -> float:
        filled = np.flatnonzero(band.mean(0) > INKED_PIXEL * band.mean(0).max())
        return (filled[0] + filled[-1]) / 2

    toe, waist, heel = map(middle, bands)
    on_the_line = np.interp(WAIST_TENTH, [TOE_TENTH, HEEL_TENTH], [toe, heel])
    bend = (waist - on_the_line) / len(sole)
    return int(np.sign(bend)) if abs(bend) > PLAIN_ARCH else 0
