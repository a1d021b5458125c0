"""The sizes of what is stored of a reference. They need no torch, so neither does the index."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from treadbase import geometry
from treadbase.conventions import FRAME_HEIGHT, FRAME_WIDTH, SOLE_LENGTH_PX

PX_PER_CM = 18  # at which the backbone sees marks and references
CELL_PX = 8  # the stride of its second stage, so a cell is 4.4 mm wide
TYPICAL_LENGTH_CM = 29.3  # the mean of FID-300's lab prints; every reference is taken to have it
ROWS, COLUMNS = REFERENCE_CELLS = (66, 28)
REFERENCE_PX = (ROWS * CELL_PX, COLUMNS * CELL_PX)
STANDARD_TO_REFERENCE = geometry.centred(
    geometry.scaling(TYPICAL_LENGTH_CM * PX_PER_CM / SOLE_LENGTH_PX),
    (FRAME_HEIGHT, FRAME_WIDTH),
    REFERENCE_PX,
)
REFERENCE_TO_STANDARD = np.linalg.inv(STANDARD_TO_REFERENCE)
CELLS_TO_STANDARD = REFERENCE_TO_STANDARD @ geometry.resizing(REFERENCE_CELLS, REFERENCE_PX)

PATCH_STEP = 3  # cells from one patch to the next
PATCHES = (ROWS // PATCH_STEP, math.ceil(COLUMNS / PATCH_STEP))
# Left, top, width and height of all the patches, in the standard frame.
AGREEMENT_BOX = [
    *REFERENCE_TO_STANDARD[:2, 2],
    *np.array(PATCHES[::-1]) * PATCH_STEP * CELL_PX * REFERENCE_TO_STANDARD[0, 0],
]

# Channels. Even ones ignore a picture's tone, and odd ones change sign with it. Fine and deep
# cells have both, even first. Coarse cells and sketches are even, so one scan serves both tones.
EVEN, ODD, COARSE, DEEP_IN_SKETCH = 48, 24, 40, 24
FINE_SHAPE = (ROWS, EVEN + ODD, COLUMNS)  # columns last, as the products in `fine` want them
COARSE_SHAPE = (ROWS // 2, COLUMNS // 2, COARSE)
DEEP_SHAPE = (ROWS // 2, COLUMNS // 2, EVEN + ODD)
SKETCH_SHAPE = (math.ceil(ROWS / 4), COLUMNS // 4, DEEP_IN_SKETCH + COARSE)
TEXTURE = 128
TEXTURE_SHAPE = (45, TEXTURE)  # (window, channel)
STORED_UNIT = 200  # A cell's length is under 1, and its values are stored in 8 bits, times this.


@dataclass(frozen=True)
class Description:
    """A reference as the index stores it. `features` and `texture` say what its parts are."""

    fine: np.ndarray
    coarse: np.ndarray
    deep: np.ndarray
    sketch: np.ndarray
    texture: np.ndarray


Part = Literal["fine", "coarse", "deep", "sketch", "texture"]
SHAPES: dict[Part, tuple[int, ...]] = {
    "fine": FINE_SHAPE,
    "coarse": COARSE_SHAPE,
    "deep": DEEP_SHAPE,
    "sketch": SKETCH_SHAPE,
    "texture": TEXTURE_SHAPE,
}
SCANNED: tuple[Part, ...] = ("texture", "sketch", "coarse")  # for many references in each search
