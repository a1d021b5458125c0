"""What kinds of pattern a picture holds, wherever they lie.

The other passes compare layout, and their high-pass removes what kind of pattern a patch is. But
fine cobbles or scattered rings are laid out anew in each size of a shoe. So the backbone's cells
are also averaged as they come, over *windows* of 3.6 cm, and each window of the mark looks for its
like anywhere on the reference. There is no pose to find, so this is the cheapest pass.

The windows are projected so that tone, mirroring, a half turn and dirt change them little. Other
turns change them much, and cannot be steered, so the mark has windows for each *view* that the
backbone had of it. `train texture` fits the projection.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from treadbase.matching.index import Descriptions, in_runs
from treadbase.matching.layout import TEXTURE
from treadbase.networks import backbone
from treadbase.networks.runtime import device, fast_dtype
from treadbase.networks.weights import Network

CHANNELS = sum(backbone.WIDTHS[:3])
WINDOW_CELLS, STEP_CELLS = 4, 2  # in deep cells
LEAST_COVER = 0.6  # of the fullest window's, for one to count
REFERENCES_AT_ONCE = 128


class Texture(Network):
    """From windows in the backbone's channels to vectors of length one, whose products compare."""

    reference_mean: torch.Tensor
    mark_mean: torch.Tensor
    projection: torch.Tensor  # (the backbone's channel, ours)
    rewhitening: torch.Tensor  # (ours, ours), which quietens what varies among real marks

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("reference_mean", torch.zeros(CHANNELS))
        self.register_buffer("mark_mean", torch.zeros(CHANNELS))
        self.register_buffer("projection", torch.zeros(CHANNELS, TEXTURE))
        self.register_buffer("rewhitening", torch.zeros(TEXTURE, TEXTURE))

    def of_reference(self, windows: torch.Tensor) -> torch.Tensor:
        """(..., our channel)"""
        return F.normalize((windows - self.reference_mean) @ self.projection, dim=-1)

    def of_mark(self, windows: torch.Tensor) -> torch.Tensor:
        """(..., our channel)"""
        return F.normalize((windows - self.mark_mean) @ self.projection @ self.rewhitening, dim=-1)


def cells_of(stages: Sequence[torch.Tensor]) -> torch.Tensor:
    """The third stage's cells, beside how strongly the first two answer within each.

    Those two see pitches that are too fine for the third.
    """
    first, second, third = (stage[0].float() for stage in stages[:3])
    strengths = torch.cat([F.avg_pool2d(second.abs(), 2), F.avg_pool2d(first.abs(), 4)])
    kinds = F.layer_norm(third.permute(1, 2, 0), third.shape[:1])
    return torch.cat([kinds, strengths.permute(1, 2, 0)], -1)


def windows_of(cells: torch.Tensor, cover: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(row, column, channel) means of the cells under a cover, and which have enough of it."""
    size = [min(WINDOW_CELLS, side) for side in cover.shape]
    shares = F.avg_pool2d(cover[None], size, STEP_CELLS)[0]
    sums = F.avg_pool2d((cells * cover[..., None]).permute(2, 0, 1), size, STEP_CELLS)
    return (sums / (shares + 1e-6)).permute(1, 2, 0), shares >= LEAST_COVER * shares.max()


def chequered(windows: torch.Tensor) -> torch.Tensor:
    """(window, ...): every other one of a reference's, from toe to heel. They overlap anyway."""
    rows, columns = np.indices(windows.shape[:2])
    return windows[torch.from_numpy((rows + columns) % 2 == 0)]


class TextureScan:
    """Gives each reference's score for each view of a mark.

    A window counts for as much as its best match beats its usual one among `unrelated` references,
    so that a common pattern counts for little.
    """

    def __init__(self, views: Sequence[torch.Tensor], unrelated: np.ndarray) -> None:
        """Each view is (window, channel), and `unrelated` is as the index stores them."""
        self.windows = torch.cat([*views]).to("cpu", fast_dtype())
        self.counts = [len(view) for view in views]
        self.usual = self._best_matches(unrelated).mean(0).cpu()

    def __call__(self, index: Descriptions, slots: np.ndarray) -> np.ndarray:
        """(slot, view): the root mean square of what its windows count for."""
        return in_runs(self._scores, index, "texture", slots, REFERENCES_AT_ONCE)

    def _scores(self, stored: np.ndarray) -> np.ndarray:
        gains = (self._best_matches(stored).cpu() - self.usual).clamp(min=0)
        by_view = gains.square().split(self.counts, 1)
        return torch.stack([squares.mean(1).sqrt() for squares in by_view], 1).numpy()

    def _best_matches(self, stored: np.ndarray) -> torch.Tensor:
        """(reference, mark's window)"""
        windows = self.windows.to(device())
        return (torch.from_numpy(stored).to(windows) @ windows.T).amax(1).float()
