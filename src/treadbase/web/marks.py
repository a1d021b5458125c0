"""Routes for photos, their marks and the marks' recipes."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from treadbase import geometry
from treadbase.cases.actions import Action
from treadbase.cases.conclusions import NAMES_FOOTWEAR, WORDINGS, Conclusion, Wording
from treadbase.cases.events import PhotoRole, RecipeAction
from treadbase.cases.kept_search import Matrix
from treadbase.cases.marks import describe_steps
from treadbase.cases.records import MarkRecord, Photo
from treadbase.errors import ConflictError
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.marks.size import whole_mark
from treadbase.system.records import Record
from treadbase.web.dependencies import (
    Bench,
    Created,
    Examiner,
    FileName,
    Note,
    Revision,
    TheBench,
    Upload,
    jpeg,
)

router = APIRouter()
Place = Annotated[float, Query(ge=-1e6, le=1e6)]
Side = Annotated[int, Query(ge=1, le=4096)]
OUTSIDE_TONE = 0.1


class PreparedMark(MarkRecord):
    """A mark with what its recipe makes of it. `size` is the prepared frame's width and height."""

    steps: list[str]
    size: tuple[int, int]
    to_prepared: Matrix
    to_original: Matrix
    px_per_cm: float | None
    colour: bool
    whole: str  # its length and foot in words, if it shows a whole sole


class NewConclusion(Note):
    """What is left out stays. A null `wording` takes the conclusion back.

    `note` is your own reasons. With `anew`, you draw the same conclusion again, on the mark and the
    shortlist as they now are.
    """

    wording: Wording | None = None
    anew: bool = False


class NewKind(Record):
    role: PhotoRole


class Choice(Record):
    """A wording that `names_footwear` is about the mark's shortlisted candidates."""

    wording: Wording
    sentence: str
    names_footwear: bool


@router.post("/cases/{case}/photos")
def add_photo(
    case: int,
    name: FileName,
    content: Upload,
    bench: TheBench,
    examiner: Examiner,
    role: PhotoRole = "mark",
) -> Photo:
    """The body is the picture file. Its ruler and marks are found, as automatic steps."""
    return bench.casework.add_photo(case, name, content, role, examiner, propose=True)


@router.post("/cases/{case}/marks")
def add_photo_as_one_mark(
    case: int,
    name: FileName,
    content: Upload,
    bench: TheBench,
    examiner: Examiner,
    role: PhotoRole = "mark",
) -> Created:
    """The body is the picture file. The answer is the id of its one, unprepared mark."""
    photo = bench.casework.add_photo(case, name, content, role, examiner, propose=False)
    return Created(id=photo.marks[0])


@router.post("/photos/{photo}/marks")
def add_mark(photo: int, recipe: Recipe, bench: TheBench, examiner: Examiner) -> PreparedMark:
    """Another mark on a photo. The body is its recipe."""
    return _prepared(bench, bench.casework.add_mark(photo, recipe, examiner))


@router.post("/photos/{photo}/kind")
def change_kind(photo: int, new: NewKind, bench: TheBench, examiner: Examiner) -> Photo:
    """Withdraw a picture that was taken for the wrong kind, and add it again as this one."""
    return bench.intelligence.change_kind(photo, new.role, examiner)


@router.post("/photos/{photo}/withdraw")
def withdraw_photo(photo: int, reason: Note, bench: TheBench, examiner: Examiner) -> None:
    """Withdraw a photo and its marks, with the reason as `note`."""
    bench.book.withdraw("photo", photo, reason.note, examiner)


@router.post("/photos/{photo}/restore")
def restore_photo(photo: int, bench: TheBench, examiner: Examiner) -> None:
    """Put a withdrawn photo back."""
    bench.book.restore("photo", photo, examiner)


@router.get("/marks/{mark}")
def read_mark(mark: int, bench: TheBench) -> PreparedMark:
    """A mark's recipe, size, scale and conclusion."""
    return _prepared(bench, bench.book.mark(mark))


@router.get("/marks/{mark}/recipe")
def read_recipe(mark: int, bench: TheBench) -> Recipe:
    """A mark's steps, with points in the original's pixels."""
    return bench.book.mark(mark).recipe


@router.put("/marks/{mark}/recipe")
def write_recipe(
    mark: int,
    recipe: Recipe,
    bench: TheBench,
    examiner: Examiner,
    revision: Revision = None,
    undo: bool | None = None,
    redo: bool = False,
) -> PreparedMark:
    """`undo` and `redo` are for the log. With neither, taking steps off the end is an undo."""
    action: RecipeAction | None = None
    if redo:
        action = Action.REDID
    elif undo is not None:
        action = Action.UNDID if undo else Action.PREPARED
    try:
        bench.casework.require_sound(mark, recipe)
        return _prepared(bench, bench.book.set_recipe(mark, recipe, examiner, revision, action))
    except ConflictError as conflict:
        raise ConflictError(str(conflict), read_mark(mark, bench)) from None


@router.get("/marks/{mark}/view", response_class=Response)
def view_mark(
    mark: int,
    bench: TheBench,
    width: Side,
    height: Side,
    scale: Annotated[float, Query(ge=1e-3, le=64)],
    x: Place = 0,
    y: Place = 0,
    original: bool = False,
) -> Response:
    """Part of the prepared mark, from its pixel (x, y), magnified by `scale`.

    With `original`, in the photo's own tones and colours. `X-Revision` is the recipe's.
    """
    record = bench.book.mark(mark)
    centres = (scale - 1) / 2
    view = (
        geometry.translation(centres, centres)
        @ geometry.scaling(scale)
        @ geometry.translation(-x, -y)
    )
    response = jpeg(_viewed(bench.casework.marks.load(record), view, (height, width), original))
    response.headers["X-Revision"] = str(record.revision)
    return response


@router.get("/wordings")
def list_wordings() -> list[Choice]:
    """The conclusions that an examiner can choose from."""
    return [
        Choice(wording=wording, sentence=sentence, names_footwear=wording in NAMES_FOOTWEAR)
        for wording, sentence in WORDINGS.items()
    ]


@router.put("/marks/{mark}/conclusion")
def conclude(
    mark: int, new: NewConclusion, bench: TheBench, examiner: Examiner, revision: Revision = None
) -> Conclusion:
    """Record the examiner's own conclusion on a mark."""
    given = new.model_dump(exclude_unset=True)
    wording, note = given.get("wording", ...), given.get("note")
    return bench.book.conclude(mark, wording, note, examiner, revision, anew=new.anew)


@router.post("/marks/{mark}/withdraw")
def withdraw_mark(mark: int, reason: Note, bench: TheBench, examiner: Examiner) -> None:
    """Withdraw a mark and its searches, with the reason as `note`."""
    bench.book.withdraw("mark", mark, reason.note, examiner)


@router.post("/marks/{mark}/restore")
def restore_mark(mark: int, bench: TheBench, examiner: Examiner) -> None:
    """Put a withdrawn mark back."""
    bench.book.restore("mark", mark, examiner)


def _prepared(bench: Bench, record: MarkRecord) -> PreparedMark:
    mark = bench.casework.marks.load(record)
    return PreparedMark(
        **dict(record),
        steps=describe_steps(mark),
        size=mark.shape[::-1],
        to_prepared=mark.to_prepared.tolist(),
        to_original=np.linalg.inv(mark.to_prepared).tolist(),
        px_per_cm=mark.scale[0],
        colour=mark.colour is not None,
        whole=str(whole_mark(mark) or ""),
    )


def _viewed(mark: Mark, view: np.ndarray, shape: tuple[int, int], original: bool) -> np.ndarray:
    """Dark beyond the photo's edge."""
    picture = mark.in_colour(view, shape) if original else mark.shown(view, shape)
    whole = np.ones((256, 256))
    spread = view @ mark.to_prepared @ geometry.resizing(whole.shape, mark.original.shape)
    picture[geometry.warp(whole, spread, shape) <= 0.5] = OUTSIDE_TONE
    return picture
