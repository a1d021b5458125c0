"""Compare a mark with one shoe, finding whatever is not stated about either picture."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.marks import regions
from treadbase.marks.completion import complete
from treadbase.marks.content import content_outline
from treadbase.marks.finder import SHIPPED_FINDER, Finder
from treadbase.marks.finding import MARGIN_CM, SIGHT_PX, find
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Outline, Reject, Scale
from treadbase.marks.sighting import sight
from treadbase.matching.true_size.aligning import align
from treadbase.matching.true_size.fit import Fit


@dataclass(frozen=True)
class Comparison:
    """The two pictures as they were compared, how they fit, and what was assumed of them."""

    mark: Mark
    shoe: Mark
    fit: Fit
    notes: list[str]

    @property
    def size(self) -> str:
        """How their sizes differ, in words."""
        return self.fit.size_in_words()

    @property
    def foot(self) -> str:
        """Which foot each is of, in words. Empty if they could not be aligned."""
        return self.fit.foot_in_words(self.mark.recipe.facts, self.shoe.recipe.facts)


def compare(
    mark: Mark | Path | str,
    shoe: Mark | Path | str,
    *,
    px_per_cm: float | None = None,
    shoe_px_per_cm: float | None = None,
    shoe_foot: str = "unknown",
    recovery: str = "unknown",
) -> Comparison:
    """Lay a shoe's test impression on a mark at true scale, and measure how their sizes differ.

    A scale that is not given is read from the picture's ruler. Of several marks in one photo,
    the one that shares most tread with the shoe is compared. `shoe_foot` is "left" or "right",
    and the mark's `recovery` is "photo", "lift" or "cast".
    """
    photo, scan = (
        _given(mark, px_per_cm, recovery=recovery),
        _given(shoe, shoe_px_per_cm, foot=shoe_foot),
    )
    with _named(photo.name):
        marks = complete(photo).marks
    impression = prepared_impression(scan)
    tried = [_at_one_scale(found, impression) for found in marks]
    found, impression, fit = max(tried, key=lambda one: one[2].shared_cm2 or 0)
    notes = [*_scale_notes(photo, found), *_scale_notes(scan, impression)]
    if len(marks) > 1:
        notes.append(f"Of {len(marks)} marks in {photo.name}, the one that fits best was compared.")
    return Comparison(found, impression, fit, notes)


def prepared_impression(scan: Mark, finder: Finder = SHIPPED_FINDER) -> Mark:
    """With its ruler read and its print outlined, if its recipe leaves those open. Nothing more.

    Even a close-cut scan is outlined, or a ruler at its edge could agree with the mark's ruler.
    """
    with _named(scan.name):
        scan.check_scale()
        content_outline(scan)
        findings = find(scan, finder)
    added = findings.marks[0].mark if findings.marks else findings.photo
    steps = added.recipe.steps[len(scan.recipe.steps) :]
    kept = scan.recipe.then(*(step for step in steps if isinstance(step, Scale | Outline)))
    prepared = replace(added, recipe=kept)
    is_whole = findings.marks and kept.leaves_open("outline")
    return _outlined(prepared, finder) if is_whole else prepared


def _outlined(scan: Mark, finder: Finder) -> Mark:
    """Around its tread. `find` leaves a close-cut picture whole."""
    view, shape = scan.window(SIGHT_PX)
    sighting = sight(scan.picture(view, shape), finder.tread)
    to_prepared = np.linalg.inv(view) @ sighting.to_picture
    cells_per_cm = (scan.scale[0] or scan.likely_px_per_cm or 1) / geometry.scale_of(to_prepared)
    if not (found := regions.shoe_regions(sighting.chance, cells_per_cm)):
        return scan
    corners = regions.outline_of(found[0], MARGIN_CM * cells_per_cm)
    points = geometry.transform(np.linalg.inv(scan.to_prepared) @ to_prepared, corners)
    return scan.then(Outline(points=points.round(1).tolist(), automatic=True))


def _given(picture: Mark | Path | str, px_per_cm: float | None, **facts: Any) -> Mark:
    with _named(picture):
        mark = picture if isinstance(picture, Mark) else Mark.read(picture)
    return replace(mark, recipe=mark.recipe.given(px_per_cm, **facts))


@contextmanager
def _named(picture: object) -> Iterator[None]:
    """There are two pictures, so a refusal says which it is of."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{picture}: {error}") from None


def _at_one_scale(mark: Mark, shoe: Mark) -> tuple[Mark, Mark, Fit]:
    """A ruler of uncertain unit counts only if just one of its readings lets the treads agree."""
    readings = list(product(_readings(mark), _readings(shoe)))
    if len(readings) == 1:
        return mark, shoe, align(mark, shoe)
    fits = []
    for pair in readings:
        with suppress(InputError):  # At that reading, it is too small or large to be a print.
            fits.append((*pair, align(*pair)))
    if len(agreeing := [one for one in fits if one[2].aligned]) == 1:
        return agreeing[0]
    mark, shoe = (
        picture.then(Reject(what="scale")) if len(picture.possible_scales) > 1 else picture
        for picture in (mark, shoe)
    )
    return mark, shoe, align(mark, shoe)


def _readings(picture: Mark) -> list[Mark]:
    step = picture.recipe.scale_step
    if step is None or not step.alternatives:
        return [picture]
    automatic = {"automatic": True, "confirmed": False}
    steps = (step.as_confirmed(times).model_copy(update=automatic) for times in step.alternatives)
    return [picture, *map(picture.then, steps)]


def _scale_notes(given: Mark, used: Mark) -> list[str]:
    if used.scale[0] is None:
        return [f"{given.name} has no scale, and no ruler in it could be read for certain."]
    if used.recipe.scale_is_unconfirmed:
        return [
            f"The scale of {given.name}, {used.scale[0]:.2f} px/cm, was read from its ruler by the "
            "software. No person has confirmed it."
        ]
    return []
