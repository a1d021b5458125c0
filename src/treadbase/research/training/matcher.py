"""Fit the matcher's projections to lab prints. It is closed-form, and sees no mark.

The targets are the whitened principal components of what a print shares with its negative (the
even channels) and of what differs (the odd ones). Then, for each orientation, least squares
predicts those targets from the features of the print as seen in that orientation.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from treadbase.errors import UsageError
from treadbase.matching import features
from treadbase.matching.features import ORIENTATIONS, Projections, Raw, oriented, pooled
from treadbase.matching.layout import COARSE, EVEN, ODD
from treadbase.networks.weights import save_network
from treadbase.research.training.lab_prints import LabPrints
from treadbase.system.progress import Progress, silent

FEWEST_PRINTS = 4  # one for each foot and tone
MOST_PRINTS = 60  # 28,000 deep cells, which is plenty for 384 channels


@dataclass(frozen=True)
class _Cells:
    """One picture's raw cells of each kind, as (cell, channel)."""

    fine: torch.Tensor
    coarse: torch.Tensor
    deep: torch.Tensor


@torch.inference_mode()
def fit_matcher(out: Path, prints: LabPrints, progress: Progress = silent) -> Path:
    """Write `projections.safetensors` in the folder `out`, and return its path."""
    if len(prints) < FEWEST_PRINTS:
        raise UsageError(f"the matcher needs at least {FEWEST_PRINTS} lab prints")
    views, negatives = [], []
    for number, standard in enumerate(prints.spread(MOST_PRINTS, progress)):
        picture = features.reference_picture(standard)
        # Both feet and both tones take turns, so that neither is favoured.
        picture = picture[:, ::-1] if number % 2 else picture
        picture = 1 - picture if number % 4 > 1 else picture
        views.append([_seen_through(picture, *way) for way in ORIENTATIONS])
        negatives.append(_seen_through(1 - picture, *ORIENTATIONS[0]))

    def fitted(kind: str, even: int, odd: int) -> torch.Tensor:
        seen = [torch.stack([getattr(view, kind) for view in ways]) for ways in views]
        negative = [getattr(view, kind) for view in negatives]
        return _fit(torch.cat(seen, 1), torch.cat(negative), even, odd)

    network = Projections()
    network.fine = fitted("fine", EVEN, ODD)
    network.coarse = fitted("coarse", COARSE, 0)
    network.deep = fitted("deep", EVEN, ODD)
    save_network(network, out / "projections.safetensors")
    return out / "projections.safetensors"


def _seen_through(picture: np.ndarray, mirrored: bool, quarters: int) -> _Cells:
    """The cells of the picture that this orientation would set right, then set right."""
    source = np.rot90(picture, quarters)
    raw = Raw.of(source[:, ::-1] if mirrored else source).cells
    fine, deep = oriented(raw.fine, mirrored, quarters), oriented(raw.deep, mirrored, quarters)
    return _Cells(*(maps.flatten(0, 1) for maps in (fine, pooled(fine), deep)))


def _fit(seen: torch.Tensor, negative: torch.Tensor, even: int, odd: int) -> torch.Tensor:
    """(orientation, input, output), from (orientation, cell, input) and the negatives' cells."""
    spread = seen[0].std(0) + 1e-3 * seen[0].std()
    seen, negative = seen / spread, negative / spread
    parts = (seen[0] + negative, even), (seen[0] - negative, odd)
    target = torch.cat([_whitened(cells, count) for cells, count in parts if count], 1)
    # NumPy solves it, since torch's batched solver fails once a process has set its thread count.
    solved = np.linalg.solve(*((seen.mT @ side).double().cpu().numpy() for side in (seen, target)))
    return torch.from_numpy(solved).to(spread) / spread[:, None]


def _whitened(cells: torch.Tensor, count: int) -> torch.Tensor:
    """The `count` strongest principal components, the strongest last, each of variance one."""
    variances, axes = torch.linalg.eigh(torch.cov(cells.T))
    return cells @ axes[:, -count:] / variances[-count:].sqrt()
