"""A mark with its recipe applied. The original pixels are never changed."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from treadbase import geometry
from treadbase.errors import InputError
from treadbase.files import read_file, shown_name
from treadbase.images import read_image, shrink_to
from treadbase.marks import recipe as steps
from treadbase.marks.recipe import Recipe

# A rectified picture can run to the horizon; no more than this many of its sizes are kept.
MAX_SPREAD = 2


@dataclass(frozen=True, eq=False)
class Mark:
    """The *prepared* frame is the original after rectifying and turning, at about its size."""

    original: np.ndarray  # grey
    recipe: Recipe = field(default_factory=Recipe)
    name: str = "mark"
    sha256: str = ""  # of the file
    mask: np.ndarray | None = None  # over the original: true where it may be used

    @classmethod
    def read(
        cls, path: Path | str, recipe: Recipe | None = None, mask: Path | None = None
    ) -> "Mark":
        content = read_file(Path(path))
        original = read_image(content, grey=True)
        usable = read_image(mask, grey=True) > 0.5 if mask else None
        if usable is not None and usable.shape != original.shape:
            raise InputError(f"the mask {mask} is not the size of the mark")
        return cls(
            original,
            recipe or Recipe(),
            shown_name(Path(path)),
            hashlib.sha256(content).hexdigest(),
            usable,
        )

    @property
    def to_prepared(self) -> np.ndarray:
        return self._frame[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self._frame[1]

    @cached_property
    def scale(self) -> tuple[float | None, str]:
        """Pixels per centimetre in the prepared frame, and where that came from."""
        for step in reversed(self.recipe.steps):
            if isinstance(step, steps.Resolution):
                return step.px_per_cm, str(step)
            if isinstance(step, steps.Ruler | steps.Rectify):
                length_px = self.length_px(step.points[:2])
                if length_px < 2:
                    raise InputError("the scale's two points are in one place")
                length_cm = step.length_cm if isinstance(step, steps.Ruler) else step.size_cm[0]
                return length_px / length_cm, str(step)
        return None, "No scale was given"

    def length_px(self, points: tuple[steps.Point, ...]) -> float:
        start, end = geometry.transform(self.to_prepared, np.array(points))
        return float(np.linalg.norm(end - start))

    def picture(self, from_prepared: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Any view of the prepared mark, with its tone adjusted."""
        matrix = from_prepared @ self.to_prepared
        scale = geometry.scale_of(from_prepared)
        source = self._reduced(int(np.log2(max(1, 1 / scale))))
        picture = geometry.warp(
            source, matrix @ geometry.resizing(source.shape, self.original.shape), shape, None
        )
        if levels := self.recipe.last(steps.Levels):
            span = max(levels.white - levels.black, 1e-3)
            picture = np.clip((picture - levels.black) / span, 0, 1) ** (1 / levels.gamma)
        return picture

    def usable(self, from_prepared: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """For the same view: true inside the picture and the outline, and not painted out."""
        matrix = from_prepared @ self.to_prepared

        def drawn(points: object) -> np.ndarray:
            moved = geometry.transform(matrix, np.array(points, float))
            return np.clip(moved, -1e6, 1e6).round().astype(np.int32)

        whole = (
            np.ones((64, 64))
            if self.mask is None
            else shrink_to(self.mask.astype(np.float32), 2048)
        )
        spread = matrix @ geometry.resizing(whole.shape, self.original.shape)
        usable = (geometry.warp(whole, spread, shape) > 0.5).astype(np.uint8)
        if outline := self.recipe.last(steps.Outline):
            usable &= cv2.fillPoly(np.zeros_like(usable), [drawn(outline.points)], 1)
        for stroke in self.recipe.every(steps.Erase):
            width = int(np.clip(2 * stroke.radius_px * geometry.scale_of(from_prepared), 1, 30_000))
            cv2.polylines(usable, [drawn(stroke.points + stroke.points[-1:])], False, 0, width)
        return usable > 0

    def window(
        self, longest_px: int, *, outlined: bool = False
    ) -> tuple[np.ndarray, tuple[int, int]]:
        """A view of the whole prepared frame, or of the outline, no larger than `longest_px`."""
        low, high = np.zeros(2), np.array(self.shape[::-1], float)
        if outlined and (outline := self.recipe.last(steps.Outline)):
            corners = geometry.transform(self.to_prepared, np.array(outline.points))
            low, high = np.maximum(low, corners.min(0)), np.minimum(high, corners.max(0))
            if (high - low).min() < 2:
                raise InputError("the region lies outside the picture")
        scale = min(1.0, longest_px / (high - low).max())
        width, height = np.maximum(1, np.round((high - low) * scale)).astype(int).tolist()
        shift = (scale - 1) / 2 - low * scale
        return geometry.translation(*shift) @ geometry.scaling(scale), (height, width)

    @cached_property
    def _frame(self) -> tuple[np.ndarray, tuple[int, int]]:
        height, width = self.original.shape
        matrix = _rectifying(step) if (step := self.recipe.last(steps.Rectify)) else np.eye(3)
        if turn := self.recipe.last(steps.Rotate):
            matrix = geometry.rotation(turn.degrees) @ matrix
        corners = np.array([[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]])
        if (np.c_[corners, np.ones(4)] @ matrix[2] <= 0).any():
            raise InputError("those four points put the horizon in the picture; pick them again")
        moved = geometry.transform(matrix, corners)
        middle = geometry.transform(matrix, corners.mean(0, keepdims=True))
        reach = MAX_SPREAD * max(height, width) / 2
        moved = np.clip(moved, middle - reach, middle + reach)
        size = np.round(np.ptp(moved, axis=0)).astype(int) + 1
        return geometry.translation(*-moved.min(0)) @ matrix, (int(size[1]), int(size[0]))

    @cached_property
    def _pyramid(self) -> dict[int, np.ndarray]:
        return {0: self.original}

    def _reduced(self, halvings: int) -> np.ndarray:
        if halvings not in self._pyramid:
            larger = self._reduced(halvings - 1)
            self._pyramid[halvings] = shrink_to(larger, max(larger.shape) // 2 + 1)
        return self._pyramid[halvings]


def _rectifying(step: steps.Rectify) -> np.ndarray:
    """Square the rectangle up, keeping its area, its handedness and roughly its direction."""
    points = np.array(step.points, np.float32)
    area = cv2.contourArea(points, oriented=True)
    if abs(area) < 25 or not cv2.isContourConvex(points):
        raise InputError("the four points must go in order around a rectangle")
    width, height = np.array(step.size_cm) * np.sqrt(abs(area) / np.prod(step.size_cm))
    square = np.array([[0, 0], [width, 0], [width, height], [0, height]]) * [1, np.sign(area)]
    first_side = points[1] - points[0]
    quarter = 90 * round(np.degrees(np.arctan2(first_side[1], first_side[0])) / 90)
    matrix = geometry.rotation(quarter) @ cv2.getPerspectiveTransform(points, np.float32(square))
    return matrix / (matrix[2] @ [*points.mean(0), 1])
