"""Stand a mark in a reference's frame and describe it, so that it can be searched for as one."""

import cv2
import numpy as np

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.formats.images import as_float, quantise
from treadbase.intelligence.linking.profile import KEPT_DESIGNS, Candidates, Kind, Profile
from treadbase.library.results import Candidate, SearchResult
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe, Resolution
from treadbase.matching import features
from treadbase.matching.layout import (
    PX_PER_CM,
    REFERENCE_PX,
    STANDARD_TO_REFERENCE,
    Description,
)
from treadbase.matching.matcher import Matcher
from treadbase.matching.query import Rendition, renditions
from treadbase.matching.texture import chequered

# A small mark has fewer cells to agree by, so it is stored louder, and competes with whole ones.
WHOLE_CELLS, LOUDNESS_POWER, LOUDEST = 1400, 0.4, 2.0
UP = np.array([0, -1])


def profile_of(
    matcher: Matcher,
    kind: Kind,
    mark: Mark,
    result: SearchResult | None,
    px_per_cm: float | None = None,
) -> Profile:
    """`mark` has been found in its picture, and `result` is its search of a library.

    One with no sure scale is taken at `px_per_cm`, or else as a design that stands out suggests.
    """
    leader = next((c.pose for c in _own(result)[:1] if c.lead != "none"), None)
    if is_assumed := len(mark.possible_scales) != 1:
        by_design = next((c.pose.px_per_cm for c in _own(result)[:1] if c.stands_out), None)
        if not (assumed := px_per_cm or by_design or mark.scale[0] or mark.likely_px_per_cm):
            raise InputError("it has no scale")
        mark = _at_scale(mark, assumed)
    [seen] = renditions(mark)
    toe_is_up = mark.recipe.facts.upright
    to_toe = leader.alignment.matrix[:2, :2] @ UP if leader and not toe_is_up else UP
    to_upright = _to_upright(seen.usable, to_toe)

    from_prepared = to_upright @ seen.from_prepared
    usable = geometry.warp(seen.usable, to_upright, REFERENCE_PX) > 0.5
    if not usable.any():
        raise InputError("its parts lie too far apart for one shoe; outline one of them")
    picture = _stretched(mark.picture(from_prepared, REFERENCE_PX), usable)
    description, from_original = (
        _described(matcher, picture, usable),
        from_prepared @ mark.to_prepared,
    )
    return Profile(
        kind, picture, usable, from_original, description, candidates_of(result), is_assumed
    )


def candidates_of(result: SearchResult | None) -> Candidates:
    """What a profile keeps of a search."""
    kept = _own(result)[:KEPT_DESIGNS]
    return Candidates(
        references=np.array([c.pose.reference.id for c in kept], int),
        scores=np.array([c.score for c in kept], float),
        stands_out=np.array([c.stands_out for c in kept], bool),
        matrices=np.array([c.pose.matrix for c in kept], float).reshape(-1, 3, 3),
        inverted=np.array([c.pose.alignment.inverted for c in kept], bool),
        among=result.designs if result else 0,
    )


def reference_print(matcher: Matcher, standard: np.ndarray, from_original: np.ndarray) -> Profile:
    """The profile of a print in the standard frame. It is whole, so all of the frame is used."""
    picture = geometry.warp(standard, STANDARD_TO_REFERENCE, REFERENCE_PX, fill=1)
    usable, to_picture = np.ones(REFERENCE_PX, bool), STANDARD_TO_REFERENCE @ from_original
    description = _described(matcher, picture, usable)
    return Profile("print", picture, usable, to_picture, description, Candidates.none())


def as_query(profile: Profile) -> Mark:
    """A mark whose pixels are the profile's."""
    return Mark(profile.picture, Recipe().given(PX_PER_CM), mask=profile.usable)


def as_rendition(profile: Profile) -> Rendition:
    """The profile's picture, which is already at the matcher's scale."""
    return Rendition(profile.picture, profile.usable, np.eye(3), PX_PER_CM)


def _at_scale(mark: Mark, px_per_cm: float) -> Mark:
    """Its own step is kept if it has one, since that may also rectify it."""
    step, read = mark.recipe.scale_step, mark.scale[0]
    return mark.then(
        step.as_confirmed(px_per_cm / read) if step and read else Resolution(px_per_cm=px_per_cm)
    )


def _own(result: SearchResult | None) -> list[Candidate]:
    """The candidates of the picture's first mark."""
    return [c for c in result.candidates if c.mark == 0] if result else []


def _to_upright(usable: np.ndarray, to_toe: np.ndarray) -> np.ndarray:
    """Into the middle of the frame: of the quarter turns that fit best, that nearest to toe up."""
    (x, y), sides, degrees = cv2.minAreaRect(cv2.findNonZero(usable.astype(np.uint8)))

    def merit(quarters: int) -> tuple[float, float]:
        cut_off = max(sides[quarters % 2] - REFERENCE_PX[1], 0)
        return -cut_off, -(geometry.rotation(90 * quarters - degrees)[:2, :2] @ to_toe)[1]

    turn = geometry.rotation(90 * max(range(4), key=merit) - degrees)
    return geometry.centred(turn @ geometry.translation(-x, -y), (1, 1), REFERENCE_PX)


def _stretched(picture: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """As it is stored: eight bits over its own range, and nothing of what lay around it."""
    darkest, lightest = np.percentile(picture[usable], [0.05, 99.95])
    stretched = (picture - darkest) / max(lightest - darkest, 1e-4)
    return as_float(quantise(np.where(usable, stretched, np.median(stretched[usable]))))


def _described(matcher: Matcher, picture: np.ndarray, usable: np.ndarray) -> Description:
    """Unlike a reference's, its cells are empty outside it, or its edge would be a pattern."""
    evened = Rendition(picture, usable, np.eye(3), PX_PER_CM).evened
    covered = features.by_cell(usable)
    raw = features.Raw.of(evened, covered)
    windows = matcher.texture.of_mark(chequered(raw.windows)) * chequered(raw.is_covered)[:, None]
    plain, _ = features.describe(raw.cells, windows, matcher.projections)
    loudness = min((WHOLE_CELLS / covered.sum()) ** LOUDNESS_POWER, LOUDEST)

    def louder(part: np.ndarray) -> np.ndarray:
        return np.clip(np.round(part * loudness), -127, 127).astype(np.int8)

    fine, coarse, deep, sketch = map(louder, (plain.fine, plain.coarse, plain.deep, plain.sketch))
    return Description(fine, coarse, deep, sketch, plain.texture)
