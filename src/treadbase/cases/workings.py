"""A comparison as its screen and its report show it, with all that follows from the pictures."""

import datetime
from collections.abc import Callable
from typing import get_args

import numpy as np

from treadbase import geometry
from treadbase.cases.comparisons import LEVELS, Impression, Length, Level, Marker, ShoeConclusion
from treadbase.cases.grounds import Grounds
from treadbase.cases.kept_search import Matrix
from treadbase.cases.marks import describe_step
from treadbase.cases.records import MarkRecord
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Point
from treadbase.matching.true_size.drawing import between_prepared
from treadbase.matching.true_size.fit import Fit
from treadbase.system.records import Record


class Frame(Record):
    """What a recipe makes of a picture. `size` and `corners` are in the prepared frame."""

    size: tuple[int, int]
    corners: Matrix  # of the box around its outline
    to_prepared: Matrix
    to_original: Matrix
    px_per_cm: float | None
    scale: str
    steps: list[str]

    @classmethod
    def of(cls, mark: Mark) -> "Frame":
        view, (height, width) = mark.window(max(mark.shape), outlined=True)
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        return cls(
            size=mark.shape[::-1],
            corners=geometry.transform(np.linalg.inv(view), corners).tolist(),
            to_prepared=mark.to_prepared.tolist(),
            to_original=np.linalg.inv(mark.to_prepared).tolist(),
            px_per_cm=mark.scale[0],
            scale=mark.scale[1],
            steps=[describe_step(mark, step) for step in mark.recipe.shown],
        )


class ComparedPicture(Frame):
    """`revision` is its recipe's."""

    id: int
    label: str
    revision: int
    unconfirmed: bool


class LaidImpression(ComparedPicture):
    """`to_mark` joins the two prepared frames. Unless `fit` is there, it is out of date."""

    date: datetime.date | None
    fit: Fit | None
    pairs: tuple[tuple[Point, Point], ...]  # the examiner's, which outlast a change of scale
    to_mark: Matrix
    sizes_differ: bool
    size_told: str
    foot_told: str


class ToldLength(Length):
    told: str


class LevelChoice(Record):
    """`lacking` says why it cannot be chosen yet."""

    level: Level
    sentence: str
    lacking: str | None


class Workings(Record):
    """A conclusion is given on a `basis`, and only once nothing is `unready`."""

    number: int
    shoe: str
    revision: int
    mark: ComparedPicture
    impressions: list[LaidImpression]
    markers: list[Marker]
    lengths: list[ToldLength]
    conclusion: ShoeConclusion
    conclusion_is_outdated: bool
    levels: list[LevelChoice]
    basis: str
    unready: list[str]
    withdrawn: str | None


def workings(grounds: Grounds, frame_of: Callable[[MarkRecord], Frame]) -> Workings:
    """Markers and lengths on a withdrawn impression are left out with it."""
    comparison = grounds.comparison
    pictures = {
        record.id: ComparedPicture(
            **dict(frame_of(record)),
            id=record.id,
            label=record.label,
            revision=record.revision,
            unconfirmed=record.recipe.scale_is_unconfirmed,
        )
        for record in grounds.in_use
    }
    mark = pictures[comparison.mark]
    return Workings(
        number=comparison.number,
        shoe=comparison.shoe,
        revision=comparison.revision,
        mark=mark,
        impressions=[
            _laid(grounds, one, mark, pictures[one.picture]) for one in grounds.impressions
        ],
        markers=[marker for marker in comparison.markers if marker.on in pictures],
        lengths=[_told(one, pictures[one.on]) for one in comparison.lengths if one.on in pictures],
        conclusion=comparison.conclusion,
        conclusion_is_outdated=grounds.conclusion_is_outdated,
        levels=[
            LevelChoice(level=level, sentence=LEVELS[level], lacking=grounds.lacking_for(level))
            for level in get_args(Level)
        ],
        basis=grounds.basis,
        unready=grounds.unready,
        withdrawn=grounds.withdrawn,
    )


def _laid(
    grounds: Grounds, impression: Impression, mark: Frame, shoe: ComparedPicture
) -> LaidImpression:
    fit = grounds.fit_of(impression)
    if fit:
        to_mark = between_prepared(fit, np.array(mark.to_prepared), np.array(shoe.to_prepared))
    else:
        to_mark = _middle_on_middle(mark, shoe)
    facts = grounds.mark.recipe.facts, grounds.pictures[shoe.id].recipe.facts
    return LaidImpression(
        **dict(shoe),
        date=impression.date,
        fit=fit,
        pairs=impression.fit.pairs if impression.fit else (),
        to_mark=to_mark.tolist(),
        sizes_differ=bool(fit and fit.sizes_differ),
        size_told=fit.size_in_words() if fit else "",
        foot_told=fit.foot_in_words(*facts) if fit else "",
    )


def _middle_on_middle(mark: Frame, shoe: Frame) -> np.ndarray:
    """At the scales as they now are, or else equally long."""
    if mark.px_per_cm and shoe.px_per_cm:
        zoom = mark.px_per_cm / shoe.px_per_cm
    else:
        zoom = np.ptp(mark.corners, axis=0).max() / np.ptp(shoe.corners, axis=0).max()
    start, end = (np.mean(frame.corners, axis=0) for frame in (shoe, mark))
    return geometry.translation(*end) @ geometry.scaling(zoom) @ geometry.translation(*-start)


def _told(length: Length, picture: ComparedPicture) -> ToldLength:
    start, end = geometry.transform(np.array(picture.to_prepared), np.array(length.points))
    length_px, px_per_cm = np.linalg.norm(end - start), picture.px_per_cm
    told = f"{10 * length_px / px_per_cm:.1f} mm" if px_per_cm else f"{length_px:.0f} px"
    return ToldLength(**dict(length), told=told)
