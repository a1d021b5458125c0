"""The length of a mark that shows a whole sole, and which foot made it.

A clear mark ends where its detail sinks to the floor's, and how far that place moves between a
strict and a lenient bar is the uncertainty. On a grainy lift only the finder can tell the two
apart, so the length is that of its outline, and is less sure.
"""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy import ndimage

from treadbase import geometry
from treadbase.formats.images import blur
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Outline, Reject

PX_PER_CM, MARGIN_CM = 20, 3.0  # of the view, and of floor around the outline in it
SOLE_LENGTHS_CM, SOLE_ASPECTS = (15, 38), (2.2, 3.8)  # outside which a mark is not one whole sole
DETAIL_PX, PATCH_PX = (0.8, 5), 3  # the sizes between which tread lies, and over which it is pooled
BEYOND_CM = 1.0  # how far the tread may pass its outline
CLEARER = 2.0  # times the floor's detail, for a mark's ends to be seen at all
LENIENT, STRICT = 0.2, 0.45  # of the way from the floor's detail to the mark's
BLURRED_CM = 0.3  # Detail reaches this far past the two ends together.
# A shorter outline is as a rule part of a sole, and a longer one takes in a label or a smear.
OUTLINE_LENGTHS_CM, OUTLINE_ERROR_CM = (23, 33), 2.0
END_ERROR_CM, SCALE_ERROR = 0.5, 0.02
# Where the toe, ball, waist and heel lie, as shares of the length from the toe.
TOE, BALL, WAIST, HEEL = (0.08, 0.2), (0.22, 0.4), (0.5, 0.62), (0.78, 0.92)
PLAIN_BALL, PLAIN_ARCH = 1.12, 0.025  # times the heel's width; and of the length, off the axis


@dataclass(frozen=True)
class WholeMark:
    """A mark from toe to heel. It is usually shorter than the sole, and gives no shoe size."""

    length_cm: float
    uncertainty_cm: float
    foot: Literal["left", "right"] | None = None  # if its arch is plain and its recovery known
    by_outline: bool = False  # Its ends are not clear of the floor's grain.
    cut_off: bool = False

    def __str__(self) -> str:
        mark = "As outlined, the mark" if self.by_outline else "The mark"
        foot = f" Its shape suggests a {self.foot} foot." if self.foot else ""
        edge = " It reaches the picture's edge, so it may be longer." * self.cut_off
        return f"{mark} is {self.length_cm:.1f} ± {self.uncertainty_cm:.1f} cm long.{edge}{foot}"


def whole_mark(mark: Mark) -> WholeMark | None:
    """None unless the mark has one scale, and an outline around a whole sole."""
    if len(mark.possible_scales) != 1 or not (view := _lengthwise(mark)):
        return None
    inside, photographed = mark.usable(*view), mark.then(Reject(what="outline")).usable(*view)
    if not inside.any():
        return None
    return _by_detail(mark, mark.picture(*view), inside, photographed) or (
        _by_outline(inside, photographed) if mark.recipe.every(Outline)[-1].automatic else None
    )


def _by_outline(inside: np.ndarray, photographed: np.ndarray) -> WholeMark | None:
    """Of the finder's outline, which is a close one. A person's may be as loose as they like."""
    first, last = np.flatnonzero(inside.any(1))[[0, -1]]
    beyond = round(BLURRED_CM * PX_PER_CM)
    ends_show = np.r_[
        photographed[first - beyond, inside[first]], photographed[last + beyond, inside[last]]
    ].all()
    length_cm = (last - first) / PX_PER_CM - BLURRED_CM
    width_cm = inside.any(0).sum() / PX_PER_CM - BLURRED_CM
    is_one_sole = OUTLINE_LENGTHS_CM[0] < length_cm < OUTLINE_LENGTHS_CM[1]
    if not (is_one_sole and _is_sole_shaped(width_cm, length_cm)):
        return None
    uncertainty_cm = np.hypot(OUTLINE_ERROR_CM, SCALE_ERROR * length_cm)
    return WholeMark(
        float(length_cm), float(uncertainty_cm), by_outline=True, cut_off=not ends_show
    )


def _by_detail(
    mark: Mark, picture: np.ndarray, inside: np.ndarray, photographed: np.ndarray
) -> WholeMark | None:
    """None unless both ends are clear of the floor."""
    detail = blur(np.abs(blur(picture, DETAIL_PX[0]) - blur(picture, DETAIL_PX[1])), PATCH_PX)
    near = geometry.signed_distance(inside) > -BEYOND_CM * PX_PER_CM
    if not (photographed & ~near).any():
        return None
    # The detail of each row's best 5 mm.
    by_row = np.sort(detail * near * photographed)[:, -PX_PER_CM // 2]
    floor, tread = np.median(detail[photographed & ~near]), np.median(by_row[inside.any(1)])
    if tread <= CLEARER * floor:
        return None

    lenient, strict = (floor + share * (tread - floor) for share in (LENIENT, STRICT))
    (first, last), sure = (np.flatnonzero(by_row > bar)[[0, -1]] for bar in (lenient, strict))
    if not (by_row[first - 1] and by_row[last + 1]):
        return None  # The detail runs on past the outline or the picture, so an end is not seen.
    longest, shortest = (last - first) / PX_PER_CM, np.ptp(sure) / PX_PER_CM
    length_cm = (longest + shortest) / 2 - BLURRED_CM
    marked = near & (detail > (lenient + strict) / 2)
    if not _is_sole_shaped(marked.any(0).sum() / PX_PER_CM, length_cm):
        return None
    errors = (longest - shortest) / 2 + END_ERROR_CM, SCALE_ERROR * length_cm
    sides = {_apparent_foot(near & (detail > bar)) for bar in (lenient, strict)}
    side = sides.pop() * mark.recipe.facts.handedness if len(sides) == 1 else 0
    foot: Literal["left", "right"] = "right" if side > 0 else "left"
    return WholeMark(float(length_cm), float(np.hypot(*errors)), foot if side else None)


def _lengthwise(mark: Mark) -> tuple[np.ndarray, tuple[int, int]] | None:
    """A view in which the outline stands upright, if it is about as large as a sole."""
    if not (outline := mark.recipe.last(Outline)):
        return None
    corners = geometry.transform(mark.to_prepared, np.array(outline.points))
    (x, y), sides, degrees = cv2.minAreaRect(corners.astype(np.float32))
    width_cm, length_cm = np.sort(sides) / mark.possible_scales[0]
    if not SOLE_LENGTHS_CM[0] < length_cm < SOLE_LENGTHS_CM[1] + 2 * MARGIN_CM:
        return None
    height, width = (round((side + 2 * MARGIN_CM) * PX_PER_CM) for side in (length_cm, width_cm))
    turn = geometry.rotation(90 * (sides[0] > sides[1]) - degrees) @ geometry.translation(-x, -y)
    zoom = geometry.scaling(PX_PER_CM / mark.possible_scales[0])
    return geometry.centred(zoom @ turn, (1, 1), (height, width)), (height, width)


def _is_sole_shaped(width_cm: float, length_cm: float) -> bool:
    usual_length = SOLE_LENGTHS_CM[0] < length_cm < SOLE_LENGTHS_CM[1]
    return usual_length and SOLE_ASPECTS[0] * width_cm < length_cm < SOLE_ASPECTS[1] * width_cm


def _apparent_foot(marked: np.ndarray) -> int:
    """1 if an upright mark, either end up, looks like a right foot's on a floor; -1 a left; or 0.

    The arch is cut from the inner side, so the waist lies outside the line from toe to heel.
    """
    [box] = ndimage.find_objects(marked.astype(np.uint8))
    for sole in (marked[box], marked[box][::-1, ::-1]):
        toe, ball, waist, heel = (_edges(sole, part) for part in (TOE, BALL, WAIST, HEEL))
        if np.ptp(ball) > PLAIN_BALL * np.ptp(heel):
            axis = np.interp(np.mean(WAIST), np.mean([TOE, HEEL], 1), [toe.mean(), heel.mean()])
            bend = (waist.mean() - axis) / len(sole)
            return int(np.sign(bend)) if abs(bend) > PLAIN_ARCH else 0
    return 0


def _edges(sole: np.ndarray, part: tuple[float, float]) -> np.ndarray:
    """The leftmost and rightmost columns of part of a sole; NaN where it did not print."""
    band = sole[round(part[0] * len(sole)) : round(part[1] * len(sole))]
    columns = np.flatnonzero(band.mean(0) > 0.15)
    return columns[[0, -1]] if len(columns) > 2 * PX_PER_CM else np.full(2, np.nan)
