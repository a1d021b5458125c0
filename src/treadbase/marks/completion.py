"""Decide what to search in a picture whose recipe leaves something open, and say what was done."""

from dataclasses import dataclass

import cv2
import numpy as np

from treadbase.marks.content import content_outline
from treadbase.marks.finder import SHIPPED_FINDER, Finder
from treadbase.marks.finding import Findings, find, lifted
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Outline, Recipe
from treadbase.marks.ruler import read_ruler
from treadbase.marks.sighting import times_off

# A stated scale is doubted if it is this many times off the tread's estimate, or a ruler's.
OFF_THE_TREAD, OFF_THE_RULER = 1.8, 1.12
TELLING_CM2 = 120  # Less tread than about a forefoot says little about its own size.


@dataclass(frozen=True)
class Completion:
    """The marks to search in one picture."""

    marks: list[Mark]  # likeliest first; never empty
    holds_a_mark: bool  # if not, something is still searched, but nothing may stand out
    notes: list[str]
    recipes: list[Recipe]  # to keep: one for each mark, or else the photo's own


def complete(photo: Mark, finder: Finder = SHIPPED_FINDER, most: int | None = None) -> Completion:
    """Find whatever the recipe does not state. A picture that cannot be searched is refused."""
    photo.check_scale()
    content_outline(photo)
    findings = find(photo, finder)
    notes = [*photo.notes, *_scale_notes(photo, findings)]
    if not findings.marks:
        part = "only its likeliest part" if findings.trace else "all of it"
        notes.append(
            f"No mark was found in {photo.name}, so {part} was searched and nothing can stand "
            "out. If it does hold a mark, outline it."
        )
        searched = findings.trace or lifted(findings.photo, finder)
        return Completion([searched], False, notes, [findings.photo.recipe])
    marks = [found.mark for found in findings.marks[:most]]
    if marks[0].recipe.last(Outline) and photo.recipe.leaves_open("outline"):
        notes.append(_outline_note(photo.name, len(findings.marks), len(marks)))
    own_steps = len(findings.photo.recipe.steps)
    added = (step for mark in marks for step in mark.recipe.steps[own_steps:])
    described = dict.fromkeys(step.describe() for step in added if not isinstance(step, Outline))
    notes += [f"{text} in {photo.name}." for text in described]
    return Completion(marks, True, notes, findings.recipes[:most])


def doubt_about_scale(mark: Mark, finder: Finder = SHIPPED_FINDER) -> str | None:
    """A hint, if the picture's own ruler or the size of its tread contradicts a stated scale."""
    step, stated, likely = mark.recipe.scale_step, mark.scale[0], mark.likely_px_per_cm
    if not step or step.automatic or step.confirmed or stated is None or likely is None:
        return None
    doubt = f"The scale of {mark.name}, {rounded(stated)} px/cm, looks wrong:"
    if mark.recipe.last(Outline) and (reading := read_ruler(mark.original, weights=finder.ruler)):
        if any(times_off(stated, scale) < OFF_THE_RULER for scale in reading.possible_scales):
            return None
        # The ruler may be the one that was misread, so the tread has the casting vote.
        if times_off(reading.px_per_cm, likely) < OFF_THE_TREAD:
            return f"{doubt} its ruler reads {rounded(reading.px_per_cm)}. Check the scale."
    tread_cm2 = cv2.contourArea(content_outline(mark).astype(np.float32)) / min(stated, likely) ** 2
    if tread_cm2 > TELLING_CM2 and times_off(stated, likely) > OFF_THE_TREAD:
        return (
            f"{doubt} the size of its tread suggests about {rounded(likely, 2)}. Check the scale."
        )
    return None


def rounded(number: float, digits: int = 3) -> str:
    """To so many significant digits, and never with an exponent."""
    return np.format_float_positional(number, digits, fractional=False, trim="-")


def _scale_notes(photo: Mark, findings: Findings) -> list[str]:
    """A scale that no person has checked is named in every search that uses it."""
    if not findings.photo.recipe.scale_is_unconfirmed:
        return [f"No ruler was read in {photo.name}."] * photo.recipe.leaves_open("scale")
    first, *others = map(rounded, findings.photo.possible_scales)
    read = f"The ruler in {photo.name} was read as {first} px/cm"
    if not others:
        return [f"{read}."]
    return [f"{read}, but its unit is uncertain: it could be {' or '.join(others)}. Check it."]


def _outline_note(name: str, found: int, searched: int) -> str:
    if found == 1:
        return f"One mark was found and outlined in {name}."
    if searched == found:
        return f"{found} marks were found in {name}, and each was searched."
    return f"{found} marks were found in {name}; the search used the clearest {searched}."
