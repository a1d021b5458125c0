"""Place the mark roughly on quarter-size maps.

At 1.8 cm a cell, a mark has so few placements that each can be written out as a template. Scoring
them all is then one matrix product for each shift down the sole, which a processor runs near its
peak. It only has to keep the true reference among the best few hundred.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from treadbase.matching import features
from treadbase.matching.index import Descriptions, in_runs
from treadbase.matching.layout import SKETCH_SHAPE
from treadbase.networks.runtime import device

SKETCH_ROWS, SKETCH_COLUMNS, CHANNELS = SKETCH_SHAPE  # of a reference
# The cells by which a mark may pass a reference's toe or heel, and its side.
OVERHANG_ROWS, OVERHANG_COLUMNS = 2, 1
REFERENCES_AT_ONCE = 256


class SketchScan:
    """Gives each reference's best score over the sketches of some poses of a mark."""

    def __init__(self, sketches: Sequence[torch.Tensor], *, in_bytes: bool) -> None:
        largest = SKETCH_ROWS + OVERHANG_ROWS, SKETCH_COLUMNS
        sketches = [features.strongest_window(sketch, largest)[0] for sketch in sketches]
        height = max(len(sketch) for sketch in sketches)
        templates = [one for sketch in sketches for one in _across_the_sole(sketch, height)]
        # (row, column, channel, template)
        self.templates = torch.stack(templates, -1).cpu()
        if in_bytes:
            self.templates = torch.from_numpy(features.stored(self.templates.float()))

    def __call__(self, index: Descriptions, slots: np.ndarray) -> np.ndarray:
        templates = self.templates.to(device())
        if templates.is_cuda and templates.dtype == torch.int8:
            templates = templates.float()  # A cluster's GPU worker was sent them by a CPU.

        def score(stored: np.ndarray) -> np.ndarray:
            references = torch.from_numpy(stored).to(templates)
            return _best_scores(references, templates).float().cpu().numpy()

        return in_runs(score, index, "sketch", slots, REFERENCES_AT_ONCE)


def _across_the_sole(sketch: torch.Tensor, height: int) -> list[torch.Tensor]:
    """The sketch at each sideways shift, centred in a band as wide as a reference."""
    rows, columns = sketch.shape[:2]
    above = (height - rows) // 2
    lefts = range(-OVERHANG_COLUMNS, SKETCH_COLUMNS - columns + OVERHANG_COLUMNS + 1)
    # Negative padding cuts off what overhangs.
    return [
        F.pad(sketch, (0, 0, left, SKETCH_COLUMNS - columns - left, above, height - rows - above))
        for left in lefts
    ]


def _best_scores(references: torch.Tensor, templates: torch.Tensor) -> torch.Tensor:
    """For (reference, row, column, channel) sketches, the best template at the best height."""
    height, best = len(templates), []
    for top in range(-OVERHANG_ROWS, SKETCH_ROWS - height + OVERHANG_ROWS + 1):
        first, last = max(top, 0), min(top + height, SKETCH_ROWS)
        covered = references[:, first:last].flatten(1)
        covering = templates[first - top : last - top].flatten(0, 2)
        best.append(_product(covered, covering).amax(1))
    return torch.stack(best).amax(0)


def _product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    # Torch has no public product of bytes that does not overflow.
    return torch._int_mm(left.contiguous(), right) if left.dtype == torch.int8 else left @ right
