"""Turn a picture's features, in place of turning the picture and describing it again.

Turning a picture moves its cells, and also mixes their channels: what answered to upright ribs
now answers to leaning ones. The mixing is nearly linear (Freeman and Adelson, 1991), so a matrix
for each angle does it. `train turns` fits them.
"""

import numpy as np
import torch

from treadbase import geometry
from treadbase.matching import features
from treadbase.matching.features import DEEP_STAGE, FINE_STAGE, Cells
from treadbase.networks import backbone
from treadbase.networks.weights import Network

STEP_DEGREES, MOST_STEPS = 11.25, 4  # Quarter turns do the rest.
STEPS = range(-MOST_STEPS, MOST_STEPS + 1)


class Steering(Network):
    """(step, channel, channel) for each kind of cell, with the steps clockwise."""

    fine: torch.Tensor
    deep: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        for kind, stage in ("fine", FINE_STAGE), ("deep", DEEP_STAGE):
            self.register_buffer(kind, torch.eye(backbone.WIDTHS[stage]).repeat(len(STEPS), 1, 1))

    def turned(
        self, cells: Cells, degrees: float, to_cells: np.ndarray, shape: tuple[int, int]
    ) -> Cells:
        """The cells of the turned picture, in a frame of `shape` from which `to_cells` leads."""
        half = shape[0] // 2, shape[1] // 2
        to_deep = geometry.resizing(cells.fine.shape, cells.deep.shape) @ to_cells
        return Cells(
            features.warped(cells.fine @ _between(self.fine, degrees), to_cells, shape, sharp=True),
            features.warped(
                cells.deep @ _between(self.deep, degrees),
                to_deep @ geometry.resizing(half, shape),
                half,
                sharp=True,
            ),
        )


def _between(matrices: torch.Tensor, degrees: float) -> torch.Tensor:
    place = degrees / STEP_DEGREES + MOST_STEPS
    below = min(int(place), len(matrices) - 2)
    return torch.lerp(matrices[below], matrices[below + 1], place - below)
