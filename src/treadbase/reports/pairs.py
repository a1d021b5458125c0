"""A mark beside a shoe's impression, as any document shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

from treadbase import __version__
from treadbase.cases.marks import describe_step
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Point
from treadbase.matching.true_size.drawing import Pair, View
from treadbase.matching.true_size.fit import Fit
from treadbase.reports.pictures import TrueSize, true_size_sheets
from treadbase.reports.typesetting import Paper, Picture, typeset, when
from treadbase.system.database import now

PLATE_PX = 1800
TRUE_SIZE_PX = 4200  # 300 ppi, on a frame 35 cm long


@dataclass(frozen=True)
class Annotation:
    """A marker, at one point, or a length between two. Points are in the original that it is on."""

    label: str
    points: Sequence[Point]
    on_mark: bool


@dataclass(frozen=True)
class Drawn:
    """An annotation on a plate, with its points as shares of the plate's width and height."""

    label: str
    points: list[list[float]]


@dataclass(frozen=True)
class Plate:
    picture: Picture
    caption: str
    drawn: list[Drawn]


@dataclass(frozen=True)
class Source:
    """Where one of the two pictures came from, and what was done to it."""

    name: str
    sha256: str
    scale: str
    steps: list[str]


@dataclass(frozen=True)
class ShownPair:
    """The mark, the impression and their overlay, with what was measured."""

    size: str
    foot: str
    plates: list[Plate]
    sources: list[Source]
    true_size: list[TrueSize]


def shown_pair(
    mark: Mark, shoe: Mark, fit: Fit, annotations: Sequence[Annotation] = ()
) -> ShownPair:
    """Markers show on both pictures if the two are aligned, and a length on its own picture."""
    marked = [
        point
        for annotation in annotations
        for point in (annotation.points if annotation.on_mark else fit.to_mark(annotation.points))
    ]
    pair = Pair.of(mark, shoe, fit, PLATE_PX, marked)

    def drawn_on(view: View) -> list[Drawn]:
        placed = []
        for annotation in annotations:
            own = pair.mark if annotation.on_mark else pair.shoe
            if own is view or (fit.aligned and len(annotation.points) == 1):
                shares = (own.place(annotation.points) + 0.5) / own.shape[::-1]
                placed.append(Drawn(annotation.label, shares.tolist()))
        return placed

    altered = ", mirrored" * fit.mirrored + ", not at true scale" * (not fit.true_scale)
    plates = [
        Plate(Picture.of(pair.mark.as_prepared()), "The mark", drawn_on(pair.mark)),
        Plate(Picture.of(pair.shoe.as_prepared()), f"The impression{altered}", drawn_on(pair.shoe)),
    ]
    if fit.aligned:
        plates.append(
            Plate(Picture.of(pair.overlay()), "The impression in orange, on the mark", [])
        )
    return ShownPair(
        size=fit.size_in_words(),
        foot=fit.foot_in_words(mark.recipe.facts, shoe.recipe.facts),
        plates=plates,
        sources=[_source(mark), _source(shoe)],
        true_size=_at_true_size(mark, shoe, fit) if fit.true_scale else [],
    )


@dataclass(frozen=True)
class _Content:
    made: str
    software: str
    notes: list[str]
    pair: ShownPair


def comparison_report(
    mark: Mark, shoe: Mark, fit: Fit, notes: list[str], paper: Paper = "a4"
) -> bytes:
    """A PDF of a comparison that belongs to no case, and that no examiner has judged."""
    content = _Content(when(now()), f"Treadbase {__version__}", notes, shown_pair(mark, shoe, fit))
    return typeset("comparison", content, paper)


def _source(picture: Mark) -> Source:
    steps = [describe_step(picture, step) for step in picture.recipe.shown]
    return Source(picture.name, picture.sha256, picture.scale[1], steps)


def _at_true_size(mark: Mark, shoe: Mark, fit: Fit) -> list[TrueSize]:
    """As taken, and cut alike, so that one's sheets can be laid on the other's."""
    pair = Pair.of(mark, shoe, fit, TRUE_SIZE_PX)
    titles = f"Mark: {mark.name}", f"Impression{', mirrored' * fit.mirrored}: {shoe.name}"
    return [
        TrueSize(title, view.picture.scale[1], true_size_sheets(view.as_taken(), pair.px_per_cm))
        for title, view in zip(titles, (pair.mark, pair.shoe), strict=True)
    ]
