"""From a scene photo to recipes: read its ruler, outline its marks, lift each off its floor.

Only what the photo's recipe leaves open is proposed, and each proposal is marked as automatic.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from treadbase import geometry
from treadbase.marks import channels, regions, regularity
from treadbase.marks.content import content_outline, cut_out_area
from treadbase.marks.finder import SHIPPED_FINDER, Finder
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Channels, Floor, Outline, Point, Recipe, Rectify, Ruler
from treadbase.marks.ruler import Reading, read_ruler
from treadbase.marks.sighting import SEEN, Sighting, sight, times_off

SIGHT_PX, MIX_PX = 900, 512  # the long sides of the views that are looked at
MARGIN_CM = 0.3  # around the tread that the finder sees, which is less than an examiner would take
MIX_MARGIN = 0.25  # of floor around an outline, in its widths
# A ruler that disagrees with the size of the tread by more than this many times was misread.
IMPLAUSIBLE = 2.6
PLAUSIBLE = 1.8  # Of a ruler's several readings, those that disagree by less are kept.
# What the finder is not certain of anywhere is a mark only if it has this weight, in square cm.
AMPLE_CM2 = 35.0
ROUND = 1.5  # A patch wider than a sole, and not this many times as long, has no sole's shape.
SLIGHTEST_SHARE = 0.15  # of the likeliest mark's weight, below which another is left out
# A picture that one shoe could cover, and that is outlined this far, was cut by an examiner.
CLOSE_CUT_SHARE = 0.4
SOLE_VIEW_SHARE = 0.65  # A retailer's shoe that is outlined less than this is seen from the side.
SURE = 0.95  # What is left of a removed floor can look like faint tread, but not this much.
LARGEST_TREAD_CM2 = 160  # the largest rectangle that one sole's pattern could fill


@dataclass(frozen=True)
class FoundMark:
    """One of the marks in a scene photo."""

    mark: Mark  # with its recipe completed
    weight: float  # the area that surely holds tread, in square centimetres
    convincing: bool = True

    @property
    def outline(self) -> tuple[Point, ...]:
        """In the photo's own pixels. They are its corners, where the whole picture is the mark."""
        if outline := self.mark.recipe.last(Outline):
            return outline.points
        bottom, right = (side - 1 for side in self.mark.original.shape)
        return (0, 0), (right, 0), (right, bottom), (0, bottom)


@dataclass(frozen=True)
class Findings:
    """What a scene photo holds."""

    photo: Mark  # with its scale, if a ruler gave one
    reading: Reading | None  # of its ruler, if the scale was left open
    marks: list[FoundMark]  # likeliest first
    trace: Mark | None = None  # with no mark, the part that looks most like one

    @property
    def ruler(self) -> Ruler | Rectify | None:
        """The step that gives the scale, if a ruler was read."""
        return self.reading.step if self.reading else None

    @property
    def recipes(self) -> list[Recipe]:
        return [found.mark.recipe for found in self.marks]


def find(photo: Mark, finder: Finder = SHIPPED_FINDER) -> Findings:
    """Complete the photo's recipe for each mark in it. What the recipe states is kept."""
    is_unscaled = photo.recipe.leaves_open("scale")
    reading = read_ruler(photo.original, weights=finder.ruler) if is_unscaled else None
    if reading and reading.step.alternatives:
        reading = _settled(reading, _marks_in(photo, None, finder))
    if reading:
        findings = _marks_in(photo.then(reading.step), reading, finder)
        tread_px_per_cm = findings.photo.likely_px_per_cm
        if not findings.marks or times_off(tread_px_per_cm or 1, reading.px_per_cm) < IMPLAUSIBLE:
            return findings
    return _marks_in(photo, None, finder)


def lifted(mark: Mark, finder: Finder = SHIPPED_FINDER) -> Mark:
    """With the mix of colours that shows it best, and without its floor's pattern."""
    if mark.colour is not None and mark.recipe.leaves_open("channels"):
        view = mark.window(MIX_PX, outlined=True, margin=MIX_MARGIN)
        colour = mark.in_colour(*view)
        mixes = channels.better_mix(colour, mark.usable(*view)), channels.quietest_mix(colour)
        if mixed := [_mixed(mark, weights) for weights in mixes if weights is not None]:
            # The most vivid thing inside an outline may be a strip of tape.
            clarities = {one: _clarity(one, finder) for one in mixed}
            clarities[mark] = 0.95 * _clarity(mark, finder)
            mark = max([mark, *mixed], key=clarities.__getitem__)
    return _without_floor(mark)


def _settled(reading: Reading, unscaled: Findings) -> Reading:
    """With only the readings that suit the size of the tread, the nearest first."""
    if not unscaled.marks or not (tread := unscaled.marks[0].mark.likely_px_per_cm):
        return reading
    nearest, *others = sorted(reading.possible_scales, key=lambda scale: times_off(scale, tread))
    return reading.narrowed_to([nearest, *(s for s in others if times_off(s, tread) < PLAUSIBLE)])


def _marks_in(photo: Mark, reading: Reading | None, finder: Finder) -> Findings:
    """If none shows as the photo is, one may in the mix of colours that hides the floor."""
    findings = _marks_showing(photo, reading, finder)
    if not findings.marks and (quiet := _with_floor_quiet(photo)):
        retried = _marks_showing(quiet, reading, finder)
        if retried.marks:
            likely = retried.photo.likely_px_per_cm
            return replace(retried, photo=replace(photo, likely_px_per_cm=likely))
    return findings


def _marks_showing(photo: Mark, reading: Reading | None, finder: Finder) -> Findings:
    stated = photo.mask is not None or not photo.recipe.leaves_open("outline")
    whole = lifted(photo, finder) if stated else _without_floor(photo)
    view, shape = whole.window(SIGHT_PX, outlined=True)
    read = reading.px_per_cm * geometry.scale_of(view) if reading else None
    # A stated scale is only a hint, so that the tread's own size can show it to be wrong.
    hint = (whole.scale[0] or 0) * geometry.scale_of(view)
    sighting = sight(whole.picture(view, shape), finder.tread, read, hint)
    if whole.colour is not None and whole.recipe.leaves_open("channels") and not stated:
        hue = channels.colour_contrast(whole.in_colour(view, shape))
        if hue is not None:
            sighting = max(sighting, sight(hue, finder.tread, read), key=_sureness)

    usable = sighting.on_grid(whole.usable(view, shape))
    to_prepared = np.linalg.inv(view) @ sighting.to_picture
    likely = sighting.px_per_cm(usable) / geometry.scale_of(view)
    cells_per_cm = (whole.scale[0] or likely) / geometry.scale_of(to_prepared)

    def found(mark: Mark, region: np.ndarray) -> FoundMark:
        area_cm2 = np.sum(sighting.chance[region] ** 3) / cells_per_cm**2
        own_scale = sighting.px_per_cm(region) / geometry.scale_of(view)
        convincing = area_cm2 > AMPLE_CM2 or (sighting.chance[region] > regions.CERTAIN).any()
        return FoundMark(replace(mark, likely_px_per_cm=own_scale), area_cm2, bool(convincing))

    photo = replace(photo, likely_px_per_cm=likely)
    if stated:
        return Findings(photo, reading, [found(whole, usable)])
    mix = whole.recipe.last(Channels)
    if (whole.recipe.last(Floor) or (mix and mix.automatic)) and sighting.chance.max() < SURE:
        return Findings(photo, reading, [])
    marks, to_original = [], np.linalg.inv(photo.to_prepared) @ to_prepared
    for region in regions.shoe_regions(sighting.chance * usable, cells_per_cm):
        corners = regions.outline_of(region, MARGIN_CM * cells_per_cm)
        points = geometry.transform(to_original, corners)
        points = np.clip(points, 0, np.array(photo.original.shape[::-1]) - 1).round(1)
        outlined = photo.then(Outline(points=points.tolist(), automatic=True))
        marks.append(found(outlined, region))
    return _chosen(Findings(photo, reading, marks), finder)


def _chosen(seen: Findings, finder: Finder) -> Findings:
    """Those of the outlined regions that are marks, each lifted off its floor."""
    if not seen.marks:
        return seen
    photo, first = seen.photo, seen.marks[0]
    if _is_side_view(photo, first):
        return replace(seen, marks=[], trace=lifted(first.mark, finder))
    content = content_outline(photo).astype(np.float32)
    px_per_cm = photo.scale[0] or first.mark.likely_px_per_cm or 1
    was_cut = not seen.reading and regions.fits_one_shoe(content, px_per_cm)
    points = geometry.transform(photo.to_prepared, np.vstack([m.outline for m in seen.marks]))
    outlined = cv2.contourArea(cv2.convexHull(points.astype(np.float32)))
    if was_cut and outlined > CLOSE_CUT_SHARE * cv2.contourArea(content):
        whole = replace(photo, likely_px_per_cm=first.mark.likely_px_per_cm)
        return replace(seen, marks=[replace(first, mark=lifted(whole, finder))])
    # Whoever cut a picture to the size of one mark, and gave its scale, saw a mark in it.
    vouched_for = was_cut and photo.scale[0] is not None
    marks = [
        replace(found, mark=lifted(found.mark, finder))
        for found in seen.marks
        if found.weight >= SLIGHTEST_SHARE * first.weight and (vouched_for or _is_tread(found))
    ]
    return replace(seen, marks=marks, trace=None if marks else lifted(first.mark, finder))


def _is_side_view(photo: Mark, likeliest: FoundMark) -> bool:
    """Knitting and a midsole's ridges pass for tread, but they cover only part of a shoe."""
    if photo.scale[0] or not (area := cut_out_area(photo)):
        return False
    return cv2.contourArea(np.array(likeliest.outline, np.float32)) < SOLE_VIEW_SHARE * area


def _is_tread(found: FoundMark) -> bool:
    """The finder can be sure of a paw print or moss, so a small or round patch needs a pattern."""
    mark = found.mark
    px_per_cm = mark.scale[0] or mark.likely_px_per_cm or 1
    corners = geometry.transform(mark.to_prepared, np.array(found.outline))
    width_cm, length_cm = regions.sides_of(corners) / px_per_cm - 2 * MARGIN_CM
    is_round = width_cm > regions.SOLE_CM[0] and length_cm < ROUND * width_cm
    if not found.convincing or (found.weight > AMPLE_CM2 and not is_round):
        return found.convincing
    zoom = regularity.PX_PER_CM / px_per_cm
    width, height = np.ceil(np.ptp(corners, axis=0) * zoom).astype(int).tolist()
    view = geometry.scaling(zoom) @ geometry.translation(*-corners.min(0)), (height, width)
    return regularity.is_patterned(mark.picture(*view), mark.usable(*view))


def _mixed(mark: Mark, weights: np.ndarray) -> Mark:
    return mark.then(Channels(weights=weights.round(2).tolist(), automatic=True))


def _with_floor_quiet(photo: Mark) -> Mark | None:
    if photo.colour is None or not photo.recipe.leaves_open("channels"):
        return None
    weights = channels.quietest_mix(photo.in_colour(*photo.window(SIGHT_PX)))
    return None if weights is None else _mixed(photo, weights)


def _without_floor(mark: Mark) -> Mark:
    if not mark.recipe.leaves_open("floor"):
        return mark
    (pattern, view), px_per_cm = mark.floor, mark.scale[0]
    seen_px = pattern.picture.size / geometry.scale_of(view) ** 2
    could_be_tread = px_per_cm is not None and seen_px / px_per_cm**2 < LARGEST_TREAD_CM2
    return (
        mark.then(Floor(automatic=True)) if pattern.worth_removing and not could_be_tread else mark
    )


def _sureness(sighting: Sighting) -> float:
    """The share of a picture that surely holds tread."""
    return float(np.mean(sighting.chance**3 * (sighting.chance > SEEN)))


def _clarity(mark: Mark, finder: Finder) -> float:
    return _sureness(sight(mark.picture(*mark.window(MIX_PX, outlined=True)), finder.tread))
