"""Tell a picture's content from flat filling, such as the corners of one that was turned."""

import cv2
import numpy as np

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.formats.images import blur, blur_within, shrink_to
from treadbase.marks.mark import Mark

VIEW_PX = 900
GREY_LEVEL = 1 / 255
FEWEST_USABLE_PX = 64
CORNER_PX = 4
CUT_OUT_PX, BACKDROP_LEVELS = 256, 3 * GREY_LEVEL
# A cut-out leaves the first share of the picture's border bare, and hides the second of its
# backdrop, which a print on white paper does not. A lifter fills more than the third of its box.
BARE_BORDER, SOLID, BOXY = 0.9, 0.85, 0.85


def content_outline(mark: Mark) -> np.ndarray:
    """The convex outline of what is usable and not filling, in the prepared frame."""
    view, shape = mark.window(VIEW_PX, outlined=True)
    picture, usable = mark.picture(view, shape), mark.usable(view, shape)
    if usable.sum() < FEWEST_USABLE_PX:
        raise InputError("nothing of the mark is left to search; check the region")
    window = np.ones((3, 3), np.uint8)
    content = usable & (cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, window) > GREY_LEVEL / 2)
    detail = np.abs(blur(picture, 1) - blur_within(picture, usable, 8))[usable]
    if not content.any() or np.percentile(detail, 99.9) < GREY_LEVEL / 2:
        raise InputError("the mark is blank, so there is no pattern to search for")
    if usable.all() and (unfilled := _without_filling(picture)).mean() > 0.02:
        content = unfilled
    hull = cv2.convexHull(cv2.findNonZero(content.astype(np.uint8))).reshape(-1, 2)
    return geometry.transform(np.linalg.inv(view), hull)


def cut_out_area(photo: Mark) -> float | None:
    """The area, in pixels, of a solid thing on a flat backdrop, such as a retailer's shoe."""
    small = shrink_to(photo.original, CUT_OUT_PX)
    border = np.r_[small[0], small[-1], small[:, 0], small[:, -1]]
    if np.mean(np.abs(border - np.median(border)) < BACKDROP_LEVELS) < BARE_BORDER:
        return None
    thing = np.abs(small - np.median(border)) > BACKDROP_LEVELS
    if not (silhouettes := geometry.filled_regions(thing)):
        return None
    area = silhouettes[0].sum()
    box = np.prod(cv2.minAreaRect(np.argwhere(silhouettes[0]).astype(np.float32))[1])
    is_cut_out = thing[silhouettes[0]].mean() > SOLID and area < BOXY * box
    return float(area * photo.original.size / small.size) if is_cut_out else None


def _without_filling(picture: np.ndarray) -> np.ndarray:
    """JPEG noise in a filling is not content: a filling is whatever matches a flat corner."""
    filling = np.zeros(picture.shape, bool)
    for quarters in range(4):
        corner = np.rot90(picture, quarters)[:CORNER_PX, :CORNER_PX]
        if np.ptp(corner) < 1.5 * GREY_LEVEL:
            filling |= np.abs(picture - corner.mean()) < 4 * GREY_LEVEL
    return cv2.medianBlur((~filling).astype(np.uint8), 5)
