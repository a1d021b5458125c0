"""From a prepared mark to the pictures that are searched, one for each scale that it might have."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.marks.content import content_outline
from treadbase.marks.mark import Mark
from treadbase.matching.features import even_out
from treadbase.matching.layout import PX_PER_CM

MIN_SIDE_CM, MIN_AREA_CM2, MAX_SIDE_CM = 2.0, 9.0, 100.0
MIN_SIDE_PX = 32
# With no scale, these multiples of the likeliest are tried. Each covers its neighbourhood by the
# sizes in `poses.ZOOMS`.
AROUND_LIKELIEST = 1.3 ** np.arange(-2, 3)
USUAL_WIDTH_CM = 11.0  # of a mark, where nothing else suggests its scale


@dataclass(frozen=True)
class Rendition:
    """The usable part of a mark at the matcher's scale, supposing its own is `px_per_cm`."""

    picture: np.ndarray
    usable: np.ndarray
    from_prepared: np.ndarray
    px_per_cm: float

    @cached_property
    def evened(self) -> np.ndarray:
        """The picture as the backbone sees it."""
        return _continued(even_out(self.picture, self.usable).astype(np.float32), self.usable)

    @cached_property
    def hull(self) -> np.ndarray:
        """(point, 2) around what is usable."""
        return cv2.convexHull(cv2.findNonZero(self.usable.astype(np.uint8))).reshape(-1, 2)


def renditions(mark: Mark) -> list[Rendition]:
    """One for each scale that the mark may have; or, with none, a few that its tread suggests."""
    outline = check_searchable(mark)
    short_px, long_px = _sides(outline)
    if (known := mark.scale[0]) is None:
        likeliest = mark.likely_px_per_cm or short_px / USUAL_WIDTH_CM
        # The scales around it must still leave the mark within the limits of size.
        likeliest = min(likeliest, short_px / MIN_SIDE_CM / AROUND_LIKELIEST[-1])
        likeliest = max(likeliest, long_px / MAX_SIDE_CM / AROUND_LIKELIEST[0])
        return [_at_scale(mark, outline, likeliest * times) for times in AROUND_LIKELIEST]
    scales = [
        s for s in mark.possible_scales if long_px / MAX_SIDE_CM <= s <= short_px / MIN_SIDE_CM
    ]
    if not scales:
        raise InputError(
            f"{_size(outline, known)}, over the limit of {MAX_SIDE_CM:g}; "
            "check the scale or give a region"
        )
    return [_at_scale(mark, outline, scale) for scale in scales]


def check_searchable(mark: Mark) -> np.ndarray:
    """Refuse a mark that is blank or too small, and otherwise give its content's outline."""
    mark.check_scale()
    outline, known = content_outline(mark), mark.scale[0]
    short_px, long_px = _sides(outline)
    if short_px < MIN_SIDE_PX:
        raise InputError(f"the mark is only {short_px:.0f} px across; {MIN_SIDE_PX} are needed")
    if known and (short_px / known < MIN_SIDE_CM or short_px * long_px / known**2 < MIN_AREA_CM2):
        raise InputError(f"{_size(outline, known)}, too small to search; check the scale")
    return outline


def _sides(outline: np.ndarray) -> list[float]:
    return sorted(cv2.minAreaRect(outline.astype(np.float32))[1])


def _size(outline: np.ndarray, px_per_cm: float) -> str:
    short_cm, long_cm = np.array(_sides(outline)) / px_per_cm
    return f"at {px_per_cm:g} px/cm the mark is {short_cm:.1f} by {long_cm:.1f} cm"


def _continued(picture: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Fill what is not usable with its mirror image, or its edge would look like a sole's."""
    _, labels = cv2.distanceTransformWithLabels(
        (~usable).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = np.argwhere(usable)[labels - 1]
    y, x = (2 * nearest.transpose(2, 0, 1) - np.indices(usable.shape)).astype(np.float32)
    return cv2.remap(picture, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def _at_scale(mark: Mark, outline: np.ndarray, px_per_cm: float) -> Rendition:
    scale = PX_PER_CM / px_per_cm
    matrix = geometry.scaling(scale) @ geometry.translation(*-outline.min(0))
    width, height = (np.ptp(outline, axis=0) * scale + 1).astype(int).tolist()
    corners = geometry.transform(matrix, outline).round().astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), corners, 1)
    # The very edge is blended with whatever lay beyond it.
    usable = cv2.erode(inside & mark.usable(matrix, inside.shape), np.ones((5, 5), np.uint8)) > 0
    if not usable.any():
        raise InputError("nothing of the mark is left to search; check the region")
    return Rendition(mark.picture(matrix, inside.shape), usable, matrix, px_per_cm)
