"""Marks drawn in one frame, so that a link or a series can be judged by eye."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from treadbase import geometry
from treadbase.cases.link_records import Proposal
from treadbase.formats.images import encode_image, quantise, read_image
from treadbase.intelligence.linking.profile import Profile
from treadbase.intelligence.linking.series import common_frame
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Levels

ENLARGEMENT = 2  # of a profile's picture, which is as coarse as matching allows
SHAPE = (1320, 640)  # about 37 by 18 cm, so that it holds what the profile's frame cuts off
TONES_KEPT = (0.2, 99.8)  # percentiles
MARGIN_PX = 24
# How far from its middle a frame may reach: a heel can lie a sole's length from a toe.
REACH_PX = 1100


@dataclass(frozen=True, eq=False)
class Portrait:
    """The part of a photo that is one mark, in full contrast unless an examiner set its tones."""

    jpeg: bytes
    from_original: np.ndarray  # from the file's pixels to the picture's
    outline: np.ndarray  # (corner, xy) of the mark, in the picture
    toe_is_up: bool = False  # as far as an examiner or a design that stands out has said

    @classmethod
    def of(cls, mark: Mark, profile: Profile) -> "Portrait":
        """`mark` is as it was searched. It stands as its profile does."""
        enlarging = geometry.centred(geometry.scaling(ENLARGEMENT), profile.usable.shape, SHAPE)
        from_original = enlarging @ profile.from_original
        view = from_original @ np.linalg.inv(mark.to_prepared)
        picture, usable = mark.shown(view, SHAPE), mark.usable(view, SHAPE)
        if not mark.recipe.last(Levels):
            darkest, lightest = np.percentile(picture[usable], TONES_KEPT)
            picture = np.clip((picture - darkest) / max(lightest - darkest, 1e-3), 0, 1)
        outline = cv2.convexHull(cv2.findNonZero(usable.astype(np.uint8))).reshape(-1, 2)
        jpeg = encode_image(np.where(usable, picture, 1), ".jpg")
        toe_is_up = mark.recipe.facts.upright or bool(profile.candidates.stands_out.any())
        return cls(jpeg, from_original, outline, toe_is_up)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Portrait":
        arrays = np.load(io.BytesIO(content))
        jpeg, toe_is_up = arrays["jpeg"].tobytes(), bool(arrays.get("toe_is_up"))
        return cls(jpeg, arrays["from_original"], arrays["outline"], toe_is_up)

    def to_bytes(self) -> bytes:
        jpeg, file = np.frombuffer(self.jpeg, np.uint8), io.BytesIO()
        np.savez(file, allow_pickle=False, **vars(self) | {"jpeg": jpeg})
        return file.getvalue()


class Mosaic:
    """Linked marks, each placed where the links put it on one whose toe is up."""

    def __init__(
        self, portraits: Mapping[int, Portrait], links: Sequence[Proposal], *, turned: bool = False
    ) -> None:
        edges = [
            (link.marks[1], link.marks[0], np.array(link.matrix), link.score) for link in links
        ]
        turn = geometry.centred(geometry.rotation(180 * turned), SHAPE, SHAPE)

        def placed_on(firsts: list[int]) -> dict[int, np.ndarray]:
            # A known shoe's two pictures may each have marks of their own, and both stand toe up.
            frames: dict[int, np.ndarray] = {}
            for mark in firsts:
                if mark not in frames:
                    frames |= common_frame(mark, turn @ portraits[mark].from_original, edges)
            return {m: frames[m] @ np.linalg.inv(p.from_original) for m, p in portraits.items()}

        self._portraits = portraits
        placed = placed_on(_surest_first(portraits, placed_on([*portraits])))
        outlines = (geometry.transform(placed[mark], portraits[mark].outline) for mark in placed)
        corner, self._shape = _around(outlines)
        self._placed = {mark: geometry.translation(*-corner) @ placed[mark] for mark in placed}

    def picture(self, mark: int) -> bytes:
        """A JPEG. One that had to be flipped says so, since that makes it the other foot."""
        placing = self._placed[mark]
        portrait = read_image(self._portraits[mark].jpeg, grey=True)
        picture = quantise(geometry.warp(portrait, placing, self._shape, fill=1))
        if np.linalg.det(placing) < 0:
            _label(picture, "mirrored")
        return encode_image(picture / 255, ".jpg")


def _surest_first(portraits: Mapping[int, Portrait], placed: Mapping[int, np.ndarray]) -> list[int]:
    """Those whose toe is up, by how well the rest agree. An odd outline can stand one sideways."""
    downs = {mark: placing[:2, 1] / np.hypot(*placing[:2, 1]) for mark, placing in placed.items()}
    common = sum((downs[mark] for mark in downs if portraits[mark].toe_is_up), np.zeros(2))
    return sorted(downs, key=lambda m: (not portraits[m].toe_is_up, -round(downs[m] @ common, 1)))


def _label(picture: np.ndarray, text: str) -> None:
    """In the top left corner, large enough to read in a bulletin, and edged to show on any tone."""
    for tone, thickness in (255, 10), (0, 3):
        cv2.putText(picture, text, (8, 48), cv2.FONT_HERSHEY_SIMPLEX, 1.8, tone, thickness)


def _around(outlines: Iterable[np.ndarray]) -> tuple[np.ndarray, tuple[int, int]]:
    """The top left corner and the shape of a picture that holds these outlines."""
    middle = np.array(SHAPE[::-1]) / 2
    points = np.clip(np.vstack([*outlines]), middle - REACH_PX, middle + REACH_PX)
    width, height = np.ceil(np.ptp(points, axis=0)).astype(int) + 2 * MARGIN_PX
    return points.min(0) - MARGIN_PX, (int(height), int(width))
