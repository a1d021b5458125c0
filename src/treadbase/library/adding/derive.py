"""Everything that a model makes from one original. This is the part that runs on workers."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.formats.images import encode_image, read_image
from treadbase.library.adding.kinds import apparent_kind
from treadbase.library.models import Models
from treadbase.library.records import Drawn, Kind
from treadbase.matching import tagger
from treadbase.matching.features import Raw
from treadbase.matching.layout import Description
from treadbase.soles.lab_print import apparent_foot, standard_print
from treadbase.soles.outline import SoleOutline
from treadbase.soles.predictor import Predictor

# The least area of a drawn outline, as a share of its length squared. A sole has about 0.3.
THINNEST_OUTLINE = 0.05
# How far past the picture's edges a drawn point may lie, as a share of the picture's size.
OUTLINE_MARGIN = 0.25
MOST_STRETCH = 0.02  # by which a depth map's shape may differ from its photo's

LIKE_A_PRINT = (
    "it looks like a lab print; add it as one (--prints), or if it is a photo, with --any-view"
)
LIKE_A_PHOTO = "it looks like a photo; if it is, remove it and add it as one"


@dataclass(frozen=True)
class Original:
    """A file, and how to take it."""

    content: bytes
    kind: Kind
    predictor: Predictor
    outline: Drawn = field(default_factory=Drawn)
    library_models: Models = field(default_factory=Models)  # but for the predictor's
    depth: bytes | None = None  # a picture of its depth, to use in place of the decomposer's

    @property
    def models(self) -> Models:
        """The weights that it is taken with."""
        decomposer, outliner = self.predictor.weights, self.predictor.outliner
        return replace(self.library_models, decomposer=decomposer, outliner=outliner)


@dataclass(frozen=True)
class Derived:
    """What is made from it. The pictures are encoded, and in the standard frame."""

    made_by: str
    feet: tuple[Description, Description]
    foot: int
    to_standard: np.ndarray
    pictures: dict[str, bytes]
    chances: np.ndarray  # of each tag
    px_per_cm: float | None = None
    doubt: str = ""  # why a person should check it


def derive(original: Original) -> Derived | InputError:
    """A refusal is returned, not raised, so that it does not end a batch."""
    try:
        return _from_print(original) if original.kind == "print" else _from_photo(original)
    except InputError as error:
        return error


def _from_print(original: Original) -> Derived:
    scan, drawn = read_image(original.content, grey=True), original.outline
    if drawn.points:
        _check_outline(drawn, scan.shape)
    finder = original.models.matcher().finder
    standard = standard_print(scan, drawn.points or None, drawn.turn, finder)
    feet, chances = _described(standard.picture, original)
    shrinking = geometry.scale_of(standard.from_scan)
    return Derived(
        original.models.maker("print"),
        feet,
        foot=0,  # Ink alone does not show the arch reliably, so a print's foot is left open.
        to_standard=standard.from_scan,
        pictures={"print": encode_image(standard.picture)},
        chances=chances,
        px_per_cm=float(standard.px_per_cm * shrinking) if standard.px_per_cm else None,
        doubt=LIKE_A_PHOTO if apparent_kind(read_image(original.content)) == "photo" else "",
    )


def _from_photo(original: Original) -> Derived:
    photo, predictor = read_image(original.content), original.predictor
    outline = _outline(photo, original.outline, predictor)
    if not predictor.any_view and apparent_kind(photo) == "print":
        raise InputError(LIKE_A_PRINT)
    if original.depth is None:
        sole = predictor.decompose(photo, outline)
    else:
        sole = predictor.with_depth(photo, outline, _lying_on(photo, original.depth))
    feet, chances = _described(sole.depth, original)
    return Derived(
        original.models.maker("photo"),
        feet,
        foot=int(apparent_foot(sole.mask)),
        to_standard=sole.from_photo,
        pictures={
            "photo": encode_image(sole.photo, ".jpg"),
            "print": encode_image(sole.print),
            "depth": encode_image(sole.depth, bits=16),
        },
        chances=chances,
        doubt="; ".join(sole.doubts),
    )


def _lying_on(photo: np.ndarray, depth_map: bytes) -> np.ndarray:
    """It may be of another size than the photo, but not of another shape."""
    try:
        depth = read_image(depth_map, grey=True)
    except InputError as error:
        raise InputError(f"its depth map: {error}") from None
    (height, width), (map_height, map_width) = photo.shape[:2], depth.shape
    if abs(np.log(width * map_height / (height * map_width))) > MOST_STRETCH:
        raise InputError(
            f"its depth map is {map_width} by {map_height} px, "
            f"and so does not lie on the photo, of {width} by {height}"
        )
    return cv2.resize(depth, (width, height), interpolation=cv2.INTER_LINEAR)


def _described(
    standard: np.ndarray, original: Original
) -> tuple[tuple[Description, Description], np.ndarray]:
    """Its features for either foot, and its tags' chances, from one pass of the backbone."""
    maps = tagger.backbone_maps(standard)
    chances = tagger.tag_chances(tagger.cells_of(maps), tagger.load_tagger(original.models.tagger))
    return original.models.matcher().describe_raw(Raw.of_stages(maps)), chances


def _outline(photo: np.ndarray, drawn: Drawn, predictor: Predictor) -> SoleOutline:
    if drawn.points:
        _check_outline(drawn, photo.shape)
        corners = np.round(drawn.points).astype(np.int32)
        mask = cv2.fillPoly(np.zeros(photo.shape[:2], np.uint8), [corners], 1) > 0
        outline = predictor.outline(photo, mask)
    else:
        outline = predictor.outline(photo)
    return outline.turned() if drawn.turn else outline


def _check_outline(drawn: Drawn, shape: tuple[int, ...]) -> None:
    points, size = np.array(drawn.points, float), np.array(shape[1::-1])
    if len(points) < 3:
        raise InputError("an outline needs at least three points")
    if not (np.abs(points / size - 0.5) <= 0.5 + OUTLINE_MARGIN).all():
        raise InputError("the outline lies outside the picture")
    inside = np.clip(points, 0, size).astype(np.float32)
    length = max(cv2.minAreaRect(inside)[1])
    if cv2.contourArea(inside) <= THINNEST_OUTLINE * length**2:
        raise InputError("the outline encloses next to nothing; click all round the sole, in order")
